"""Which rows are likely to be wrong in the same way."""

import torch
from torch import Tensor

from plc_lightning.correction.model.geometry import Geometry, unit_variance
from plc_lightning.correction.model.rows import Rows
from plc_lightning.correction.model.terms import Terms


class Covariance:
    """The covariance of a Gaussian process over the rows: alike in label, scores, features and cluster."""

    def __init__(self, geometry: Geometry, terms: Terms, rows: Rows):
        self.geometry, self.labels, self.original = geometry, rows.labels, rows.original
        self.num_classes = len(rows.sizes)
        scores = terms.scores.get("linear", terms.scores.get("probs"))
        # With candidates, a column does not stand for one class.
        is_whole = scores is not None and scores.shape[1] == self.num_classes
        self._scores = (
            unit_variance(scores / (scores.std(0) + 1e-9)) if scores is not None and is_whole else None
        )

    def between(self, rows: Tensor, others: Tensor) -> Tensor:
        """(rows, others) the covariance of each pair."""
        covariance = (1 + (self.labels[rows, None] == self.labels[others])) / 2
        if self._scores is not None:
            covariance += self._scores[rows] @ self._scores[others].T
        if self.geometry.exists:
            points, other_points = (self.geometry.points[self.original[each]] for each in (rows, others))
            covariance += points @ other_points.T + 2 * (-self.apart(rows, others) / 2).exp()
        return covariance

    def apart(self, rows: Tensor, others: Tensor) -> Tensor:
        """(rows, others) squared distances, with each cluster drawn together. All 0 without features."""
        if not self.geometry.exists:
            return torch.zeros(len(rows), len(others))
        clusters = self.geometry.clusters
        return torch.cdist(clusters[self.original[rows]], clusters[self.original[others]]).square_()
