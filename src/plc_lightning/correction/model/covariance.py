"""Which rows are likely to be wrong in the same way."""

from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.correction import space
from plc_lightning.correction.model.rows import Rows
from plc_lightning.correction.model.settings import Settings
from plc_lightning.correction.model.terms import Terms
from plc_lightning.correction.neighbours import neighbour_mean, principal_axes
from plc_lightning.correction.ridge import Ridge

CLUSTER_WIDTH = 48
RIDGE_ROWS = 20_000


class Covariance:
    """The covariance of a Gaussian process over the rows. `points` are those of the distinct rows."""

    def __init__(
        self, points: Tensor | None, neighbours: Tensor, terms: Terms, rows: Rows, settings: Settings
    ):
        self._settings, classes = settings, len(rows.sizes)
        self._points, self._neighbours, self.labels = points, neighbours, rows.labels
        self.original, self.num_classes = rows.original, classes
        self._learnt_from = rows.labelled if rows.held_out.any() else rows.distinct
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
        """(rows, others) the covariance of each pair."""
        settings = self._settings
        covariance = settings.shared + settings.by_label * (self.labels[rows, None] == self.labels[others])
        if self._scores is not None:
            covariance += settings.by_scores * self._scores[rows] @ self._scores[others].T
        if self._points is not None:
            points, other_points = (self._points[self.original[each]] for each in (rows, others))
            covariance += settings.by_features * points @ other_points.T
            covariance += settings.by_cluster * (-settings.cluster_sharpness * self.apart(rows, others)).exp()
        return covariance

    def apart(self, rows: Tensor, others: Tensor) -> Tensor:
        """(rows, others) squared distances, with each cluster drawn together. All 0 without features."""
        if self._points is None:
            return torch.zeros(len(rows), len(others))
        return torch.cdist(
            self._clusters[self.original[rows]], self._clusters[self.original[others]]
        ).square_()

    @cached_property
    def ridge(self) -> Ridge | None:
        return None if self._points is None else Ridge(self._smooth, min(self._learnt_from, RIDGE_ROWS))

    def _drawn_together(self) -> Tensor:
        is_wide = self._smooth.shape[1] > CLUSTER_WIDTH
        points = self._smooth @ principal_axes(self._smooth, CLUSTER_WIDTH) if is_wide else self._smooth
        for _ in range(self._settings.cluster_hops):
            points = neighbour_mean(points, self._neighbours[:, : space.NEAR])
        return F.normalize(points) if is_wide else points


def _unit_variance(points: Tensor) -> Tensor:
    points = points - points.mean(0)
    return points.div_(points.norm() / len(points) ** 0.5 + 1e-12)
