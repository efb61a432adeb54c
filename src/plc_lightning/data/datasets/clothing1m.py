"""Clothing1M (Xiao, Xia, Yang, Huang and Wang, 2015): shop photos, labelled from the text around them."""

from pathlib import Path

from plc_lightning.data.augment import IMAGENET_MEAN, IMAGENET_STD, BatchTransform
from plc_lightning.data.datasets.layout import Layout, find_folder, read_lines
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


def read_clothing1m(root: str | Path, rows_per_class: int | None = 18_976) -> DataRecord:
    """Noisy training rows; clean validation and test rows. The clean training list is not used."""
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
    val, test = (LAYOUT.split(root, folder, _listed(path, clean, clean_file), 256) for path in clean_lists)
    return DataRecord(
        classes=classes,
        train=LAYOUT.split(root, folder, train, 256),
        val=val,
        test=test,
        transform=BatchTransform(IMAGENET_MEAN, IMAGENET_STD, crop=224, flip=True),
        val_is_clean=True,
        test_is_clean=True,
        rows_per_class=rows_per_class,
        train_names=list(train),
    )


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
