"""Forward correction (Patrini, Rozza, Menon, Nock and Qu, CVPR 2017)."""

import math
from typing import Any

import torch
from torch import Tensor

from plc_lightning.data.loading.batches import Batch
from plc_lightning.errors import require
from plc_lightning.models.losses import Loss
from plc_lightning.training.classifier import Classifier
from plc_lightning.training.suspects import for_every_row

#: The matrix, and the predictions that it is estimated from, are held whole.
MAX_VALUES = 2**30


def estimate_transition(probs: Tensor, quantile: float) -> Tensor:
    """(rows, classes) → T (classes, classes), where T[i, j] is the share of class i that is labelled j.

    Row i is the prediction for an *anchor*: the row at that quantile of the probabilities of class i.
    """
    return probs[probs.kthvalue(max(1, math.ceil(quantile * len(probs))), dim=0).indices]


class ForwardCorrection(Classifier):
    """After a warm-up, the loss scores softmax × T against the labels. The softmax is then the true class's.

    Args:
        warmup_epochs: So many epochs of the plain loss come first. T is estimated once, when they end.
        quantile: Of the anchors. The paper has 0.97; for CIFAR-100, 1.
        transition: T, if it is known. It is then used from the first epoch.
    """

    transition: Tensor

    def __init__(
        self,
        num_classes: int,
        num_rows: int,
        warmup_epochs: int,
        quantile: float = 0.97,
        transition: list[list[float]] | None = None,
        **parts: Any,
    ) -> None:
        require(warmup_epochs >= 1, f"warmup_epochs must be 1 or more, not {warmup_epochs}.")
        require(0 < quantile <= 1, f"quantile must be above 0 and at most 1, not {quantile}.")
        require(
            max(num_rows, num_classes) * num_classes <= MAX_VALUES,
            f"Forward correction takes up to {MAX_VALUES:,} rows × classes. Choose another method.",
        )
        require(
            transition is None
            or (
                len(transition) == num_classes
                and all(
                    len(row) == num_classes and min(row) >= 0 and abs(sum(row) - 1) < 1e-3
                    for row in transition
                )
            ),
            f"transition must have {num_classes} rows of {num_classes} shares, and each must add up to 1.",
        )
        super().__init__(**parts)
        self.register_buffer(
            "transition", torch.eye(num_classes) if transition is None else torch.tensor(transition)
        )
        self._estimating_epoch = warmup_epochs if transition is None else None
        self._quantile = quantile

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        if self.current_epoch == self._estimating_epoch:
            probs = for_every_row(self, lambda inputs, _: self(inputs).softmax(1))
            self.transition.copy_(estimate_transition(probs, self._quantile))

    def estimated_transition(self) -> Tensor:
        return self.transition

    def row_losses(self, logits: Tensor, batch: Batch, loss: Loss | None = None) -> Tensor:
        if self.current_epoch < (self._estimating_epoch or 0):
            return super().row_losses(logits, batch, loss)
        with torch.autocast(logits.device.type, enabled=False):
            noisy = logits.softmax(1) @ self.transition.to(logits.dtype)
        return super().row_losses(noisy.clamp(min=1e-12).log(), batch, loss)
