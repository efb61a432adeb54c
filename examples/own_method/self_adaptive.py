"""Self-adaptive training (Huang, Zhang and Zhang, NeurIPS 2020), as a method outside the package.

From this folder: PYTHONPATH=. plc-train --config-dir conf method=self_adaptive
"""

import torch.nn.functional as F
from torch import Tensor, nn

from plc_lightning import RowMemory


class SelfAdaptiveLoss(nn.Module):
    """Each row's target starts as its label, and after the warm-up drifts towards the predictions."""

    def __init__(self, num_rows: int, num_classes: int, warmup_epochs: int, momentum: float = 0.9) -> None:
        super().__init__()
        self.targets = RowMemory(num_rows, num_classes)
        self.warmup_epochs = warmup_epochs
        self.momentum = momentum

    def forward(self, logits: Tensor, labels: Tensor, indices: Tensor, epoch: int) -> Tensor:
        if epoch < self.warmup_epochs:
            targets = F.one_hot(labels, logits.shape[1]).float()
        else:
            targets = logits.detach().softmax(1).lerp(self.targets[indices], self.momentum)
        self.targets[indices] = targets
        confidence = targets.amax(1)
        return F.cross_entropy(logits, targets, reduction="none") * confidence / confidence.mean()
