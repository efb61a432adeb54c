"""What every data set reader returns."""

from dataclasses import dataclass, field

from torch import Tensor
from torch.utils.data import Dataset

from plc_lightning.data.augment import BatchTransform


@dataclass(frozen=True)
class Split:
    """`inputs` is one tensor, kept on the training device, or a Dataset of inputs, streamed by workers.

    Images are uint8 (channels, height, width), all of one size; features are float32. `labels` is int64.
    """

    inputs: Tensor | Dataset
    labels: Tensor


@dataclass(frozen=True)
class DataRecord:
    classes: tuple[str, ...]
    train: Split
    val: Split | None = None
    test: Split | None = None
    #: Crops, flips and normalises a batch of images. None for features, which go in as they are.
    transform: BatchTransform | None = None
    #: Whether `train.labels` are right, so that noise can be added and corrections audited.
    train_is_clean: bool = False
    #: Whether the validation and test labels are right. Results say so when they are not.
    val_is_clean: bool = False
    test_is_clean: bool = False
    #: Where asymmetric noise moves each class. Empty means the next class, cyclically.
    confusions: dict[int, int] = field(default_factory=dict)
    #: Draw this many rows of each class for every epoch, in place of all rows.
    rows_per_class: int | None = None
