"""Which given labels a trained method takes to be wrong."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from lightning import LightningModule
from torch import Tensor

from plc_lightning.training.exchange import from_all_ranks
from plc_lightning.training.predicting import evaluate


class Suspects(NamedTuple):
    """The doubt in each given label, (rows,) each.

    `scores` run from 0 to 1, and are higher where it is likelier wrong.
    """

    scores: Tensor
    flagged: Tensor


def for_every_row(module: LightningModule, measure: Callable[[Any, Tensor], Tensor]) -> Tensor:
    """(rows, ...) what `measure` makes of each batch's inputs and given labels, in a pass on all ranks."""
    data = module.trainer.datamodule  # type: ignore[attr-defined]
    given = data.labels.given.to(module.device)
    batches = evaluate(
        module, data.predict_dataloader(), lambda batch, _: measure(batch.inputs, given[batch.indices])
    )
    own = [(served.indices.cpu(), values.cpu()) for _, served, values in batches]
    parts = [part for of_rank in from_all_ranks(own, module.trainer.world_size) for part in of_rank]
    rows, values = (torch.cat(column) for column in zip(*parts, strict=True))
    return values.new_empty(len(given), *values.shape[1:]).index_copy_(0, rows, values)


def doubt(logits: Tensor, given: Tensor) -> Tensor:
    """(batch, 2): the probability of all other classes, and whether one of them is the likeliest."""
    others = -torch.expm1(-F.cross_entropy(logits.float(), given, reduction="none"))
    return torch.stack([others, (logits.argmax(1) != given).float()], dim=1)
