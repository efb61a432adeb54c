"""Is a disputed label wrong, or do two classes overlap? It is judged for each pair, from their own rows.

Deep in a class the scores seldom err, so the labels that they dispute there show the noise. Few rows on the
borders show a gap. Given a gap, PLC's assumption holds: the disputes near the border are noise too.
"""

from functools import cache

import torch
from torch import Tensor

from plc_lightning.correction.model.evidence import MIN_CLASS_ROWS
from plc_lightning.correction.model.rows import Rows
from plc_lightning.correction.model.settings import Settings
from plc_lightning.correction.model.terms import DEEP_QUANTILE, MAX_CANDIDATES, deep_margin, margins


class Pairs:
    """Figures for each pair of a predicted class and a label, from (rows, candidates) `scores` for `classes`.

    Each row counts by its `worth`, (rows,).
    """

    def __init__(
        self, scores: Tensor, classes: Tensor, rows: Rows, worth: Tensor, settings: Settings
    ) -> None:
        self._settings, self._size = settings, len(rows.sizes)
        (voted, _, labels), weights = rows.votes[rows.teaches].unbind(1), rows.vote_weights[rows.teaches]
        scores, classes, weights = scores[voted], classes[voted], weights * worth[voted]
        learnt = max(2, int((rows.sizes >= MIN_CLASS_ROWS).sum()))
        best, lead = classes.gather(1, scores.argmax(1, keepdim=True))[:, 0], margins(scores)
        is_deep = lead >= _class_quantile(lead, best, 0.5)
        width = settings.border_width * (_class_quantile(lead, best, DEEP_QUANTILE) + 1e-6)

        def of_classes(values: Tensor | int) -> Tensor:
            return best.bincount(weights * values, self._size).float()

        self._rows, self._right = of_classes(1), of_classes(best == labels)
        self._labelled = labels.bincount(weights, self._size)
        # Only the pairs that occur are kept, so the cost does not grow with the square of the classes.
        self._keys, pair = (best[:, None] * self._size + classes).unique(return_inverse=True)
        is_label, on_border = (
            classes == labels[:, None],
            (scores - scores.amax(1, keepdim=True)) / width[:, None],
        )
        self._deep, disputed, bordering = (
            pair.flatten().bincount((each * weights[:, None]).flatten(), len(self._keys)).float()
            for each in (is_label & is_deep[:, None], is_label, on_border.exp_())
        )
        self._excess = ((disputed + 1) / (bordering + 1)).log().clamp(min=0)

        cloud = _border_of_a_cloud(min(learnt, MAX_CANDIDATES), settings.border_width)
        own = [self._rows, of_classes((-lead / width).exp() / cloud), of_classes(is_deep & (best != labels))]
        count, border, deep_disputes = self._with_borrowed(torch.stack(own, 1)).unbind(1)
        #: 1 if no row lies on a border; 0 if as many do as in one Gaussian cloud.
        self._gap = 1 - border / count.clamp(min=1) - settings.gap_doubt / (count + 0.01).sqrt()
        self._rate = deep_disputes / (count / 2 + 1)

    def steepness(self, true: Tensor, label: Tensor) -> Tensor:
        """The factor by which to take the lead of that class over that label."""
        # Where deep rows have the other label as often as their own, the scores do not tell the two apart.
        other, own = (self._of_pairs(self._deep, true, each) for each in (label, true))
        mixed = (other + (other + own).sqrt()) / (own + 1)
        return self._settings.caution * (1 - mixed.square()).clamp(min=0.01)

    def deep_rate(self, true: Tensor, label: Tensor) -> Tensor:
        """The share of the deeper half of that class that has that label, less what chance may add."""
        count = self._of_pairs(self._deep, true, label)
        # A class that is seldom predicted has few rows to show its rate, but its labels show its size.
        rows = self._rows.maximum(self._labelled)[true]
        return (count - count.sqrt()).clamp(min=0) / (rows / 2 + 1)

    def discount(self, true: Tensor, label: Tensor) -> Tensor:
        """A factor from 1 up by which that label counts less against that class than its error rate says."""
        settings = self._settings
        gap = self._gap[true].minimum(self._gap[label])
        gap += settings.excess_weight * self._of_pairs(self._excess, true, label)
        apart = ((gap - settings.half_gap) / settings.gap_width).sigmoid()
        return 1 + settings.discount * apart * self._rate[true]

    def sureness(self, true: Tensor, label: Tensor) -> Tensor:
        """A factor on the log-odds, which decides nothing. It calibrates the confidence."""
        doubt = 1 + self._settings.rate_doubt * self._rate[true]
        return (self.discount(true, label) / doubt).sqrt()

    def _of_pairs(self, values: Tensor, first: Tensor, second: Tensor) -> Tensor:
        keys = first * self._size + second
        places = torch.searchsorted(self._keys, keys).clamp(max=len(self._keys) - 1)
        return values[places] * (self._keys[places] == keys)

    def recognised(self) -> Tensor:
        """(classes,): whether a class's rows have its label more often than by chance, by three errors."""
        predicted, labelled = (each / self._rows.sum() for each in (self._rows, self._labelled))
        expected = self._rows * labelled
        return self._right > expected + 3 * (expected * (1 - labelled) * (1 - predicted)).clamp(min=0).sqrt()

    def _with_borrowed(self, sums: Tensor) -> Tensor:
        """The `sums`, (classes, figures) with the rows first, plus a share of like-sized classes'."""
        sizes, place = self._rows.round().unique(return_inverse=True)
        logs = (sizes + 0.01).log()
        by_size = torch.zeros(len(sizes), sums.shape[1]).index_add_(0, place, sums)
        others = (((-(logs[:, None] - logs).square()).exp() @ by_size)[place] - sums).clamp(min=0)
        return sums + others * self._settings.borrowed_rows / (others[:, :1] + self._settings.borrowed_rows)


def _class_quantile(values: Tensor, classes: Tensor, quantile: float) -> Tensor:
    """For each row, the quantile of the `values` in its class."""
    order = values.argsort()
    ranked, sizes = values[order[classes[order].argsort(stable=True)]], classes.bincount()
    return ranked[(sizes.cumsum(0) - sizes + (quantile * (sizes - 1)).round().long())[classes]]


@cache
def _border_of_a_cloud(classes: int, width: float) -> float:
    cloud = torch.randn(20_000, classes, generator=torch.Generator().manual_seed(0))
    return float((-margins(cloud) / deep_margin(cloud) / width).exp().mean())
