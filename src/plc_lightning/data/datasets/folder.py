"""A user's own images, in one folder per class, perhaps inside `train/`, `val/` and `test/`."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from plc_lightning.correction.equal_rows import linked_groups
from plc_lightning.data.augment import IMAGENET_MEAN, IMAGENET_STD, BatchTransform
from plc_lightning.data.datasets.holdout import (
    SplitNames,
    declared_clean,
    draw_splits,
    hold_out,
    named_splits,
    without_repeats,
)
from plc_lightning.data.features.copy_pairs import image_pairs
from plc_lightning.data.files.image_folders import list_image_tree
from plc_lightning.data.images import ImageFiles, unreadable_headers
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import require

log = logging.getLogger(__name__)


def read_folder(
    path: str | Path,
    size: int = 64,
    val_fraction: float = 0.1,
    test_fraction: float = 0.1,
    flip: bool = True,
    clean: SplitNames = None,
    _finds_copies: bool = True,
    _whole_images: bool = True,
) -> DataRecord:
    """Images are read an eighth larger than `size`, and a `size` × `size` crop of them is trained on.

    A split that has no folder is drawn from the training images. `clean` names the splits whose labels are
    right. Copies of an image stay in one split.

    Example:
        >>> record = read_folder("photos/", size=96, clean=["val", "test"])
        >>> record.train.inputs[0].shape  # uint8
        torch.Size([3, 108, 108])
    """
    require(isinstance(size, int) and size >= 8, f"size must be a whole number of 8 or more, not {size}.")
    root, clean_splits = Path(path).expanduser(), named_splits(clean, "data.clean")
    tree = list_image_tree(root)
    rows = [row for row, label in enumerate(tree.labels) if label]
    if len(rows) < len(tree.paths):
        log.warning(f"Left out {len(tree.paths) - len(rows):,} images that lie in no class folder.")
    paths = [root / tree.paths[row] for row in rows]
    # Name every file that is no image now, not one at a time in the middle of an epoch.
    faults = list(unreadable_headers(paths).values())
    require(not faults, "\n  ".join([f"{len(faults)} of {len(paths)} images cannot be read:", *faults[:20]]))
    numbers = {name: number for number, name in enumerate(sorted(set(tree.labels) - {""}))}
    labels = torch.tensor([numbers[tree.labels[row]] for row in rows])
    copies = linked_groups(len(rows), image_pairs(paths)) if _finds_copies else np.arange(len(rows))
    splits = draw_splits(
        labels, val_fraction, test_fraction, tree.splits and [tree.splits[row] for row in rows], copies
    )
    record = hold_out(
        ImageFiles(paths, size + size // 8, _whole_images),
        labels,
        tuple(numbers),
        0,
        0,
        BatchTransform(IMAGENET_MEAN, IMAGENET_STD, crop=size, flip=flip),
        [tree.paths[row] for row in rows],
        splits=np.where(without_repeats(splits, copies), splits, ""),
    )
    return replace(declared_clean(record, clean_splits), key_column="path")
