"""A user's own images, in one folder per class."""

import os
from collections.abc import Iterator
from pathlib import Path

import torch

from plc_lightning.data.augment import IMAGENET_MEAN, IMAGENET_STD, BatchTransform
from plc_lightning.data.holdout import hold_out
from plc_lightning.data.images import IMAGE_SUFFIXES, ImageFiles, shorter_side
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import InputError, require

_LITTER = {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "system volume information", "lost+found"}
_SPLIT_NAMES = {"train", "training", "val", "valid", "validation", "dev", "eval", "test", "testing"}


def list_class_folders(root: str | Path) -> tuple[list[str], list[str]]:
    """Each image's path relative to `root`, sorted, and its label: the name of its top folder."""
    root = Path(root)
    layout = f"Expected one folder of images per class, such as {root / 'cat' / '1.jpg'}."
    require(root.is_dir(), f"{root} is not a folder. {layout}")
    paths = list_images(root)
    require(paths, f"{root} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))}). {layout}")
    loose = [path for path in paths if "/" not in path]
    require(
        not loose,
        f"{root} has {len(loose)} images outside any class folder ({', '.join(loose[:3])}). "
        f"Move them into one, or elsewhere; if {root.name} is itself a class, give its parent. {layout}",
    )
    labels = [path.partition("/")[0] for path in paths]
    folders = sorted(set(labels))
    splits = [name for name in folders if name.lower() in _SPLIT_NAMES]
    # "train" may also be one class among others, beside "bus" and "tram".
    if splits and (splits == folders or len(splits) > 1):
        training = next((name for name in splits if name.lower().startswith("train")), splits[0])
        raise InputError(
            f"The folders in {root} ({', '.join(splits)}) are splits, not classes. "
            f"Give one of them, such as {root / training}."
        )
    require(
        len(folders) > 1,
        f"{root} has only one class folder, {folders[0]}. Two or more are needed; "
        f"if the classes are inside it, give {root / folders[0]}.",
    )
    return paths, labels


def list_images(root: Path) -> list[str]:
    """Sorted posix paths, relative to `root`, at any depth. Hidden files and system litter are left out."""
    try:
        return sorted(_walk(root, "", frozenset()))
    except OSError as error:
        raise InputError(f"{error.filename} cannot be listed ({error.strerror}). Fix or move it.") from error


def _walk(folder: Path, prefix: str, parents: frozenset[Path]) -> Iterator[str]:
    # Links to folders are followed, as data sets are often put together from them, but never in a circle.
    real = folder.resolve()
    if real in parents:
        return
    for entry in list(os.scandir(folder)):
        name = entry.name.lower()
        if name.startswith(".") or name in _LITTER:
            continue
        if entry.is_dir():
            yield from _walk(Path(entry), f"{prefix}{entry.name}/", parents | {real})
        elif name[name.rfind(".") :] in IMAGE_SUFFIXES:
            yield prefix + entry.name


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
