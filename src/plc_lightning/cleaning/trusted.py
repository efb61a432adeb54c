"""Read the rows whose label has been checked."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.tabular.cells import as_text, listed, matching, name_key, visible
from plc_lightning.data.tabular.classes import MAX_CLASSES, UNLABELLED, likeness
from plc_lightning.data.tabular.columns import is_identifier_name
from plc_lightning.data.tabular.formulas import escape, unescape
from plc_lightning.data.tabular.table_files import LabelledTable, read_table
from plc_lightning.errors import InputError, require

ROW = "row"
FORMAT = (
    "A trusted file has a header, a key column and the label column, such as `id,label`. The key is a column "
    "of the input whose values are unique, `path` for a folder, or `row` (from 0)."
)


def read_trusted(
    source: Path | pd.DataFrame, table: LabelledTable, classes: list[str], tell: Callable[[str], None]
) -> tuple[list[str], np.ndarray]:
    """The classes, with any that are new at the end, and each row's checked class or UNLABELLED."""
    name = str(source) if isinstance(source, Path) else "The trusted data frame"
    trusted = read_table(source, [table.label_column, escape(table.label_column), "label"], fix=FORMAT)
    require(
        trusted.label_column == "corrected_label" or "corrected_label" not in trusted.cells.column_names,
        f"{name} has both {trusted.label_column!r} and 'corrected_label'. Keep only a key column and the "
        f"checked labels, under {trusted.label_column!r}.",
    )
    labels = as_text(trusted.cells[trusted.label_column]).to_pylist()
    filled = [place for place, label in enumerate(labels) if visible(label)]
    if not filled:
        tell(f"{name} holds no labels, so no row is trusted.")
    elif len(filled) < len(labels):
        tell(f"Trusted rows that have no label were skipped ({len(labels) - len(filled):,}).")
    keys, rows = _find_rows(trusted, filled, table, name)
    classes, numbers = _number_labels(list(dict.fromkeys(labels[place] for place in filled)), classes, tell)
    checked = np.full(len(table.cells), UNLABELLED)
    for place, key, row in zip(filled, keys, rows, strict=True):
        number = numbers[labels[place]]
        if checked[row] not in (UNLABELLED, number):
            raise InputError(
                f"{name} gives {key!r} two labels, {classes[checked[row]]!r} and {labels[place]!r}. Keep one."
            )
        checked[row] = number
    return classes, checked


def best_key(table: LabelledTable, image_column: str | None) -> str | None:
    """A column that still finds a row after the table is sorted. None if only the row's number does."""
    names = [name for name in table.cells.column_names if name != table.label_column]
    wanted = [name for name in names if name.strip() and is_identifier_name(name)]
    return next((name for name in [image_column, *wanted] if name and _is_key(table.cells[name])), None)


def _is_key(column: pa.ChunkedArray) -> bool:
    keys = pc.utf8_trim_whitespace(pc.utf8_normalize(as_text(column), "NFD"))
    return pc.count_distinct(keys).as_py() == len(keys)


def _find_rows(
    trusted: LabelledTable, places: list[int], table: LabelledTable, name: str
) -> tuple[list[str], list[int]]:
    """By the first column of the trusted file that can be a key."""
    names = [column for column in table.cells.column_names if column != table.label_column]
    repeating = []
    for column in trusted.cells.column_names:
        if column == trusted.label_column:
            continue
        own = matching(names, unescape(column))[:1]
        if own and _is_key(table.cells[own[0]]):
            known = as_text(table.cells[own[0]]).to_pylist()
        elif name_key(column) == ROW:
            known = [str(row) for row in range(len(table.cells))]
        else:
            repeating += own
            continue
        index = {visible(key): row for row, key in enumerate(known)}
        keys = as_text(trusted.cells[column]).take(pa.array(places, pa.int64())).to_pylist()
        rows = [_look_up(key, index) for key in keys]
        unknown = [key for key, row in zip(keys, rows, strict=True) if row is None]
        require(
            not unknown,
            f"{name} has {len(unknown):,} values of {column!r} that the input lacks: {listed(unknown, 5)}. "
            f"The input's run from {known[0]!r} to {known[-1]!r}. Correct or remove those rows.",
        )
        return keys, [row for row in rows if row is not None]
    cause = f"the input's {listed(repeating)} is not unique" if repeating else "it shares none with the input"
    raise InputError(
        f"{name} has no key column among {listed(trusted.cells.column_names)}: {cause}. {FORMAT}"
    )


def _look_up(cell: str, index: Mapping[str, int]) -> int | None:
    """Also as the review page escapes it, as Windows writes a path, and as pandas writes a whole number."""
    plain = visible(cell)
    spellings = (visible(unescape(cell)), plain, plain.replace("\\", "/"), plain.removesuffix(".0"))
    return next((index[spelling] for spelling in spellings if spelling in index), None)


def _number_labels(
    labels: list[str], classes: list[str], tell: Callable[[str], None]
) -> tuple[list[str], dict[str, int]]:
    index = {visible(label): number for number, label in enumerate(classes)}
    alike = defaultdict(list)
    for place, label in enumerate(classes):
        alike[likeness(label)].append(place)
    new: list[str] = []
    numbers, respelt = {}, []
    for label in labels:
        number = _look_up(label, index)
        if number is None and len(alike[likeness(label)]) == 1:
            number = alike[likeness(label)][0]
            respelt.append(f"{label} → {classes[number]}")
        elif number is None:
            new.append(unescape(label))
            number = index[visible(new[-1])] = len(classes) + len(new) - 1
        numbers[label] = number
    require(
        len(classes) + len(new) <= MAX_CLASSES,
        f"The trusted labels make more than {MAX_CLASSES:,} classes, the limit. Merge rare classes.",
    )
    if respelt:
        tell(f"Trusted labels were read as the input spells them: {listed(respelt)}.")
    if new:
        tell(f"Trusted labels that the input lacks are new classes: {listed(new)}. Respell any slips.")
    return classes + new, numbers
