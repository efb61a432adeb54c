"""Is a disputed label near a border wrong, or do the classes overlap there? Labels alone cannot say.

Two other things can. Where few rows lie on the borders, the classes hardly overlap. And whoever errs deep
in a class errs more on its borders. Given both, a label counts for less than the fit alone would say.
"""

from functools import cached_property

import torch
from torch import Tensor

from plc_lightning.cleaning.estimator.terms import DEEP_QUANTILE, deep_margin, margins

#: A row counts as on a border by exp(-margin / this).
BORDER_WIDTH = 0.2
#: The label's weight is divided by up to 1 + this · (the share of deep labels that are disputed).
DISCOUNT = 25
NO_GAP, CLEAR_GAP = 0.15, 0.45
#: The share of wrong labels, as a multiple of the share that is disputed among the deepest rows.
LEAST_RATE, MOST_RATE = 0.6, 3
#: Of the most, this much is allowed even where overlap could explain all, unless disputes are very many.
LEAST_NOISE = 0.15
#: Past this share, weak features are as likely a cause as wrong labels.
MAX_DEEP_DISPUTES = 0.4
ENOUGH_ROWS = 100
#: A class is recognised if the scores pick it for this share of its own rows, and for two at least.
RECOGNISED_SHARE = 0.02


class Disputes:
    """Where `scores`, (rows, candidates), disagree with the votes."""

    def __init__(self, scores: Tensor, classes: Tensor, votes: Tensor, num_classes: int) -> None:
        self._classes, self._rows, self._labels = classes, votes[:, 0], votes[:, 2]
        self._scores, self._num_classes = scores[self._rows], num_classes
        self._predicted, self._margins = self._predictions(scores), margins(self._scores)

    def agreement(self, scores: Tensor) -> Tensor:
        """How many votes these other scores predict."""
        return (self._predictions(scores) == self._labels).sum()

    def label_discount(self) -> float:
        apart = ((self.gap - NO_GAP) / (CLEAR_GAP - NO_GAP)).clamp(0, 1)
        return float(1 + DISCOUNT * apart * self._disputed_share(0.5)) if self._beats_chance else 1.0

    def rate_bounds(self) -> tuple[float, float]:
        """The least and the most wrong labels that the deepest rows bear out, as shares."""
        # A small table has too few deep rows to show its errors. Where its classes are clear, more will do.
        enough = max(0.3, 1 - ENOUGH_ROWS / len(self._labels)) if self.gap >= CLEAR_GAP else 1
        disputed = float(self._disputed_share(min(DEEP_QUANTILE, enough)))
        # Without a gap between the classes, their overlap may explain every dispute that runs both ways.
        noise = min(1, max(float(self.gap) / NO_GAP, 3 * self._one_sidedness() - 0.5))
        least = LEAST_RATE * disputed * noise * (disputed < MAX_DEEP_DISPUTES)
        allowed = max(noise, LEAST_NOISE if disputed < MAX_DEEP_DISPUTES / 2 else 0)
        return least, MOST_RATE * self.label_discount() * disputed * allowed

    def _one_sidedness(self) -> float:
        """1 if the deeper disputes between any two classes all run one way; 0 if they balance.

        It is Bowker's statistic of symmetry, less what chance gives it, for each dispute.
        """
        deep = (self._predicted != self._labels) & (self._margins >= self._margins.median())
        label, predicted = self._labels[deep], self._predicted[deep]
        pair = (label.minimum(predicted) * self._num_classes + label.maximum(predicted)).unique(
            return_inverse=True
        )[1]
        lead = pair.bincount((label - predicted).sign().float())
        return float((lead.square() / pair.bincount() - 1).sum() / max(1, len(pair)))

    @cached_property
    def gap(self) -> Tensor:
        """1 if no row lies on a border; 0 if as many do as in one Gaussian cloud."""
        near = self._predicted.bincount(_on_border(self._scores), self._num_classes)
        # A class that is never predicted counts as all border.
        shares = (near + 0.1) / (self._predicted.bincount(minlength=self._num_classes) + 0.1)
        cloud = torch.randn(20_000, self._scores.shape[1], generator=torch.Generator().manual_seed(0))
        return (1 - shares[self._labels].mean() / _on_border(cloud).mean()).clamp(min=0)

    def recognised(self) -> Tensor:
        """(classes,). If the features never find a class, that does not make all of its labels wrong."""
        found = self._labels[self._labels == self._predicted].bincount(minlength=self._num_classes)
        needed = (RECOGNISED_SHARE * self._labels.bincount(minlength=self._num_classes)).clamp(min=2)
        return (found >= needed) & self._beats_chance

    def told_apart(self) -> Tensor:
        """(classes, classes): whether the scores tell two classes apart, by two standard errors."""
        size = self._num_classes
        counts = (self._labels * size + self._predicted).bincount(minlength=size**2).view(size, size).double()
        right = counts.diagonal()
        labelled, predicted = right[:, None] + counts, right[:, None] + counts.T
        spread = labelled * labelled.T * predicted * predicted.T / (labelled + labelled.T).clamp(min=1)
        return right.outer(right) - counts * counts.T > 2 * spread.sqrt()

    @cached_property
    def _beats_chance(self) -> bool:
        """Whether the scores predict more labels than they would if shuffled, by three standard errors."""
        count, classes = len(self._labels), self._num_classes
        predicted = self._predicted.bincount(minlength=classes) / count
        given = self._labels.bincount(minlength=classes) / count
        chance = predicted @ given
        # The variance of Cohen's kappa between independent raters, which holds for a rare class too.
        variance = (chance + chance**2 - (predicted * given) @ (predicted + given)) / count
        agreement = (self._predicted == self._labels).float().mean()
        return bool(agreement > chance + 3 * variance.clamp(min=0).sqrt())

    def _predictions(self, scores: Tensor) -> Tensor:
        return self._classes.gather(1, scores.argmax(1, keepdim=True))[self._rows, 0]

    def _disputed_share(self, quantile: float) -> Tensor:
        """Among the rows past a quantile of the margins. Two standard errors are taken off, for chance."""
        disputed = (self._predicted != self._labels)[self._margins >= self._margins.quantile(quantile)]
        count = disputed.sum()
        return (count - 2 * (count * (1 - count / len(disputed))).sqrt()).clamp(min=0) / len(disputed)


def _on_border(scores: Tensor) -> Tensor:
    return torch.exp(-margins(scores) / deep_margin(scores) / BORDER_WIDTH)
