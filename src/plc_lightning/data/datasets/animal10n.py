"""ANIMAL-10N (Song, Kim and Lee, 2019): five pairs of look-alike animals, labelled by recruited people."""

from dataclasses import replace
from pathlib import Path

from plc_lightning.data.augment import IMAGENET_MEAN, IMAGENET_STD, BatchTransform
from plc_lightning.data.datasets.holdout import hold_out
from plc_lightning.data.datasets.layout import Layout, find_folder
from plc_lightning.data.files.image_folders import list_images
from plc_lightning.data.images import ImageFiles
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import require

CLASSES = (
    *("cat", "lynx", "wolf", "coyote", "cheetah"),
    *("jaguar", "chimpanzee", "orangutan", "hamster", "guinea pig"),
)
LAYOUT = Layout(
    "ANIMAL-10N",
    """\
  animal10n/
    training/<class number>_<anything>.jpg
    testing/<class number>_<anything>.jpg""",
    "Its authors give it out on request (take the raw images): https://dm.kaist.ac.kr/datasets/animal-10n/",
)


def read_animal10n(root: str | Path, val_fraction: float = 0.02) -> DataRecord:
    """Read ANIMAL-10N.

    It has no validation split, so `val_fraction` of the noisy training rows is held out.
    """
    root = Path(root).expanduser()
    folder = find_folder(root, "animal10n", ["training", "testing"])
    LAYOUT.require(root, [folder / "training", folder / "testing"])
    train_labels, test_labels = (_read_labels(root, folder, name) for name in ("training", "testing"))
    train, test = (LAYOUT.split(root, folder, labels, 64) for labels in (train_labels, test_labels))
    assert isinstance(train.inputs, ImageFiles)
    transform = BatchTransform(IMAGENET_MEAN, IMAGENET_STD, crop=64, flip=True)
    record = hold_out(train.inputs, train.labels, CLASSES, val_fraction, 0, transform, list(train_labels))
    return replace(record, test=test, test_is_clean=True)


def _read_labels(root: Path, folder: Path, split: str) -> dict[str, int]:
    names = list_images(folder / split)
    if not names:
        LAYOUT.require(root, [folder / split / "*.jpg"])
    numbers = {str(number): number for number in range(len(CLASSES))}
    prefixes = {f"{split}/{name}": name.partition("_")[0] for name in names}
    strays = [name for name, prefix in prefixes.items() if prefix not in numbers]
    require(
        not strays,
        f"{len(strays):,} images in {folder}, such as {strays[:3]}, are not named as distributed: a class "
        f"number from 0 to 9, then _, directly in {split}/. Rename or remove them.",
    )
    return {name: numbers[prefix] for name, prefix in prefixes.items()}
