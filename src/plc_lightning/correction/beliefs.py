"""What the model of labels, votes and checks believes of each training row, and the labels that follow."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from plc_lightning.correction.labels import LabelBuffer
from plc_lightning.correction.model.evidence import DEFAULT_MIN_CONFIDENCE
from plc_lightning.correction.soft_labels import SoftLabels

_LEAST_PROBABILITY = 1e-12


class Beliefs(NamedTuple):
    """Each row's posterior: the `log_probs` of a few `classes`, both (rows, candidates)."""

    classes: Tensor
    log_probs: Tensor

    @classmethod
    def of(cls, candidates: np.ndarray | None, probs: np.ndarray | None) -> "Beliefs":
        return cls(torch.tensor(candidates).long(), torch.tensor(probs).clamp(min=_LEAST_PROBABILITY).log())

    def probability(self, labels: Tensor) -> Tensor:
        """(rows,) the probability that each row's label in `labels` is right."""
        return (self.log_probs.exp() * (self.classes == labels[:, None])).sum(1)

    @property
    def likeliest(self) -> Tensor:
        return self.classes.gather(1, self.log_probs.argmax(1, keepdim=True))[:, 0]

    def with_predictions(self, chunks: Iterable[tuple[Tensor, Tensor]], weight: float) -> "Beliefs":
        """The beliefs times the network's (rows, probabilities) to the power `weight`."""
        log_probs = self.log_probs.clone()
        for rows, probs in chunks:
            log_probs[rows] += (
                weight * probs.gather(1, self.classes[rows]).clamp(min=_LEAST_PROBABILITY).log()
            )
        return Beliefs(self.classes, log_probs.log_softmax(1))

    def decided(self, given: Tensor) -> Tensor:
        """The labels by the cleaner's rule: a row takes its likeliest class if that is likely enough."""
        return torch.where(self.log_probs.amax(1).exp() >= DEFAULT_MIN_CONFIDENCE, self.likeliest, given)

    def soft_labels(self, hard: Tensor, labels: LabelBuffer, temperature: float) -> SoftLabels:
        """The beliefs as targets beside the `hard` labels. A row that may not change is sure of its own."""
        hard, locked = torch.where(labels.locked, labels.current, hard), labels.locked[:, None]
        probs = (self.log_probs / temperature).softmax(1).masked_fill(locked, 1 / self.classes.shape[1])
        return SoftLabels(hard, torch.where(locked, hard[:, None], self.classes), probs)
