"""A user's own images, in one folder per class."""

from pathlib import Path

import torch

from plc_lightning.data.augment import IMAGENET_MEAN, IMAGENET_STD, BatchTransform
from plc_lightning.data.holdout import hold_out
from plc_lightning.data.image_folders import list_image_tree
from plc_lightning.data.image_folders import list_images as list_images
from plc_lightning.data.images import ImageFiles, shorter_side
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import InputError, require


def list_class_folders(root: str | Path) -> tuple[list[str], list[str]]:
    """Each image's path relative to `root`, sorted, and its label: the name of its class folder."""
    tree = list_image_tree(Path(root))
    return tree.paths, tree.labels


def read_folder(
    path: str | Path, size: int = 64, val_fraction: float = 0.1, test_fraction: float = 0.1, flip: bool = True
) -> DataRecord:
    """Images are read an eighth larger than `size`, and a `size` × `size` crop of them is trained on."""
    require(isinstance(size, int) and size >= 8, f"size must be a whole number of 8 or more, not {size}.")
    root = Path(path).expanduser()
    names, labels = list_class_folders(root)
    files = ImageFiles((root / name for name in names), size + size // 8)
    _require_headers(files)
    numbers = {name: number for number, name in enumerate(sorted(set(labels)))}
    return hold_out(
        files,
        torch.tensor([numbers[label] for label in labels]),
        tuple(numbers),
        val_fraction,
        test_fraction,
        BatchTransform(IMAGENET_MEAN, IMAGENET_STD, crop=size, flip=flip),
        names,
    )


def _require_headers(files: ImageFiles) -> None:
    """Name every file that is no image now, not one at a time in the middle of an epoch."""
    faults = []
    for index in range(len(files)):
        try:
            shorter_side(files.path(index))
        except InputError as error:
            faults.append(str(error))
    require(not faults, "\n  ".join([f"{len(faults)} of {len(files)} images cannot be read:", *faults[:20]]))
