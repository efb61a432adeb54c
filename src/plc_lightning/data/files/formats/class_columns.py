"""Labels that are stored as a column for each class, with a mark in the rows that have it: one-hot columns.

The label column is then named `cat+dog+owl`, or `cat..owl` for those two and the columns between them.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.files.cells import Column, as_text, matching, visible
from plc_lightning.data.files.classes import loose_spelling
from plc_lightning.data.files.formats.rows import Edits
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.errors import InputError

#: Each mark of a class, and the one that says its opposite.
MARKS = {"1": "0", "1.0": "0.0", "True": "False", "TRUE": "FALSE", "yes": "no", "y": "n", "x": ""}
_YES, _NO = (pa.array([each.lower() for each in side]) for side in (MARKS, MARKS.values()))
JOINTS = ("..", "+", ",")
#: More columns than these are named by their ends.
MAX_LISTED = 8


def class_columns(names: Sequence[str], label: str) -> list[str]:
    """Those of `names` that `label` joins. Empty if it joins none, or is itself one of them."""
    for joint in (each for each in JOINTS if each in label and not matching(names, label)):
        found = [matching(names, part) for part in label.split(joint)]
        parts = list(dict.fromkeys(each[0] for each in found if len(each) == 1))
        if len(parts) == len(found):
            places = sorted(map(names.index, parts))
            return list(names[places[0] : places[-1] + 1]) if joint == ".." else parts
    return []


def joined_name(names: Sequence[str], columns: Sequence[str]) -> str | None:
    """The label column's name by which `class_columns` finds `columns` among `names`, if there is one."""
    own = [each.strip() for each in columns]
    ways = ["+".join(own), f"{own[0]}..{own[-1]}", ",".join(own)]
    ways = sorted(ways, key=len) if len(own) > MAX_LISTED else ways
    return next((way for way in ways if class_columns(names, way) == list(columns)), None)


def read_marks(column: Column) -> np.ndarray:
    """Each cell as 1 for a mark, 0 for none, and -1 for anything else."""
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(column)))
    yes, no = (pc.is_in(cells, each).to_numpy(zero_copy_only=False) for each in (_YES, _NO))
    return yes.astype(np.int8) - ~(yes | no)


def with_joined_labels(table: LabelledTable, columns: Sequence[str], optional: bool) -> LabelledTable:
    """The table with its label column added: each row's class, or its tags if any row has several marks."""
    marks = np.column_stack([read_marks(table.cells[name]) for name in columns])
    if (marks < 0).any():
        if optional:  # Such as a probability for each class.
            return table
        row, place = np.argwhere(marks < 0)[0].tolist()
        raise InputError(
            f"{table.source}, {table.place(row)}, has {as_text(table.cells[columns[place]])[row].as_py()!r} "
            f"in {columns[place]!r}. Write 1 in the column of a row's class, and 0 in the others."
        )
    classes, counts = pa.array([*map(visible, columns), ""], pa.large_string()), marks.sum(1)
    if (counts > 1).any():
        labels = pa.LargeListArray.from_arrays(np.cumsum([0, *counts]), classes.take(marks.nonzero()[1]))
    else:
        labels = classes.take(np.where(counts > 0, marks.argmax(1), len(columns)))
    return replace(table, cells=table.cells.append_column(table.label_column, labels), not_features=columns)


def edits_by_class(cells: pa.Table, columns: Sequence[str], edits: Edits) -> list[Edits]:
    """The edits of the joined labels as one for each of `columns`. A class that has none gains one."""
    old = {name: as_text(cells[name]).to_pylist() for name in columns}
    marks = {name: read_marks(cells[name]) for name in columns}

    def spelt(mark: int, otherwise: str) -> str:
        places = ((name, np.flatnonzero(marks[name] == mark)) for name in columns)
        return next((old[name][rows[0]].strip() for name, rows in places if len(rows)), otherwise)

    yes = spelt(1, "1")
    no = spelt(0, MARKS.get(yes, "0"))
    own = {spell(name): name for spell in (loose_spelling, visible) for name in columns}
    rows_of: dict[str, set[int]] = {name: set() for name in columns}
    changed = list(edits.changed())
    for row in changed:
        label = edits.new[row]
        for each in filter(None, [label] if isinstance(label, str) else label):
            rows_of.setdefault(own.get(visible(each)) or own.get(loose_spelling(each), each), set()).add(row)
    result, blank = [], [""] * len(cells)
    for name, rows in rows_of.items():
        if name not in old and matching(cells.column_names, name):
            raise InputError(f"The new class {name!r} needs a column, but one has its name. Respell it.")
        new = list(old.get(name, [no] * len(cells)))
        for row in changed:
            if (row in rows) != (name in marks and marks[name][row] == 1):
                new[row] = yes if row in rows else no
        result.append(replace(edits, column=name, is_new=name not in old, old=old.get(name, blank), new=new))
    return result
