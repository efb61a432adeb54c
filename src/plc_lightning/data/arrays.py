"""Read `.npy` files without running anything in them."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from plc_lightning.errors import InputError, require

if TYPE_CHECKING:
    from torch import Tensor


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


def as_features(array: np.ndarray, source: str) -> "Tensor":
    import torch  # Late, so that refusing an input does not wait for it.

    return torch.from_numpy(as_matrix(array, source))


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
