"""List a user's tree of images: a folder for each class, perhaps inside a folder for each split."""

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from plc_lightning.errors import InputError, require

#: Lower case. Pillow cannot read HEIC; it is here so that such photos are reported, not overlooked.
IMAGE_SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in (
        *("jpg", "jpeg", "jfif", "png", "bmp", "gif", "tif", "tiff", "webp", "avif"),
        *("ppm", "pgm", "pbm", "heic", "heif"),
    )
)
SPLITS = ("train", "val", "test")
_SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "eval"), "val"),
    **dict.fromkeys(("test", "testing", "holdout", "heldout"), "test"),
}
#: Words that may stand beside a split's name, as in `training_set`, `seg_test` and `PublicTest`.
_BESIDE_A_SPLIT = {"set", "data", "split", "images", "seg", "public", "private"}
_LITTER = {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "system volume information", "lost+found"}


@dataclass(frozen=True)
class ImageTree:
    #: Relative to the root, sorted.
    paths: list[str]
    #: Empty for an image that lies in a split's folder, but in no class's.
    labels: list[str]
    #: "train", "val" or "test". None if the tree has no splits.
    splits: list[str] | None


def split_named(name: str, loosely: bool = False) -> str | None:
    """The split that a name stands for: "val" for `Validation`, and `loosely` for `validation_matched`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", name))
    words = re.split(r"[\s_-]+", spaced.strip().lower().removesuffix("."))
    found = _SPLIT_NAMES.get("".join(word for word in words if word not in _BESIDE_A_SPLIT))
    return found or (_SPLIT_NAMES.get(re.split(r"[^a-z]", words[0])[0]) if loosely else None)


def list_image_tree(root: Path, labels_optional: bool = False) -> ImageTree:
    """The images of `cat/1.jpg`, `dog/1.jpg`, … or of `train/cat/1.jpg`, `test/dog/1.jpg`, …"""
    layout = f"Expected one folder of images per class, such as {root / 'cat' / '1.jpg'}."
    require(root.is_dir(), f"{root} is not a folder. {layout}")
    paths = list_images(root)
    require(paths, f"{root} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))}). {layout}")
    loose = [path for path in paths if "/" not in path]
    require(
        not loose or labels_optional,
        f"{root} has {len(loose)} images outside any class folder ({', '.join(loose[:3])}). "
        f"Move them into one, or elsewhere; if {root.name} is itself a class, give its parent. {layout}",
    )
    tree = ImageTree(paths, [_top_folder(path) for path in paths], None)
    folders = sorted(set(tree.labels))
    splits = [name for name in folders if split_named(name)]
    # "train" may also be one class among others, beside "bus" and "tram".
    if splits and (splits == folders or len(splits) > 1):
        require(
            splits == folders,
            f"The folders in {root} ({', '.join(splits)}) are splits, not classes, but "
            f"{', '.join(name or 'a loose image' for name in folders if name not in splits)} is not. "
            "Move it into a split or elsewhere, or give one split.",
        )
        labels = [_top_folder(path.partition("/")[2]) for path in paths]
        tree = ImageTree(paths, labels, [str(split_named(name)) for name in tree.labels])
    classes = sorted(set(tree.labels) - {""})
    if len(classes) < 2 and not labels_optional:
        require(classes, f"The splits in {root} have no class folders, such as {root / folders[0] / 'cat'}.")
        inside = root / paths[0].partition(f"{classes[0]}/")[0] / classes[0]
        raise InputError(
            f"{root} has only one class folder, {classes[0]}. Two or more are needed; "
            f"if the classes are inside it, give {inside}."
        )
    return tree


def list_images(root: Path) -> list[str]:
    """The images' sorted posix paths, relative to `root`, at any depth, without hidden files and system
    litter.
    """
    try:
        return sorted(_walk(root, "", frozenset()))
    except OSError as error:
        raise InputError(f"{error.filename} cannot be listed ({error.strerror}). Fix or move it.") from error


def _top_folder(path: str) -> str:
    return path.partition("/")[0] if "/" in path else ""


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
