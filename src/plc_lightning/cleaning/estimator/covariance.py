"""Which rows are likely to be wrong in the same way, and so which rows are worth checking."""

from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.cleaning.estimator.rows import Rows
from plc_lightning.cleaning.estimator.terms import Terms
from plc_lightning.correction import space
from plc_lightning.correction.neighbours import neighbour_mean, principal_axes
from plc_lightning.correction.ridge import Ridge

CLUSTER_WIDTH, CLUSTER_HOPS, CLUSTER_SHARPNESS = 48, 4, 0.6
#: The variance that all rows share, and that is shared by rows alike in label, cluster, features and scores.
SHARED, BY_LABEL, BY_CLUSTER, BY_FEATURES, BY_SCORES = 0.3, 0.3, 2.0, 1.0, 0.7
RIDGE_ROWS = 20_000
OFFERED_ROWS, CONSIDERED_ROWS = 200, 1500


class Covariance:
    """The covariance of a Gaussian process over the rows. `points` are those of the distinct rows."""

    def __init__(self, points: Tensor | None, neighbours: Tensor, terms: Terms, rows: Rows, classes: int):
        self._points, self._neighbours, self.labels = points, neighbours, rows.labels
        self.original, self.num_classes = rows.original, classes
        scores = terms.scores.get("linear", terms.scores.get("probs"))
        # With candidates, a column does not stand for one class.
        is_whole = scores is not None and scores.shape[1] == classes
        self._scores = (
            _unit_variance(scores / (scores.std(0) + 1e-9)) if scores is not None and is_whole else None
        )
        if points is not None:
            self._smooth = space.smoothed(points, neighbours)
            self._points, self._clusters = _unit_variance(points), _unit_variance(self._drawn_together())

    def between(self, rows: Tensor, others: Tensor) -> Tensor:
        """(rows, others)"""
        covariance = SHARED + BY_LABEL * (self.labels[rows, None] == self.labels[others])
        if self._scores is not None:
            covariance += BY_SCORES * self._scores[rows] @ self._scores[others].T
        if self._points is not None:
            rows, others = self.original[rows], self.original[others]
            covariance += BY_FEATURES * self._points[rows] @ self._points[others].T
            distances = torch.cdist(self._clusters[rows], self._clusters[others])
            covariance += BY_CLUSTER * torch.exp(-CLUSTER_SHARPNESS * distances.square())
        return covariance

    @cached_property
    def ridge(self) -> Ridge | None:
        return None if self._points is None else Ridge(self._smooth, min(len(self._smooth), RIDGE_ROWS))

    def most_informative(self, is_checked: Tensor) -> Tensor:
        """Unchecked rows, each the one whose check would take away most of the variance that is left.

        These rows stand for many others, doubtful or not: a consistent mistake looks like the truth.
        """
        known = is_checked.nonzero()[:OFFERED_ROWS, 0]
        open_rows = (~is_checked).nonzero()[:CONSIDERED_ROWS, 0]
        rows = torch.cat([known, open_rows])
        covariance = self.between(rows, rows)
        picked = torch.zeros(0, dtype=torch.long)
        for step in range(len(known) + min(OFFERED_ROWS, len(open_rows))):
            gains = covariance.norm(dim=1).square() / (covariance.diagonal() + 1)
            best = step if step < len(known) else int(gains.index_fill(0, picked, -1).argmax())
            column = covariance[best].clone()
            covariance.addr_(column, column, alpha=-1 / (1 + float(column[best])))
            picked = torch.cat([picked, torch.tensor([best])])
        return rows[picked[len(known) :]]

    def _drawn_together(self) -> Tensor:
        """Averaging over neighbours again and again draws each cluster together, so a few checks cover it."""
        is_wide = self._smooth.shape[1] > CLUSTER_WIDTH
        points = self._smooth @ principal_axes(self._smooth, CLUSTER_WIDTH) if is_wide else self._smooth
        for _ in range(CLUSTER_HOPS):
            points = neighbour_mean(points, self._neighbours[:, : space.NEAR])
        return F.normalize(points) if is_wide else points


def _unit_variance(points: Tensor) -> Tensor:
    points = points - points.mean(0)
    return points.div_(points.norm() / len(points) ** 0.5 + 1e-12)
