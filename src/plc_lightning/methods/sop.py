"""SOP: sparse over-parameterisation (Liu, Zhu, Qu and You, ICML 2022)."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from plc_lightning.errors import require

MAX_VALUES = 2**28
_START, _LEAST_PROBABILITY = 1e-8, 1e-4


class SparseNoiseLoss(nn.Module):
    """Each row has parameters that explain a wrong label, so that the network need not.

    u² is added to the probability of the row's label, and v² taken from the other classes. Both start near 0,
    and grow quickly only where the network keeps disputing the label. The network and u learn from a
    cross-entropy; u and v from a squared error against the network's class.

    Example:
        >>> loss = SparseNoiseLoss(num_rows=1000, num_classes=10)
        >>> loss(torch.zeros(2, 10), torch.tensor([3, 7]), torch.tensor([0, 999])).shape
        torch.Size([2])
    """

    def __init__(self, num_rows: int, num_classes: int, lr_u: float = 10.0, lr_v: float = 10.0) -> None:
        super().__init__()
        require(min(lr_u, lr_v) > 0, "lr_u and lr_v must be above 0.")
        require(
            num_rows * num_classes <= MAX_VALUES,
            f"SOP takes up to {MAX_VALUES:,} rows × classes. Choose another method.",
        )
        self.u = nn.Parameter(_START * torch.randn(num_rows, 1))
        self.v = nn.Parameter(_START * torch.randn(num_rows, num_classes))
        self._rates = lr_u, lr_v

    def parameter_groups(self) -> list[dict[str, Any]]:
        plain = {"momentum": 0.0, "weight_decay": 0.0, "scheduled": False}
        return [
            {"params": [each], "lr": lr, **plain}
            for each, lr in zip((self.u, self.v), self._rates, strict=True)
        ]

    def forward(self, logits: Tensor, labels: Tensor, indices: Tensor) -> Tensor:
        label, predicted = (F.one_hot(each, logits.shape[1]).float() for each in (labels, logits.argmax(1)))
        added = (self.u[indices].square() * label).clamp(max=1)
        taken = (self.v[indices].square() * (1 - label)).clamp(max=1)
        noisy = (logits.float().softmax(1) + added - taken.detach()).clamp(min=_LEAST_PROBABILITY)
        entropy = F.nll_loss(F.normalize(noisy, p=1).log(), labels, reduction="none")
        return entropy + (predicted + added - taken - label).square().sum(1)
