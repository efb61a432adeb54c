"""What every data set reader returns."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from plc_lightning.correction.model.evidence import Evidence
from plc_lightning.data.augment import BatchTransform
from plc_lightning.models.pieces import Text


class ReadsColumns(Protocol):
    """What the forms in `data.features.preprocessing` have in common."""

    @property
    def columns(self) -> Sequence[str]: ...


@dataclass(frozen=True)
class Split:
    """The training, validation or test rows.

    `inputs` is one tensor, kept on the training device, or a Dataset of inputs, streamed by workers.
    Images are uint8 (channels, height, width), all of one size; features are float32. `labels` is int64.
    """

    inputs: Tensor | Dataset
    labels: Tensor
    #: Where these rows stand in the user's own data. None when the splits simply follow one another.
    rows: Tensor | None = None
    #: Each row's text, for a model that reads it itself. Several columns are a pair of texts.
    texts: Sequence[Text] | None = None
    #: (rows,) the number of tokens in each input. Rows of like length share a batch, which spares padding.
    lengths: Tensor | None = None


@dataclass(frozen=True)
class DataRecord:
    """A data set: its class names, and its splits, whose labels are places in `classes`.

    Example:
        >>> DataRecord(("cat", "dog"), Split(torch.randn(100, 8), torch.randint(2, (100,)))).input_shape
        (8,)
    """

    classes: tuple[str, ...]
    train: Split
    val: Split | None = None
    test: Split | None = None
    #: Crops, flips and normalises a batch of images. None for features, which go in as they are.
    transform: BatchTransform | None = None
    #: Whether `train.labels` are right, so that noise can be added and corrections scored.
    train_is_clean: bool = False
    #: Whether the validation and test labels are right. Results say so when they are not.
    val_is_clean: bool = False
    test_is_clean: bool = False
    #: Where asymmetric noise moves each class. Empty means the next class, cyclically.
    confusions: dict[int, int] = field(default_factory=dict)
    #: Draw this many rows of each class for every epoch, in place of all rows.
    rows_per_class: int | None = None
    #: What each training row is to the user, such as a relative path.
    train_names: Sequence[str] | None = None
    #: int64, by which prediction knows a training row again.
    train_hashes: np.ndarray | None = None
    #: The column that `train_names` come from: the table's own key, "path", or "row" for the row's number.
    key_column: str = "row"
    #: int64, one for each training row, -1 where unknown. They only score the corrections.
    true_labels: Tensor | None = None
    #: How new rows become inputs. None if they go in as the training inputs do.
    preprocessing: ReadsColumns | None = None
    #: The column of labels, by which the header of a new table is known.
    label_column: str = "label"
    #: How many of the user's rows `Split.rows` counts among, if some are in no split.
    source_size: int | None = None
    #: All else that is known of the training rows, such as checks, votes and groups.
    evidence: Evidence = field(default_factory=Evidence)
    #: A hash of the raw inputs and the encoders, where those made the inputs. Features differ by the device.
    encoded_from: str | None = None
    #: What the reader of a user's data found, for a run to store: its columns, and each row's split.
    source_columns: Sequence[str] = ()
    source_splits: Sequence[str] = ()
    #: For multi-label data, the tags. Each of `classes` is then a set of them, written as a JSON list.
    tags: tuple[str, ...] = ()
    tag_separator: str | None = None

    @property
    def outputs(self) -> tuple[str, ...]:
        """What the network has a logit for."""
        return self.tags or self.classes

    @property
    def tag_sets(self) -> Tensor | None:
        """(classes, tags) bool"""
        if not self.tags:
            return None
        return torch.from_numpy(np.array([np.isin(self.tags, json.loads(each)) for each in self.classes]))

    @property
    def splits(self) -> dict[str, Split]:
        named = {"train": self.train, "val": self.val, "test": self.test}
        return {name: split for name, split in named.items() if split is not None}

    @property
    def input_shape(self) -> tuple[int, ...]:
        """The shape of one input, as the network sees it."""
        first = self.train.inputs[0][None]
        return tuple((self.transform(first) if self.transform else first).shape[1:])

    def source_rows(self) -> dict[str, Tensor]:
        """Each split's positions in a file that has one entry for every row, such as stored features."""
        in_order = torch.arange(sum(len(split.labels) for split in self.splits.values()))
        parts = in_order.split([len(split.labels) for split in self.splits.values()])
        return {
            name: part if split.rows is None else split.rows
            for (name, split), part in zip(self.splits.items(), parts, strict=True)
        }
