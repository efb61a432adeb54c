"""The column that says which rows belong together, such as those of one patient."""

import logging
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.features.columns import MAX_CATEGORIES
from plc_lightning.data.features.row_inputs import RowInputs
from plc_lightning.data.files.cells import Column, as_text, find_column, matching, name_key
from plc_lightning.data.files.classes import loose_spelling
from plc_lightning.data.files.evidence.votes import ANNOTATOR
from plc_lightning.data.files.keys import hash_rows, is_identifier_name
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.intake import probing
from plc_lightning.data.intake.label_copies import may_be_codes, value_codes
from plc_lightning.data.intake.options import ReadingOptions
from plc_lightning.errors import InputError, require

log = logging.getLogger(__name__)

_WHO = (
    "patient|mrn|cust|customer|client|user|participant|speaker|person|household|account|member|student|"
    "session"
)
_GROUP_NAME = re.compile(rf"({_WHO})(_?(id|no|number|code|name))?|(subject|group)_?id")
MIN_GROUPS = 10
#: A group's rows share their label at least this well (Cohen's kappa).
SHARED_LABEL = 0.8


def find_group_column(table: LabelledTable, options: ReadingOptions) -> str | None:
    """The column that the user names, or else one that is named like a person's id and repeats its values."""
    names = [
        name for name in table.cells.column_names if name not in (table.label_column, table.split_column)
    ]
    if options.group_column is False:
        return None
    if options.group_column is not None:
        name = find_column(
            names, options.group_column, table.source, f"Correct {options.option('group_column')}."
        )
        require(
            not options.asks or len(table.cells) < 2 or len(np.unique(group_codes(table, name))) > 1,
            f"All rows have one value of {name!r}, so none could be judged by another group. Give "
            f"{options.option('group_column', 'false')}.",
        )
        return name
    said = [*options.ignore_columns, *options.keep_columns, *options.text_column, *table.not_features]
    left = [name for name in names if not any(matching([name], each) for each in said)]
    if found := [name for name in left if names_groups(name, table.cells[name])]:
        return min(found, key=lambda name: not _GROUP_NAME.fullmatch(name_key(name)))
    for name in (name for name in left if options.asks and _names_people(name, table.cells[name])):
        # A few values may as well be kinds of customer, unless they are numbered.
        values = [*filter(None, as_text(table.cells[name]).unique().to_pylist())]
        is_numbered = len(values) > 2 and all(any(map(str.isdigit, each)) for each in values)
        if 1 < len(values) < min(MIN_GROUPS, len(table.cells)) and (is_numbered or is_identifier_name(name)):
            raise _question(name, f"it has only {len(values)} values", options)
    return None


def names_groups(name: str, column: Column) -> bool:
    """Whether the column is named like an id, and has repeated values that are too many for categories."""
    is_who = _names_people(name, column)
    is_id = is_identifier_name(name) and not ANNOTATOR.fullmatch(name_key(name))
    if not (is_who or is_id) or pa.types.is_nested(column.type):
        return False
    values = as_text(column)
    filled = values.filter(pc.not_equal(values, ""))
    return (MIN_GROUPS if is_who else MAX_CATEGORIES + 1) <= len(filled.unique()) < len(filled)


def refuse_unnamed_groups(
    inputs: RowInputs, suspects: Sequence[str], labels: np.ndarray, options: ReadingOptions
) -> None:
    """Ask about a column whose rows behave as groups: they share their label, and lie together."""
    rows = np.flatnonzero(labels >= 0)
    for name in (name for name in suspects if may_be_codes(inputs, name) and len(rows) >= probing.MIN_ROWS):
        codes = value_codes(inputs, name)
        if not max(MIN_GROUPS, 3 * labels.max() + 3) <= codes.max() + 1 <= len(rows) / 2:
            continue
        by_value = rows[np.argsort(codes[rows], kind="stable")]
        is_same, before, after = np.diff(codes[by_value]) == 0, labels[by_value[:-1]], labels[by_value[1:]]
        if is_same.all() or probing.skill(before[is_same], after[is_same]) < SHARED_LABEL:
            continue
        # With a measurement, the next value goes with the same label too.
        if name in inputs.numbers and probing.skill(before[~is_same], after[~is_same]) > SHARED_LABEL / 2:
            continue
        # Whole groups, in a random order.
        order = np.random.default_rng(0).permutation(codes.max() + 1)[codes[rows]].argsort(kind="stable")
        sample = rows[order] if len(rows) <= probing.SAMPLE_ROWS else _few_of_each(rows[order], codes)
        embeddings, columns = probing.described_by(inputs.without([name]).take(sample), options)
        if _lie_together(
            embeddings if columns is None else [*embeddings, columns], codes[sample], labels[sample]
        ):
            raise _question(name, "rows that share a value are alike, and share their label", options)


def group_codes(table: LabelledTable, column: str) -> np.ndarray:
    """(rows,) a hash of each cell, so that another file's rows join their group. Empty ones stand alone."""
    if not (own := matching(table.cells.column_names, column)):
        log.warning(
            f"{table.source} has no {column!r}, so its rows count as other groups'. If they are not, add it."
        )
    text = as_text(table.cells[own[0]] if own else pa.nulls(len(table.cells)))
    cells = np.array([*map(loose_spelling, text.to_pylist())], object)
    return np.where(
        cells == "", hash_rows(table.cells, table.cells.column_names), pd.util.hash_array(cells)
    ).view(np.int64)


def _names_people(name: str, column: Column) -> bool:
    if name_key(name) == "subject":
        # A `subject` of words is a topic.
        cells = as_text(column[:50]).to_pylist()
        return all(any(map(str.isdigit, cell)) and " " not in cell for cell in cells)
    return bool(_GROUP_NAME.fullmatch(name_key(name)))


def _few_of_each(rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return rows[pd.Series(codes[rows]).groupby(codes[rows]).cumcount() < 20][: probing.SAMPLE_ROWS]


def _lie_together(blocks: list[np.ndarray], codes: np.ndarray, labels: np.ndarray) -> bool:
    """Whether most rows' nearest row has their code, far more often than any row of their class has."""
    from sklearn.neighbors import NearestNeighbors

    if not blocks:
        return False
    points = np.hstack([each / (np.sqrt(each.var(0).sum()) or 1) for each in blocks])
    distances, nearest = NearestNeighbors(n_neighbors=1).fit(points).kneighbors()
    by_chance = np.mean((np.bincount(codes)[codes] - 1) / np.bincount(labels)[labels])
    # Among equal rows of a coarse table, the nearest is merely the next.
    return bool(((codes[nearest[:, 0]] == codes) & (distances[:, 0] > 1e-3)).mean() > max(0.5, 3 * by_chance))


def _question(name: str, reason: str, options: ReadingOptions) -> InputError:
    return InputError(
        f"{name!r} may say which rows belong together, as a patient's do: {reason}. If so, give "
        f"{options.option('group_column', name)}, and they will not vouch for each other. If not, give "
        f"{options.option('group_column', 'false')}."
    )
