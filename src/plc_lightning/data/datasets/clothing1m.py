"""Clothing1M (Xiao, Xia, Yang, Huang and Wang, 2015): shop photos, labelled from the text around them."""

from pathlib import Path

import numpy as np

from plc_lightning.data.augment import IMAGENET_MEAN, IMAGENET_STD, BatchTransform
from plc_lightning.data.datasets.layout import Layout, find_folder, read_lines
from plc_lightning.data.images import ImageFiles, SquashedImages
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import InputError, require

LAYOUT = Layout(
    "Clothing1M",
    """\
  clothing1m/
    images/0/00/*.jpg ...
    category_names_eng.txt              (the .txt files may also lie in annotations/)
    noisy_label_kv.txt, clean_label_kv.txt
    noisy_train_key_list.txt, clean_val_key_list.txt, clean_test_key_list.txt""",
    "Its authors give it out on request: https://github.com/Cysu/noisy_label",
)
_LISTS = (
    "category_names_eng.txt",
    "noisy_label_kv.txt",
    "clean_label_kv.txt",
    "noisy_train_key_list.txt",
    "clean_val_key_list.txt",
    "clean_test_key_list.txt",
)


def read_clothing1m(
    root: str | Path,
    rows_per_class: int | None = 18_976,
    subset_seed: int | None = None,
    squash: bool | None = None,
) -> DataRecord:
    """Read Clothing1M: noisy training rows, clean validation and test rows, and not the clean training list.

    Args:
        rows_per_class: An epoch trains on this many rows of each class, drawn anew each time.
        subset_seed: Draw them once and keep them. The authors of PLC do, with the seed 123.
        squash: Prepare images as those authors do, with no random crop: see `SquashedImages`.
    """
    require(
        subset_seed is None or 0 <= subset_seed < 2**32,
        f"subset_seed must lie in 0 to {2**32 - 1}, or be null, not {subset_seed}.",
    )
    require(
        rows_per_class is None or (isinstance(rows_per_class, int) and rows_per_class > 0),
        f"rows_per_class must be a whole number above 0, or null for all rows, not {rows_per_class}.",
    )
    root = Path(root).expanduser()
    folder = find_folder(root, "clothing1m", [*_LISTS, f"annotations/{_LISTS[1]}"])
    paths = [_locate(folder, name) for name in _LISTS]
    LAYOUT.require(root, [*paths, folder / "images"])
    class_file, noisy_file, clean_file, train_list, *clean_lists = paths

    classes = tuple(read_lines(class_file))
    train = _listed(train_list, _read_labels(noisy_file, len(classes)), noisy_file)
    clean = _read_labels(clean_file, len(classes))
    if subset_seed is not None and rows_per_class is not None:
        train, rows_per_class = _balanced_subset(train, rows_per_class, subset_seed), None
    size, kind = (224, SquashedImages) if squash else (256, ImageFiles)
    val, test = (
        LAYOUT.split(root, folder, _listed(path, clean, clean_file), size, kind) for path in clean_lists
    )
    return DataRecord(
        classes=classes,
        train=LAYOUT.split(root, folder, train, size, kind),
        val=val,
        test=test,
        transform=BatchTransform(IMAGENET_MEAN, IMAGENET_STD, crop=224, flip=True),
        val_is_clean=True,
        test_is_clean=True,
        rows_per_class=rows_per_class,
        train_names=list(train),
    )


def _balanced_subset(labels: dict[str, int], rows_per_class: int, seed: int) -> dict[str, int]:
    # NumPy's legacy generator, class by class: with the authors' seed, these are the authors' rows.
    generator, names, classes = np.random.RandomState(seed), list(labels), np.array([*labels.values()])
    drawn = [
        generator.permutation(np.flatnonzero(classes == each))[:rows_per_class] for each in np.unique(classes)
    ]
    return {names[row]: labels[names[row]] for row in np.sort(np.concatenate(drawn))}


def _locate(folder: Path, name: str) -> Path:
    annotation = folder / "annotations" / name
    return annotation if annotation.exists() else folder / name


def _read_labels(path: Path, num_classes: int) -> dict[str, int]:
    numbers = {str(number): number for number in range(num_classes)}
    labels = {}
    for line in read_lines(path):
        try:
            name, label = line.rsplit(maxsplit=1)
            labels[name] = numbers[label]
        except (ValueError, KeyError):
            raise InputError(
                f"{path} has the line {line!r}. Each must be an image's path, a space, "
                f"and a class number from 0 to {num_classes - 1}."
            ) from None
    return labels


def _listed(key_list: Path, labels: dict[str, int], label_file: Path) -> dict[str, int]:
    names = read_lines(key_list)
    unlabelled = [name for name in names if name not in labels]
    require(
        not unlabelled,
        f"{key_list} lists {len(unlabelled):,} images that have no label in {label_file}, "
        f"such as {unlabelled[:3]}. Restore the distributed files.",
    )
    return {name: labels[name] for name in names}
