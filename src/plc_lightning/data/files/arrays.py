"""Users' arrays, in memory or in `.npy` files. Nothing in a file is run."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

from plc_lightning.errors import InputError, require

#: Rows × dimensions: 8 GB of float32.
MAX_FEATURE_VALUES = 2_000_000_000


def as_path(value: Any) -> Path | None:
    """The value as a path, or None if it is anything else, such as the data itself."""
    # An unset shell variable would otherwise mean the working folder.
    require(not isinstance(value, str) or value, "A path is empty. Name a file or folder.")
    return Path(value).expanduser() if isinstance(value, str | os.PathLike) else None


def read_array(path: Path) -> np.ndarray:
    """A read-only memory map, so that shapes can be checked before the data is read."""
    require(path.is_file(), f"{path} does not exist. Check the path.")
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise InputError(
            f"{path} is not a whole .npy file of numbers ({error}). Pickled objects are never loaded: "
            "save a numeric array with numpy.save."
        ) from error


def is_tensor(value: Any) -> bool:
    # Whoever has a tensor has loaded torch.
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def to_numpy(values: Any) -> np.ndarray:
    """An array from the path of a `.npy` file, a tensor, a sparse matrix, or anything that NumPy takes."""
    if path := as_path(values):
        return read_array(path)
    if is_tensor(values):
        # NumPy has no bfloat16.
        return (values.float() if values.is_floating_point() else values).numpy(force=True)
    if hasattr(values, "toarray"):
        check_feature_size(*values.shape)
        return values.toarray()
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError(f"The features must be numbers of shape (rows, dimensions): {error}") from error


def check_feature_size(rows: int, dimensions: int) -> None:
    require(
        rows * dimensions <= MAX_FEATURE_VALUES,
        f"{rows:,} rows × {dimensions:,} features is past the limit of {MAX_FEATURE_VALUES:,} values. "
        "Use fewer features, or split the rows into parts.",
    )


def as_matrix(array: np.ndarray, source: str) -> np.ndarray:
    """A float32 copy of a (rows, dimensions) array of finite numbers."""
    require(
        array.ndim == 2 and array.size and array.dtype.kind in "biuf",
        f"{source} must hold numbers of shape (rows, dimensions), not {array.dtype} of shape {array.shape}.",
    )
    with np.errstate(over="ignore", invalid="ignore"):
        features = np.array(array, dtype=np.float32, order="C")
        bad_rows = np.flatnonzero(~np.isfinite(features.sum(1))).tolist()
    require(
        not bad_rows,
        f"{source} has NaN or infinite values in {len(bad_rows)} rows (from 0: {bad_rows[:5]}). "
        "Fill in or drop those rows.",
    )
    return features
