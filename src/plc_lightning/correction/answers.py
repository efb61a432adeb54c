"""What a network's logits say of rows that have one class each, or any number of tags.

Labels are (rows,) class numbers, or for tags (rows, tags) bool.
"""

from typing import NamedTuple

import torch.nn.functional as F
from torch import Tensor


class Answers(NamedTuple):
    """The predicted labels, and (rows,) the probability of each; of tags, that of the least certain one.

    >>> import torch
    >>> Answers.of(torch.tensor([[0.75, 0.125]]), are_tags=True)
    Answers(labels=tensor([[ True, False]]), confidence=tensor([0.7500]))
    """

    labels: Tensor
    confidence: Tensor

    @classmethod
    def of(cls, probs: Tensor, are_tags: bool) -> "Answers":
        if are_tags:
            return cls(probs > 0.5, probs.maximum(1 - probs).amin(1))
        confidence, labels = probs.max(1)
        return cls(labels, confidence)

    def take(self, rows: Tensor) -> "Answers":
        return Answers(self.labels[rows], self.confidence[rows])


def as_probabilities(logits: Tensor, are_tags: bool) -> Tensor:
    return logits.float().sigmoid() if are_tags else logits.float().softmax(1)


def are_right(predicted: Tensor, labels: Tensor) -> Tensor:
    """(rows,) bool. A row of tags is right if all of them are."""
    return (predicted == labels).all(1) if labels.ndim == 2 else predicted == labels


def surprise(logits: Tensor, labels: Tensor) -> Tensor:
    """(rows,) minus the logarithm of the labels' probability."""
    if labels.ndim == 2:
        return F.binary_cross_entropy_with_logits(logits.float(), labels.float(), reduction="none").sum(1)
    return F.cross_entropy(logits.float(), labels, reduction="none")
