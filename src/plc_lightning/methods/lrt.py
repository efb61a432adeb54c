"""Label correction by a likelihood ratio test (Zheng, Wu, Goswami, Goswami, Metaxas and Chen, ICML 2020)."""

from typing import Any

import torch
from lightning import LightningModule, Trainer
from torch import Tensor

from plc_lightning.data.loader import Batch
from plc_lightning.errors import require
from plc_lightning.training.correction import LabelCorrection


class LikelihoodRatioCorrection(LabelCorrection):
    """Relabels where f[h] / f[y] passes a bound that grows by `bound_step` a round: stricter with time.

    From epoch `retroactive_epoch` on, the loss gains the cross-entropy against the window's mean as it stood
    then, times `retroactive_weight`. Logs the bound's inverse as `delta`.
    """

    def __init__(
        self,
        warmup_epochs: int = 30,
        window: int = 10,
        bound: float = 1.2,
        bound_step: float = 0.02,
        retroactive_epoch: int = 25,
        retroactive_weight: float = 1.0,
    ) -> None:
        require(bound >= 1, f"bound must be 1 or more, not {bound}.")
        require(
            min(bound_step, retroactive_weight) >= 0, "bound_step and retroactive_weight must be 0 or more."
        )
        require(retroactive_epoch >= 1, f"retroactive_epoch must be 1 or more, not {retroactive_epoch}.")
        super().__init__(warmup_epochs, 1 / bound, window=window)
        self._bound_step = bound_step
        self._retroactive_epoch = retroactive_epoch
        self._retroactive_weight = retroactive_weight
        self._saved_probs: Tensor | None = None

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._saved_probs is not None:
            self._saved_probs = self._saved_probs.to(pl_module.device)
            pl_module.extra_loss = self._retroactive_loss  # type: ignore[assignment]

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_train_epoch_end(trainer, pl_module)
        if trainer.current_epoch + 1 == self._retroactive_epoch:
            self._saved_probs = self._window.mean(torch.arange(self._window.num_rows))

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "saved_probs": self._saved_probs}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._saved_probs = state_dict["saved_probs"]

    def _next_delta(self, changed: int) -> float:
        return 1 / (1 / self.delta + self._bound_step)

    def _retroactive_loss(self, logits: Tensor, batch: Batch) -> Tensor:
        assert self._saved_probs is not None
        return -self._retroactive_weight * (self._saved_probs[batch.indices] * logits.log_softmax(1)).sum(1)
