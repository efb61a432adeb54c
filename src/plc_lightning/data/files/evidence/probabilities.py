"""Out-of-fold probabilities from the user's own model: an array, or a table with a column for each class."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from plc_lightning.data.files.arrays import as_path, to_numpy
from plc_lightning.data.files.cells import as_text, listed
from plc_lightning.data.files.evidence.matching import (
    class_finder,
    find_rows,
    header_names,
    key_column,
    source_name,
)
from plc_lightning.data.files.formats.tables import read_table
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.errors import InputError, require

FORMAT = "Give an .npy array of shape (rows, classes), or a table with a column named after each class."
PREFIX = re.compile(
    r"^\s*(p|prob|proba|probs|probability|pred|pred_probs?|score|class)[\s_:.]+", re.IGNORECASE
)
#: Probabilities that were rounded to two places still pass.
SUM_TOLERANCE = 0.05


def read_probabilities(
    source: Any, table: LabelledTable, classes: list[str], encoding: str, tell: Callable[[str], None]
) -> tuple[list[str], np.ndarray]:
    """The classes, with any that only the model knows at the end, and float32 (rows, classes)."""
    path = as_path(source)
    is_numbered = isinstance(source, pd.DataFrame) and isinstance(source.columns, pd.RangeIndex)
    if (path and path.suffix.lower() != ".npy") or (isinstance(source, pd.DataFrame) and not is_numbered):
        name = source_name(path or source, "pred_probs")
        classes, probs = _from_table(path or source, name, table, classes, encoding)
    else:
        name = str(path or "pred_probs")
        classes, probs = _from_array(to_numpy(source), name, table, classes, tell)
    sums = probs.sum(1)
    bad = np.flatnonzero(~((probs >= 0).all(1) & (np.abs(sums - 1) <= SUM_TOLERANCE)))
    if bad.size:
        raise InputError(
            f"{name} must hold probabilities, from 0 to 1, that add up to 1 in each row; {len(bad):,} rows "
            f"do not. For row {bad[0]} (from 0) the least is {probs[bad[0]].min():g} and the sum "
            f"{sums[bad[0]]:g}. If they are logits, apply a softmax."
        )
    return classes, (probs / sums[:, None]).astype(np.float32)


def check_against_labels(probs: np.ndarray, given: np.ndarray, tell: Callable[[str], None]) -> None:
    """Look for the two usual mistakes: columns in another order, and a model that has seen the labels."""
    rows = np.flatnonzero(given >= 0)
    if len(rows) < 50:
        return
    predicted = probs[rows].argmax(1)
    agreement = (predicted == given[rows]).mean()
    counts = pd.DataFrame({"predicted": predicted, "given": given[rows]}).value_counts()
    best = counts.groupby("predicted").max().sum() / len(rows)
    commonest = np.bincount(given[rows]).max() / len(rows)
    if best - max(agreement, commonest) > 0.2:
        tell(
            f"The probabilities agree with {agreement:.0%} of the labels, but would with {best:.0%} if their "
            "columns stood for other classes. Check the columns' order, or give a table that names them."
        )
    elif agreement == 1:
        tell(
            "The probabilities agree with every label. If the model was trained on these rows it has learnt "
            "their errors: give out-of-fold probabilities, as from scikit-learn's cross_val_predict."
        )


def _from_array(
    array: np.ndarray, name: str, table: LabelledTable, classes: list[str], tell: Callable[[str], None]
) -> tuple[list[str], np.ndarray]:
    rows = len(table.cells)
    require(
        array.ndim == 2 and len(array) == rows and array.dtype.kind in "biuf",
        f"{name} holds {array.dtype} of shape {array.shape}, but the input has {rows:,} rows in "
        f"{len(classes):,} classes. Give numbers of shape (rows, classes), in the input's order.",
    )
    width, labels = array.shape[1], [label.strip() for label in classes]
    numbers = [str(number) for number in range(width)]
    if set(labels) <= set(numbers):
        # As in cleanlab, label k is column k, also where some classes have no row.
        absent = [number for number in numbers if number not in set(labels)]
        return classes + absent, np.array(array[:, [int(label) for label in labels + absent]], np.float64)
    require(
        width == len(classes),
        f"{name} has {width:,} columns, but there are {len(classes):,} classes: {listed(classes)}. {FORMAT}",
    )
    values = pd.to_numeric(pd.Series(labels), errors="coerce")
    order = np.argsort(np.array(labels) if values.isna().any() else values.to_numpy(), kind="stable")
    tell(f"The columns of {name} are read in sorted order, as {listed([classes[each] for each in order])}.")
    return classes, np.array(array[:, np.argsort(order)], np.float64)


def _from_table(
    source: Path | pd.DataFrame, name: str, table: LabelledTable, classes: list[str], encoding: str
) -> tuple[list[str], np.ndarray]:
    hints = [*header_names(table), *(label for label in classes if not label.strip().isdecimal())]
    file = read_table(
        source, [table.label_column], encoding, FORMAT, labels_optional=True, header_names=hints
    )
    find, columns = class_finder(classes), dict[int, str]()
    for column in file.cells.column_names:
        number = find(column) if find(column) is not None else find(PREFIX.sub("", column))
        if number is not None:
            require(
                columns.setdefault(number, column) == column,
                f"{name} has two columns for one class: {listed([columns[number], column])}. Keep one.",
            )
    missing = [label for number, label in enumerate(classes) if number not in columns]
    require(
        not missing,
        f"{name} has no column for {listed(missing)}. It has {listed(file.cells.column_names)}. {FORMAT}",
    )
    probs = np.column_stack([_numbers(file, columns[number], name) for number in range(len(classes))])
    key = key_column([each for each in file.cells.column_names if each not in columns.values()], table)
    count = len(table.cells)
    require(
        len(probs) == count, f"{name} has {len(probs):,} rows, but the input {count:,}. Give one for each."
    )
    if key is None:
        return classes, probs
    rows = find_rows(file, key, np.arange(count), table, name)
    require(len(np.unique(rows)) == count, f"{name} repeats values of {key!r}. Give each row one line.")
    return classes, probs[np.argsort(rows)]


def _numbers(file: LabelledTable, column: str, name: str) -> np.ndarray:
    text = as_text(file.cells[column])
    # A probability has no thousands, so a comma is the decimal mark.
    plain = pc.replace_substring(pc.utf8_trim_whitespace(text), ",", ".")
    numbers = pd.to_numeric(plain.to_pandas(), errors="coerce").to_numpy(np.float64, na_value=np.nan)
    for row in np.flatnonzero(~np.isfinite(numbers))[:1].tolist():
        raise InputError(
            f"{name}, {file.place(row)}, has {text[row].as_py()!r} in {column!r}. Write a number from 0 to 1."
        )
    return numbers
