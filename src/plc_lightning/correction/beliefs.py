"""What the model of labels, votes and checks believes of each training row, and the labels that follow."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from plc_lightning.correction.labels import LabelBuffer
from plc_lightning.correction.model.estimate import estimate_labels
from plc_lightning.correction.model.evidence import DEFAULT_MIN_CONFIDENCE, Evidence
from plc_lightning.correction.soft_labels import SoftLabels

_LEAST_PROBABILITY = 1e-12


class Beliefs(NamedTuple):
    """`log_probs` of a few `classes`, both (rows, candidates)."""

    classes: Tensor
    log_probs: Tensor

    @classmethod
    def estimate(cls, labels: LabelBuffer, points: Tensor, are_inputs: bool) -> "Beliefs":
        """From `points`, (rows, width): the network's inputs, or else a hidden layer."""
        known, columns = labels.evidence, None
        blocks = [points]
        if are_inputs and (widths := known.embedding_widths) is not None and sum(widths) <= points.shape[1]:
            *blocks, columns = points.split([*widths, points.shape[1] - sum(widths)], dim=1)
        checked, votes, name_scores = (
            None if each is None else each.numpy() for each in (known.checked, known.votes, known.name_scores)
        )
        evidence = Evidence(
            labels.num_classes,
            labels.given.numpy(),
            checked,
            tuple(block.numpy() for block in blocks),
            columns.numpy() if columns is not None and columns.shape[1] else None,
            name_scores=name_scores,
            votes=votes,
        )
        found = estimate_labels(evidence)
        return cls(
            torch.tensor(found.candidates), torch.tensor(found.probs).clamp(min=_LEAST_PROBABILITY).log()
        )

    def with_predictions(self, chunks: Iterable[tuple[Tensor, Tensor]], weight: float) -> "Beliefs":
        """Times the network's probabilities, to the power `weight`. A chunk is rows and (rows, classes)."""
        log_probs = self.log_probs.clone()
        for rows, probs in chunks:
            log_probs[rows] += (
                weight * probs.gather(1, self.classes[rows]).clamp(min=_LEAST_PROBABILITY).log()
            )
        return Beliefs(self.classes, log_probs.log_softmax(1))

    def soft_labels(self, labels: LabelBuffer, temperature: float) -> SoftLabels:
        """The hard labels follow the cleaner's rule. A row that may not change is sure of its own."""
        confidence, best = self.log_probs.max(1, keepdim=True)
        hard = torch.where(
            confidence.exp() >= DEFAULT_MIN_CONFIDENCE, self.classes.gather(1, best), labels.given[:, None]
        )
        hard, locked = torch.where(labels.locked, labels.current, hard[:, 0]), labels.locked[:, None]
        probs = (self.log_probs / temperature).softmax(1).masked_fill(locked, 1 / self.classes.shape[1])
        return SoftLabels(hard, torch.where(locked, hard[:, None], self.classes), probs)
