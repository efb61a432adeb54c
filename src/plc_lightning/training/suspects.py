"""Which given labels a trained method takes to be wrong."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from lightning import LightningModule
from torch import Tensor

from plc_lightning.correction.answers import are_right, surprise
from plc_lightning.data.loading.batches import Batch
from plc_lightning.data.loading.loader import Loader
from plc_lightning.training.exchange import from_all_ranks
from plc_lightning.training.predicting import evaluate


class Suspects(NamedTuple):
    """The doubt in each given label, (rows,) each.

    `scores` run from 0 to 1, and are higher where it is likelier wrong.
    """

    scores: Tensor
    flagged: Tensor


def over_rows(
    module: LightningModule, loader: Loader, measure: Callable[[Batch], Sequence[Tensor]]
) -> list[Tensor]:
    """The loader's rows in order, then each thing that `measure` makes of them, in a pass on all ranks."""
    own = [
        [each.cpu() for each in (served.indices, *values)]
        for _, served, values in evaluate(module, loader, lambda batch, _: measure(batch))
    ]
    parts = [part for of_rank in from_all_ranks(own, module.trainer.world_size) for part in of_rank]
    rows, *columns = (torch.cat(column) for column in zip(*parts, strict=True))
    # With fewer rows than ranks, every rank has them all.
    first = torch.from_numpy(np.unique(rows.numpy(), return_index=True)[1])
    return [each[first] for each in (rows, *columns)]


def for_every_row(module: LightningModule, measure: Callable[[Any, Tensor], Tensor]) -> Tensor:
    """(rows, ...) what `measure` makes of each batch's inputs and given labels, in a pass on all ranks."""
    data = module.trainer.datamodule  # type: ignore[attr-defined]
    given = data.labels.given.to(module.device)
    loader = data.predict_dataloader()
    return over_rows(module, loader, lambda batch: [measure(batch.inputs, given[batch.indices])])[1]


def doubt(logits: Tensor, given: Tensor) -> Tensor:
    """(batch, 2): the probability of all other labels, and whether one of them is the likeliest."""
    predicted = logits > 0 if given.ndim == 2 else logits.argmax(1)
    return torch.stack(
        [-torch.expm1(-surprise(logits, given)), (~are_right(predicted, given)).float()], dim=1
    )
