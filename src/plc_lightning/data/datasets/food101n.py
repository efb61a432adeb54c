"""Food-101N (Lee, He, Zhang and Yang, 2018): web search results, tested on Food-101 (Bossard et al.)."""

from pathlib import Path

from plc_lightning.data.augment import IMAGENET_MEAN, IMAGENET_STD, BatchTransform
from plc_lightning.data.datasets.layout import Layout, find_folder, read_lines
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import InputError, require

LAYOUT = Layout(
    "Food-101N",
    """\
  Food-101N_release/
    images/<class>/<key>.jpg
    meta/classes.txt, meta/imagelist.tsv, meta/verified_val.tsv
  food-101/
    images/<class>/<id>.jpg
    meta/test.txt""",
    "Get Food-101N from https://kuanghuei.github.io/Food-101N/ and Food-101, which holds the test set, from "
    "https://data.vision.ee.ethz.ch/cvl/datasets_extra/food-101/",
)


def read_food101n(root: str | Path) -> DataRecord:
    """Read Food-101N. The images that `verified_val.tsv` marks as correct are the validation split."""
    root = Path(root).expanduser()
    noisy, clean = (find_folder(root, name, []) for name in ("Food-101N_release", "food-101"))
    class_file, image_list, verified_list = (
        noisy / "meta" / name for name in ("classes.txt", "imagelist.tsv", "verified_val.tsv")
    )
    test_list = clean / "meta" / "test.txt"
    LAYOUT.require(
        root, [class_file, image_list, verified_list, noisy / "images", test_list, clean / "images"]
    )

    classes = tuple(read_lines(class_file)[1:])
    listed = _by_class(_image_names(image_list), classes, image_list)
    correct = _verified_correct(verified_list)
    train = {name: label for name, label in listed.items() if name not in correct}
    val = {name: label for name, label in listed.items() if name in correct}
    test = _by_class(_image_names(test_list), classes, test_list)
    require(train, f"{image_list} lists no training images. Restore the distributed file.")
    return DataRecord(
        classes=classes,
        train=LAYOUT.split(root, noisy / "images", train, 256),
        val=LAYOUT.split(root, noisy / "images", val, 256) if val else None,
        test=LAYOUT.split(root, clean / "images", test, 256),
        transform=BatchTransform(IMAGENET_MEAN, IMAGENET_STD, crop=224, flip=True),
        val_is_clean=True,
        test_is_clean=True,
        train_names=list(train),
    )


def _image_name(key: str) -> str:
    return f"{key.removesuffix('.jpg')}.jpg"


def _image_names(path: Path) -> list[str]:
    # Food-101N's lists start with a header line, and Food-101's do not.
    return [_image_name(line) for line in read_lines(path)[path.suffix == ".tsv" :]]


def _verified_correct(path: Path) -> set[str]:
    correct = set()
    for line in read_lines(path)[1:]:
        *key, verdict = line.split()
        if len(key) != 1 or verdict not in ("0", "1"):
            raise InputError(f"{path} has the line {line!r}. Each must be <class>/<key>, a tab, and 1 or 0.")
        if verdict == "1":
            correct.add(_image_name(key[0]))
    return correct


def _by_class(names: list[str], classes: tuple[str, ...], source: Path) -> dict[str, int]:
    numbers = {name: number for number, name in enumerate(classes)}
    unknown = sorted({name.partition("/")[0] for name in names} - numbers.keys())
    require(
        not unknown,
        f"{source} names classes that Food-101N's meta/classes.txt lacks, such as {unknown[:3]}. Restore the "
        "distributed files: classes.txt and imagelist.tsv start with one header line, test.txt with none.",
    )
    return {name: numbers[name.partition("/")[0]] for name in names}
