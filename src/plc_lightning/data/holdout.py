"""Split a user's own labelled rows into training, validation and test."""

from collections.abc import Sequence

import torch
from torch import Tensor

from plc_lightning.data.augment import BatchTransform
from plc_lightning.data.images import ImageFiles
from plc_lightning.data.record import DataRecord, Split
from plc_lightning.errors import require


def hold_out(
    inputs: Tensor | ImageFiles,
    labels: Tensor,
    classes: Sequence[str],
    val_fraction: float,
    test_fraction: float,
    transform: BatchTransform | None = None,
    names: Sequence[str] | None = None,
) -> DataRecord:
    """The same stratified split on every call, whatever the training seed. No split counts as clean.

    Every class keeps a training row, rows keep their order, and a split with no rows is None.
    `names` tells the user which row is which; by default, its number from 0.
    """
    require(
        val_fraction >= 0 and test_fraction >= 0 and val_fraction + test_fraction < 1,
        f"val_fraction ({val_fraction}) and test_fraction ({test_fraction}) must each be 0 or more, "
        "and add up to less than 1.",
    )
    require(len(inputs) == len(labels), f"There are {len(inputs)} inputs but {len(labels)} labels.")
    labels = labels.long()
    train, val, test = _draw_rows(labels, val_fraction, test_fraction)

    def split(rows: list[int]) -> Split:
        if isinstance(inputs, ImageFiles):
            return Split(ImageFiles(map(inputs.path, rows), inputs.size), labels[rows], torch.tensor(rows))
        return Split(inputs[rows], labels[rows], torch.tensor(rows))

    return DataRecord(
        classes=tuple(classes),
        train=split(train),
        val=split(val) if val else None,
        test=split(test) if test else None,
        transform=transform,
        train_names=[str(row if names is None else names[row]) for row in train],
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
