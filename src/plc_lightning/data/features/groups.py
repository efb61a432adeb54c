"""The column that says which rows belong together, such as those of one patient."""

import re
from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.correction.equal_rows import first_equal
from plc_lightning.data.features.columns import MAX_CATEGORIES
from plc_lightning.data.files.cells import Column, as_text, find_column, matching, name_key
from plc_lightning.data.files.classes import loose_spelling
from plc_lightning.data.files.evidence.votes import ANNOTATOR
from plc_lightning.data.files.keys import is_identifier_name
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.options import OptionNames

_WHO = (
    "patient|mrn|cust|customer|client|user|participant|speaker|person|household|account|member|student|"
    "session"
)
_GROUP_NAME = re.compile(rf"({_WHO})(_?(id|no|number|code|name))?|(subject|group)_?id")
MIN_GROUPS = 10


def find_group_column(
    table: LabelledTable, named: str | Literal[False] | None, ignored: Collection[str], option: OptionNames
) -> str | None:
    """`named` is that column. None looks for one, and False says that there is none."""
    names = [
        name for name in table.cells.column_names if name not in (table.label_column, table.split_column)
    ]
    if named is not None:
        return (
            find_column(names, named, table.source, f"Correct {option('group_column')}.") if named else None
        )
    left = [
        name for name in names if not any(matching([name], each) for each in [*ignored, *table.not_features])
    ]
    found = [name for name in left if names_groups(name, table.cells[name])]
    return min(found, key=lambda name: not _GROUP_NAME.fullmatch(name_key(name)), default=None)


def names_groups(name: str, column: Column) -> bool:
    """By its name, and by repeated values that are too many for categories."""
    is_who = bool(_GROUP_NAME.fullmatch(name_key(name)))
    is_id = is_identifier_name(name) and not ANNOTATOR.fullmatch(name_key(name))
    # A `subject` of words is a topic.
    is_who |= name_key(name) == "subject" and all(
        any(map(str.isdigit, cell)) and " " not in cell for cell in as_text(column[:50]).to_pylist()
    )
    if not (is_who or is_id) or pa.types.is_nested(column.type):
        return False
    values = as_text(column)
    filled = values.filter(pc.not_equal(values, ""))
    return (MIN_GROUPS if is_who else MAX_CATEGORIES + 1) <= len(filled.unique()) < len(filled)


def group_numbers(tables: Sequence[LabelledTable], name: str) -> np.ndarray:
    """For the rows of all the tables: the first row of its group. A row with an empty cell stands alone."""
    cells: list[str] = []
    for table in tables:
        own = matching(table.cells.column_names, name)
        cells += as_text(table.cells[own[0]]).to_pylist() if own else [""] * len(table.cells)
    return first_equal(loose_spelling(cell) or row for row, cell in enumerate(cells))
