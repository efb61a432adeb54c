"""Which column says whether a row is for training, validation or testing."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from plc_lightning.data.files.cells import Column, as_text, is_text, name_key
from plc_lightning.data.files.image_folders import split_named

SPLIT_COLUMN_NAMES = {
    "split",
    "set",
    "subset",
    "partition",
    "fold",
    "dataset",
    "data_split",
    "phase",
    "usage",
}
#: A column of yes and no that has such a name may give the splits, or be a feature.
DOUBTFUL_NAMES = ("is_valid", "train")
#: A column of yes and no may go by such a name. Alone, `test` or `training` is likelier a feature.
_FLAG_NAME = re.compile(r"(?:is|in)_?(\w+?)(?:_set|_row)?|(\w+)_set|(hold_?out|held_?out|train)")
_YES, _NO = {"1", "true", "yes", "y", "x"}, {"0", "false", "no", "n", ""}
#: A column with more values than this is no column of splits.
MAX_VALUES = 12


def read_splits(name: str, column: Column) -> np.ndarray:
    """Each row's split: "train", "val" or "test". Empty where the cell names none."""
    cells = as_text(column).dictionary_encode()
    values = [cell.strip().lower() for cell in cells.dictionary.to_pylist()]
    flag = _FLAG_NAME.fullmatch(name_key(name))
    marked = flag and split_named(flag[flag.lastindex or 0])
    if marked and set(values) <= _YES | _NO:
        names = [marked if value in _YES else "test" if marked == "train" else "train" for value in values]
    else:
        names = [split_named(cell) or "" for cell in cells.dictionary.to_pylist()]
    return np.array(names, dtype="U5")[cells.indices.to_numpy()]


def split_columns(cells: pa.Table, names: Sequence[str]) -> list[str]:
    """Those that seem meant to give the splits, though some of their cells may name none."""
    return [name for name in names if _gives_splits(name, cells[name])]


def _gives_splits(name: str, column: Column) -> bool:
    key = name_key(name)
    is_named = key in SPLIT_COLUMN_NAMES or bool(_FLAG_NAME.fullmatch(key))
    if not (is_named or is_text(column) or pa.types.is_dictionary(column.type)) or pa.types.is_nested(
        column.type
    ):
        return False
    if (
        len(as_text(column[:1000]).unique()) > MAX_VALUES
        or len(values := as_text(column).unique()) > MAX_VALUES
    ):
        return False
    splits = set(read_splits(name, values))
    if key == "split":
        return len(splits - {""}) > 1 or 1 < len(values) <= 3 + len(splits - {""})
    if key in SPLIT_COLUMN_NAMES and splits - {""}:
        return len(splits) > 1
    # A lone `train` may be a vehicle, and `dev` beside `test` a server.
    return len(splits - {""}) > 1 and (is_named or "train" in splits)
