"""Split a user's own labelled rows into training, validation and test."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from plc_lightning.data.augment import BatchTransform
from plc_lightning.data.files.cells import listed
from plc_lightning.data.files.image_folders import SPLITS, split_named
from plc_lightning.data.images import ImageFiles
from plc_lightning.data.record import DataRecord, Split
from plc_lightning.errors import require
from plc_lightning.models.pieces import Text

log = logging.getLogger(__name__)

SplitNames = bool | str | list[str] | None


def hold_out(
    inputs: Tensor | ImageFiles,
    labels: Tensor,
    classes: Sequence[str],
    val_fraction: float,
    test_fraction: float,
    transform: BatchTransform | None = None,
    names: Sequence[str] | None = None,
    *,
    splits: Sequence[str] | np.ndarray | None = None,
    texts: Sequence[Text] | None = None,
) -> DataRecord:
    """The same stratified split on every call, whatever the training seed. No split counts as clean.

    Every class keeps a training row, rows keep their order, and a split with no rows is None.
    `names` tells the user which row is which; by default, its number from 0. `splits` are the user's
    own, as for `draw_splits`.
    """
    require(len(inputs) == len(labels), f"There are {len(inputs)} inputs but {len(labels)} labels.")
    labels = labels.long()
    drawn = draw_splits(labels, val_fraction, test_fraction, splits)
    train, val, test = (np.flatnonzero(drawn == name).tolist() for name in SPLITS)
    require(train, "No labelled row is in the training split. Give some rows the split 'train'.")

    def split(rows: list[int]) -> Split:
        part = inputs.take(rows) if isinstance(inputs, ImageFiles) else inputs[rows]
        return Split(part, labels[rows], torch.tensor(rows), texts and [texts[row] for row in rows])

    return DataRecord(
        classes=tuple(classes),
        train=split(train),
        val=split(val) if val else None,
        test=split(test) if test else None,
        transform=transform,
        train_names=[str(row if names is None else names[row]) for row in train],
        source_size=len(labels),
    )


def draw_splits(
    labels: Tensor,
    val_fraction: float,
    test_fraction: float,
    given: Sequence[str] | np.ndarray | None = None,
    groups: np.ndarray | None = None,
    stays: np.ndarray | None = None,
) -> np.ndarray:
    """Each row's split: "train", "val" or "test". One that `given` lacks is drawn from its training rows.

    Rows that share a number in `groups` go together. No group is drawn that has a row marked in `stays`.
    """
    check_fractions(val_fraction, test_fraction)
    splits = np.array(["train"] * len(labels) if given is None else given, dtype="U5")
    groups = np.arange(len(labels)) if groups is None else groups
    is_free = splits == "train"
    if stays is not None:
        is_free &= ~np.isin(groups, groups[stays & is_free])
    rows = np.flatnonzero(is_free)
    _, first, sizes = np.unique(groups[rows], return_index=True, return_counts=True)
    # A group stands in the draw as its first row. One that is most of the data must train.
    heads = rows[np.sort(first[sizes <= max(1, len(rows) / 2)])]
    _, val, test = _draw_rows(
        labels[heads], 0 if "val" in splits else val_fraction, 0 if "test" in splits else test_fraction
    )
    # A few large groups must not take most of a class out of training.
    classes = labels.numpy()
    spare = np.bincount(classes[rows]) * (1 + val_fraction + test_fraction) / 2
    size_of = dict(zip(rows[first].tolist(), sizes.tolist(), strict=True))
    for name, drawn in (("test", test), ("val", val)):
        taken = []
        for head in heads[drawn].tolist():
            if size_of[head] == 1 or size_of[head] <= spare[classes[head]]:
                spare[classes[head]] -= size_of[head]
                taken.append(head)
        splits[is_free & np.isin(groups, groups[taken])] = name
    for name, fraction in (("val", val_fraction), ("test", test_fraction)):
        require(
            name in splits or fraction * len(rows) < 1 or len(first) > len(rows) / 2,
            f"The {len(rows):,} rows are only {len(first):,} groups of copies, or of rows that belong "
            f"together: too few to draw a {name} split. Give a split of your own, or "
            + "data.val_fraction=0 " * (name == "val")
            + "data.test_fraction=0.",
        )
    return splits


def check_fractions(val_fraction: float, test_fraction: float) -> None:
    require(
        val_fraction >= 0 and test_fraction >= 0 and val_fraction + test_fraction < 1,
        f"val_fraction ({val_fraction}) and test_fraction ({test_fraction}) must each be 0 or more, "
        "and add up to less than 1.",
    )


def named_splits(value: SplitNames, key: str) -> set[str]:
    """`true` names all three, and `test` or `[val,test]` some. `key` is the config's, for a message."""
    if not value or value is True:
        return set(SPLITS if value else ())
    splits = [split_named(name) for name in ([value] if isinstance(value, str) else value)]
    require(all(splits), f"{key} is {value!r}. Give true, or some of [train,val,test].")
    return set(map(str, splits))


def declared_clean(record: DataRecord, splits: Collection[str]) -> DataRecord:
    """The record, with the labels of `splits` counting as right. Warns of classes with no training row."""
    known = (record.train.labels, record.evidence.checked, record.evidence.cleaned)
    trained = {label for labels in known if labels is not None for label in np.unique(labels).tolist()}
    unseen = [name for number, name in enumerate(record.classes) if number not in trained]
    if unseen and not record.tags:
        log.warning(f"No training row has these classes, so they cannot be learnt: {listed(unseen)}.")
    return replace(
        record, train_is_clean="train" in splits, val_is_clean="val" in splits, test_is_clean="test" in splits
    )


def _draw_rows(labels: Tensor, val_fraction: float, test_fraction: float) -> tuple[list[int], ...]:
    shuffled = torch.randperm(len(labels), generator=torch.Generator().manual_seed(0))
    by_class = shuffled[labels[shuffled].argsort(stable=True)].split(labels.bincount().tolist())
    train: list[int] = []
    val: list[int] = []
    test: list[int] = []
    seen = 0
    for rows in (rows.tolist() for rows in by_class if len(rows)):
        before, seen = seen, seen + len(rows)
        for held, fraction in ((test, test_fraction), (val, val_fraction)):
            # Rounding running totals keeps the fraction right even when every class is small.
            count = min(round(seen * fraction) - round(before * fraction), len(rows) - 1)
            held += rows[:count]
            rows = rows[count:]
        train += rows
    return sorted(train), sorted(val), sorted(test)
