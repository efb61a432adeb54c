"""Each row's label as probabilities, so that a doubtful row teaches less than a sure one."""

from typing import NamedTuple

import torch
from torch import Tensor


class SoftLabels(NamedTuple):
    """Training targets: the `probs` of a few `classes`, both (rows, candidates), and the hard `labels`."""

    labels: Tensor
    classes: Tensor
    probs: Tensor

    def to(self, device: torch.device) -> "SoftLabels":
        return SoftLabels(*(part.to(device) for part in self))

    def dense(self, rows: Tensor, num_classes: int) -> Tensor:
        """(rows, classes) the probabilities of all classes."""
        return self.probs.new_zeros(len(rows), num_classes).scatter_add_(
            1, self.classes[rows], self.probs[rows]
        )
