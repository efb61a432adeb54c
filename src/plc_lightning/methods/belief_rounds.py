"""Correction by the cleaner's model of the labels, whose beliefs the network's predictions refine."""

from dataclasses import replace

import torch
from lightning import Trainer

from plc_lightning.correction.beliefs import Beliefs
from plc_lightning.correction.labels import LabelBuffer
from plc_lightning.correction.model.estimate import estimate_labels
from plc_lightning.errors import require
from plc_lightning.training.correction import LabelCorrection, planned_epochs
from plc_lightning.training.embedding import embed_rows
from plc_lightning.training.exchange import from_rank_zero

#: The model of the labels holds all rows' features on one rank.
MAX_MODELLED_ROWS = 2_000_000
#: The power of the network's probabilities in the last round. It has trained on the labels that it judges.
LAST_NETWORK_WEIGHT = 0.5
#: Without checks or votes the model is too sure of the labels. Softening passes on what the features say.
UNCHECKED_TEMPERATURE = 3.0


class BeliefRounds:
    """The rounds of one run. They leave out PLC's safeguards, which trust the given labels over any check.

    The beliefs are the cleaner's own where the evidence has those. Otherwise they are estimated: as training
    begins if the rows have features, and else from the network's own in the first round.
    """

    def __init__(self, labels: LabelBuffer) -> None:
        self._labels, evidence = labels, labels.evidence
        self.beliefs = None if evidence.beliefs is None else Beliefs.of(evidence.candidates, evidence.beliefs)
        require(
            self.beliefs is not None or len(labels) <= MAX_MODELLED_ROWS,
            f"The model of the labels takes up to {MAX_MODELLED_ROWS:,} rows. Set label_model to false.",
        )

    def begin(self, callback: LabelCorrection, trainer: Trainer) -> None:
        """Have the first step train on soft labels, where the beliefs need no trained network."""
        labels = self._labels
        if self.beliefs is None and labels.evidence.blocks:
            self.beliefs = self._estimate(callback, trainer)
        if self.beliefs is not None and labels.soft is None:
            labels.soft = self.beliefs.soft_labels(labels.current, labels, self._temperature)

    def run_round(self, callback: LabelCorrection, trainer: Trainer) -> int:
        """Set the labels and the soft labels, and return how many labels changed."""
        labels, epoch, first = self._labels, trainer.current_epoch, callback.warmup_epochs
        if self.beliefs is None:
            self.beliefs = self._estimate(callback, trainer)
        progress = (epoch - first) / max(1, planned_epochs(trainer) - 1 - first)
        # A user's own model may see more than the network, and the beliefs have weighed it already.
        weight = LAST_NETWORK_WEIGHT * progress * (labels.evidence.probs is None)
        beliefs = self.beliefs.with_predictions(callback.window.chunks(), weight)
        hard = beliefs.decided(labels.given)
        if labels.evidence.beliefs is not None:
            # The cleaner's decision stands, with its reasons to leave a row alone, until the beliefs move.
            hard = torch.where(
                beliefs.likeliest == self.beliefs.likeliest, labels.after_epoch(first - 1), hard
            )
        labels.soft = beliefs.soft_labels(hard, labels, self._temperature)
        labels.quality = beliefs.probability(labels.given)
        return labels.update(labels.soft.labels, epoch, beliefs.probability(labels.soft.labels))

    @property
    def _temperature(self) -> float:
        return 1 if self._labels.evidence.has_checks_or_votes else UNCHECKED_TEMPERATURE

    def _estimate(self, callback: LabelCorrection, trainer: Trainer) -> Beliefs:
        labels = self._labels
        evidence = replace(labels.evidence, num_classes=labels.num_classes, given=labels.given.numpy())
        if not evidence.blocks:
            points = embed_rows(trainer.lightning_module, callback.predict, len(labels), first_layer=True)
            evidence = replace(evidence, embeddings=(points.numpy(),))

        def estimate() -> Beliefs:
            found = estimate_labels(evidence)
            return Beliefs.of(found.candidates, found.probs)

        return from_rank_zero(estimate)
