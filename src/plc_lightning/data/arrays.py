"""Read `.npy` files without running anything in them."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from plc_lightning.errors import InputError, require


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


def as_features(array: np.ndarray, source: str) -> Tensor:
    """A float32 copy of a (rows, dimensions) array of finite numbers."""
    require(
        array.ndim == 2 and array.size and array.dtype.kind in "biuf",
        f"{source} must hold numbers of shape (rows, dimensions), not {array.dtype} of shape {array.shape}.",
    )
    features = torch.from_numpy(np.array(array, dtype=np.float32, order="C"))
    bad_rows = (~features.sum(1).isfinite()).nonzero().flatten().tolist()
    require(
        not bad_rows,
        f"{source} has NaN or infinite values in {len(bad_rows)} rows (from 0: {bad_rows[:5]}). "
        "Fill in or drop those rows.",
    )
    return features
