"""Fewer training rows: the first few, or classes with a long tail (Cui et al., CVPR 2019)."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import Subset

from plc_lightning.data.images import ImageFiles
from plc_lightning.data.record import DataRecord, Split
from plc_lightning.errors import require


def with_fewer_rows(record: DataRecord, rows: int | None, imbalance: float | None) -> DataRecord:
    """The first `rows` of the training split. The other splits stay whole.

    With `imbalance`, each class is smaller than the one before it by one factor, so that the first has
    `imbalance` times the rows of the last.
    """
    if rows is None and imbalance is None:
        return record
    train, classes = record.train, len(record.classes)
    require(
        record.evidence.sha256() is None,
        "data.rows and data.imbalance cannot go with checks, votes or class names. Leave them out.",
    )
    require(
        (rows or 0) <= len(train.labels),
        f"data.rows is {rows}, but there are only {len(train.labels):,} training rows.",
    )
    kept = torch.arange(rows or len(train.labels))
    if imbalance is not None:
        kept = _long_tail(train.labels[kept], classes, imbalance)
    places, inputs = kept.tolist(), train.inputs
    if isinstance(inputs, Tensor):
        inputs = inputs[kept]
    elif isinstance(inputs, ImageFiles):
        inputs = inputs.take(places)
    else:
        inputs = Subset(inputs, places)
    splits: dict[str, Any] = {
        name: replace(record.splits[name], rows=positions) for name, positions in record.source_rows().items()
    }
    texts, names = train.texts, record.train_names
    splits["train"] = Split(
        inputs, train.labels[kept], splits["train"].rows[kept], texts and [texts[row] for row in places]
    )
    return replace(
        record,
        **splits,
        train_names=names and [names[row] for row in places],
        true_labels=None if record.true_labels is None else record.true_labels[kept],
        evidence=record.evidence.take(kept.numpy()),
    )


def _long_tail(labels: Tensor, classes: int, imbalance: float) -> Tensor:
    shares = imbalance ** -torch.linspace(0, 1, classes, dtype=torch.float64)
    # The largest first class that every class has the rows for.
    first = (labels.bincount(minlength=classes) / shares).min()
    sizes = (first * shares + 1e-6).long().tolist()
    require(min(sizes) >= 1, f"data.imbalance={imbalance:g} would leave a class with no row. Lower it.")
    of_classes = [(labels == label).nonzero().flatten()[:size] for label, size in enumerate(sizes)]
    return torch.cat(of_classes).sort().values
