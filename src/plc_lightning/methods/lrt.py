"""Label correction by a likelihood ratio test (Zheng, Wu, Goswami, Goswami, Metaxas and Chen, ICML 2020)."""

from typing import Any, Literal

import torch
import torch.nn.functional as F
from lightning import Trainer
from torch import Tensor

from plc_lightning.errors import require
from plc_lightning.training.correction import LabelCorrection
from plc_lightning.training.protocols import ExtraLoss

#: The weight of the earlier label in the authors' code, their ρ.
LABEL_WEIGHT = 0.9


class LikelihoodRatioCorrection(LabelCorrection):
    """A correction that relabels where f[h] / f[y] passes a bound, which grows by `bound_step` a round.

    From epoch `retroactive_epoch` on, the loss gains a retroactive term, times `retroactive_weight`: the
    cross-entropy against a target saved at that epoch. Logs the bound's inverse as `delta`.

    Example:
        >>> trainer = Trainer(max_epochs=180, callbacks=[LikelihoodRatioCorrection()])

    Args:
        retroactive_target: "predictions": the window's mean. "label": the label of
            that time, with a weight of 0.9, as in the authors' code.
        retroactive_refresh: Save the target once more, this many epochs later. Their code has 40.
    """

    def __init__(
        self,
        warmup_epochs: int = 30,
        window: int = 10,
        bound: float = 1.2,
        bound_step: float = 0.02,
        retroactive_epoch: int = 25,
        retroactive_weight: float = 1.0,
        *,
        retroactive_target: Literal["predictions", "label"] = "predictions",
        retroactive_refresh: int | None = None,
        predictions: Literal["train", "separate"] = "train",
        logits_from: str | None = None,
        safe: bool = True,
    ) -> None:
        require(bound >= 1, f"bound must be 1 or more, not {bound}.")
        require(
            min(bound_step, retroactive_weight) >= 0, "bound_step and retroactive_weight must be 0 or more."
        )
        require(retroactive_epoch >= 1, f"retroactive_epoch must be 1 or more, not {retroactive_epoch}.")
        require(
            retroactive_target in ("predictions", "label"),
            f"retroactive_target must be predictions or label, not {retroactive_target!r}.",
        )
        require(
            retroactive_refresh is None or retroactive_refresh >= 1,
            f"retroactive_refresh must be 1 or more, or null, not {retroactive_refresh}.",
        )
        super().__init__(
            warmup_epochs,
            1 / bound,
            window=window,
            predictions=predictions,
            logits_from=logits_from,
            safe=safe,
        )
        self.adds_loss = retroactive_weight > 0
        self._bound_step = bound_step
        self._saving_epochs = {retroactive_epoch - 1, retroactive_epoch + (retroactive_refresh or 0) - 1}
        self._retroactive_weight = retroactive_weight
        self._saves_labels = retroactive_target == "label"
        #: Labels (rows,) or probabilities (rows, classes).
        self._target: Tensor | None = None

    def reset(self) -> None:
        super().reset()
        self._target = None

    def next_delta(self, changed: int) -> float:
        return 1 / (1 / self.delta + self._bound_step)

    def extra_loss(self, device: torch.device) -> ExtraLoss | None:
        if self._target is None or not self.adds_loss:
            return None
        target = self._target.to(device)
        weight = self._retroactive_weight * (LABEL_WEIGHT if target.ndim == 1 else 1)
        return lambda logits, batch: weight * F.cross_entropy(logits, target[batch.indices], reduction="none")

    def needs_predictions(self, epoch: int) -> bool:
        return epoch > min(self._saving_epochs) - self._window_length or super().needs_predictions(epoch)

    def end_epoch(self, trainer: Trainer) -> None:
        before_round = self.data.labels.current
        super().end_epoch(trainer)
        if trainer.current_epoch in self._saving_epochs:
            rows = torch.arange(len(before_round))
            self._target = before_round if self._saves_labels else self.window.mean(rows)

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "saved_probs": self._target}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        if self.is_fitting:
            self._target = state_dict["saved_probs"]
