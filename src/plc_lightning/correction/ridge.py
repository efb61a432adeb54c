"""Ridge regression, whose leave-one-out predictions have a closed form: no row is judged by its own label."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

#: Maps row numbers to (rows, classes) scores. Never asked for all rows at once: they may not fit in memory.
Scorer = Callable[[Tensor], Tensor]

CHUNK_ROWS, TUNING_ROWS = 8192, 3000
LANDMARKS = 768
MAX_MEAN_LEVERAGE = 0.7
#: As shares of the features' whole variance.
PENALTIES = torch.logspace(-5, 0, 12)


class Ridge:
    """Ridge regression on the first `labelled` rows, which are in random order.

    `features` is centred in place.
    """

    def __init__(self, features: Tensor, labelled: int) -> None:
        features -= features[:labelled].mean(0)
        self._features, self.labelled = features, labelled
        gram = sum((part.T @ part).double() for part in features[:labelled].split(CHUNK_ROWS))
        variances, axes = torch.linalg.eigh(gram)
        self._axes, variances = axes.float(), variances.float().clamp(min=0)
        penalties = variances.sum().clamp(min=1e-12) * PENALTIES
        gains = 1 / (variances + penalties[:, None])
        # Close to interpolation, rounding lets a row's own label leak into its score.
        self._gains = gains[gains @ variances <= MAX_MEAN_LEVERAGE * labelled]
        self._tuning = features[: min(labelled, TUNING_ROWS)] @ self._axes
        #: (rows, penalties): how much of a row's fitted value is its own label. 0 for an unlabelled row.
        self._leverage = torch.cat(
            [(part @ self._axes).square_() @ self._gains.T for part in features.split(CHUNK_ROWS)]
        )
        self._leverage.clamp_(max=0.99999)[labelled:] = 0

    def fit(self, labels: Tensor, num_classes: int) -> Scorer:
        """Regress one-hot labels, which are never all held at once."""
        features, padded = self._features, F.pad(labels, (0, len(self._features) - len(labels)))
        sums = torch.zeros(num_classes, features.shape[1]).index_add_(0, labels, features[: len(labels)])
        prior = labels.bincount(minlength=num_classes) / len(labels)
        return self._fit(sums, prior, lambda rows: F.one_hot(padded[rows], num_classes))

    def regress(self, targets: Tensor) -> Scorer:
        """Regress (rows, outputs) `targets`, of which only the labelled rows' count, or need be there."""
        own = targets[: self.labelled]
        return self._fit(
            own.T @ self._features[: self.labelled],
            own.mean(0),
            lambda rows: own[rows.clamp(max=len(own) - 1)],
        )

    def _fit(self, sums: Tensor, prior: Tensor, targets: Scorer) -> Scorer:
        """Fit with the penalty that predicts left-out targets best."""
        features, moments = self._features, (sums @ self._axes).T

        def left_out(fitted: Tensor, rows: Tensor, penalty: int) -> Tensor:
            leverage = self._leverage[rows, penalty, None]
            # The prior keeps the row. Without it, useless features would point away from each row's label.
            return (fitted + prior - leverage * targets(rows)) / (1 - leverage)

        def error(penalty: int) -> float:
            rows = torch.arange(len(self._tuning))
            scores = left_out(self._tuning @ (moments * self._gains[penalty, :, None]), rows, penalty)
            return float((scores - targets(rows)).square().sum())

        best = min(range(len(self._gains)), key=error)
        weights = self._axes @ (moments * self._gains[best, :, None])
        return lambda rows: left_out(features[rows] @ weights, rows, best)

    def explained(self, labels: Tensor, num_classes: int) -> float:
        """The share of the labels' variance that left-out scores explain."""
        rows = torch.arange(len(self._tuning))
        targets = F.one_hot(labels[rows], num_classes).float()
        errors = self.fit(labels, num_classes)(rows) - targets
        return float(1 - errors.square().sum() / (targets - targets.mean(0)).square().sum().clamp(min=1e-9))


def kernel_features(points: Tensor) -> Tensor:
    """Nyström features of a Gaussian kernel, whose deviation is half the typical distance."""
    landmarks = points[:LANDMARKS]
    distances = torch.cdist(landmarks, landmarks).square()
    rate = 2 / distances.mean().clamp(min=1e-12)
    variances, axes = torch.linalg.eigh(torch.exp(-rate * distances))
    kept = variances > variances[-1] * 1e-6
    whitening = axes[:, kept] / variances[kept].sqrt()
    features = torch.empty(len(points), whitening.shape[1])
    for part, out in zip(points.split(CHUNK_ROWS), features.split(CHUNK_ROWS), strict=True):
        torch.mm(torch.cdist(part, landmarks).square_().mul_(-rate).exp_(), whitening, out=out)
    return features


def summed(scorers: list[Scorer]) -> Scorer:
    return lambda rows: torch.stack([each(rows) for each in scorers]).sum(0)
