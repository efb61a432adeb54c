"""Labels that someone else made: a `.npy` array, or a `.pt` file of named arrays such as CIFAR-N's."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from plc_lightning.correction.labels import as_labels
from plc_lightning.errors import InputError, require

# The function that rebuilds a pickled array. NumPy keeps it in a private module, but hands it to pickle.
_reconstruct = np.empty(0).__reduce__()[0]
# CIFAR-N keeps NumPy arrays inside a torch file, pickled under NumPy 1's module name.
_NUMPY_ARRAY_PARTS: list[Any] = [
    _reconstruct,
    (_reconstruct, "numpy.core.multiarray._reconstruct"),
    np.ndarray,
    np.dtype,
    *{type(np.dtype(code)) for code in np.typecodes["AllInteger"]},
]


def read_label_file(path: Path, num_classes: int, key: str | None = None) -> Tensor:
    require(path.is_file(), f"The label file {path} does not exist. Check noise.path.")
    content = _load(path)
    if isinstance(content, dict):
        require(key in content, f"{path} holds several label sets. Set noise.key to one of {list(content)}.")
        content = content[key]
    else:
        require(key is None, f"{path} holds one label set, with no name. Leave noise.key out.")
    return as_labels(content, num_classes, f"The labels in {path}")


def file_noise(rows: Tensor, file_lengths: set[int], num_classes: int, path: Path, key: str | None) -> Tensor:
    """The training rows' labels. `rows` are their positions in a file that covers other splits too."""
    labels = read_label_file(path, num_classes, key)
    require(
        len(labels) in file_lengths,
        f"{path} has {len(labels):,} labels, but this data set needs "
        f"{' or '.join(f'{length:,}' for length in sorted(file_lengths))}. Check data and noise.path.",
    )
    return labels_at(labels, rows, path)


def labels_at(labels: Tensor, rows: Tensor, path: Path) -> Tensor:
    require(
        rows.max() < len(labels),
        f"{path} has labels for the first {len(labels):,} rows alone. Leave noise.validation out, or keep "
        "the usual validation split with data.val_rows=null.",
    )
    return labels[rows]


def _load(path: Path) -> Any:
    suffix = path.suffix.lower()
    require(suffix in (".npy", ".pt", ".pth"), f"{path} must be a .npy or a .pt file of class indices.")
    try:
        if suffix == ".npy":
            return np.load(path, allow_pickle=False)
        with torch.serialization.safe_globals(_NUMPY_ARRAY_PARTS):
            return torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, ValueError, RuntimeError, EOFError, OSError) as error:
        raise InputError(
            f"{path} is damaged, or holds pickled objects, which are never loaded. "
            "Save the labels as an integer array with numpy.save."
        ) from error
