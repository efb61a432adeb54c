"""Early-learning regularisation (Liu, Niles-Weed, Razavian and Fernandez-Granda, NeurIPS 2020)."""

import torch.nn.functional as F
from torch import Tensor, nn

from plc_lightning.errors import require
from plc_lightning.training.row_memory import RowMemory

#: Probabilities stay this far from 0 and 1, so that the logarithm stays finite.
_MARGIN = 1e-4


class EarlyLearningLoss(nn.Module):
    """Cross-entropy + weight · log(1 − ⟨target, prediction⟩).

    A network learns the right labels before it memorises the wrong ones. A row's target is a running mean of
    the network's own predictions for it, so the second term holds the network to what it learned first.

    Args:
        weight: The paper's λ.
        momentum: The paper's β: the share of its old value that a target keeps at each visit.

    Example:
        >>> import torch
        >>> loss = EarlyLearningLoss(num_rows=1000, num_classes=10)
        >>> logits, labels, indices = torch.zeros(2, 10), torch.tensor([3, 7]), torch.tensor([0, 999])
        >>> loss(logits, labels, indices).shape
        torch.Size([2])
    """

    def __init__(self, num_rows: int, num_classes: int, weight: float = 3.0, momentum: float = 0.7) -> None:
        super().__init__()
        require(weight >= 0, f"weight must be 0 or more, not {weight}.")
        require(0 <= momentum < 1, f"momentum must be at least 0 and under 1, not {momentum}.")
        self.targets = RowMemory(num_rows, num_classes)
        self._weight = weight
        self._momentum = momentum

    def forward(self, logits: Tensor, labels: Tensor, indices: Tensor) -> Tensor:
        probs = logits.float().softmax(1).clamp(_MARGIN, 1 - _MARGIN)
        targets = F.normalize(probs.detach(), p=1).lerp(self.targets[indices], self._momentum)
        self.targets[indices] = targets
        regulariser = (1 - (targets * probs).sum(1)).log()
        return F.cross_entropy(logits, labels, reduction="none") + self._weight * regulariser
