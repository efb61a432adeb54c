"""The early-learning regulariser (Liu, Niles-Weed, Razavian and Fernandez-Granda, NeurIPS 2020)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from plc_lightning.correction.window import PredictionWindow

KEPT_CLASSES = 10
_LEAST_DISAGREEMENT = 1e-4


@dataclass(frozen=True)
class SoftTargets:
    """Each row's likeliest classes and their mean probabilities. All zero for a row that was not scored."""

    classes: Tensor
    probs: Tensor

    @classmethod
    def from_window(cls, window: PredictionWindow, device: torch.device) -> "SoftTargets":
        shape = (window.num_rows, min(KEPT_CLASSES, window.num_classes))
        classes, probs = torch.zeros(shape, dtype=torch.int64), torch.zeros(shape)
        for rows, mean in window.chunks():
            probs[rows], classes[rows] = mean.topk(shape[1])
        return cls(classes.to(device), probs.to(device))

    def loss(self, logits: Tensor, rows: Tensor) -> Tensor:
        """log(1 − ⟨target, prediction⟩) of each row. Its pull is strong where the target is confident."""
        agreement = (logits.softmax(1).gather(1, self.classes[rows]) * self.probs[rows]).sum(1)
        return (1 - agreement).clamp(min=_LEAST_DISAGREEMENT).log()
