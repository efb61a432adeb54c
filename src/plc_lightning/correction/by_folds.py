"""For rows that come in groups: score each fold from the labelled rows of the others.

The first `labelled` rows have labels, and `folds` (rows,) numbers the folds from 0.
"""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from plc_lightning.correction.neighbours import nearest_rows
from plc_lightning.correction.ridge import CHUNK_ROWS, PENALTIES, TUNING_ROWS, Ridge, Scorer


def fold_orders(folds: Tensor, labelled: int) -> Iterator[tuple[Tensor, Tensor]]:
    """For each fold: the labelled rows of the others, and its own rows."""
    for fold in folds.unique():
        yield (folds[:labelled] != fold).nonzero()[:, 0], (folds == fold).nonzero()[:, 0]


def nearest_in_other_folds(points: Tensor, count: int, labelled: int, folds: Tensor) -> Tensor:
    orders = list(fold_orders(folds, labelled))
    count = min(count, min(len(others) for others, _ in orders) - 1)
    found = torch.empty(len(points), count, dtype=torch.long)
    for others, own in orders:
        asking = len(others) + torch.arange(len(own))
        found[own] = others[nearest_rows(points[torch.cat([others, own])], count, len(others), asking)]
    return found


class RidgeByFolds:
    """As `Ridge`. The folds share the features and the penalty, and each has its own weights."""

    def __init__(self, features: Tensor, labelled: int, folds: Tensor) -> None:
        features -= features[:labelled].mean(0)
        self._features, self._folds, self._labelled = features, folds, labelled
        self._others = [others for others, _ in fold_orders(folds, labelled)]
        grams = (
            sum((features[part].T @ features[part]).double() for part in rows.split(CHUNK_ROWS))
            for rows in self._others
        )
        self._bases = [torch.linalg.eigh(gram) for gram in grams]

    def fit(self, labels: Tensor, num_classes: int) -> Scorer:
        return self._fit(lambda rows: F.one_hot(labels[rows], num_classes).float())

    def regress(self, targets: Tensor) -> Scorer:
        return self._fit(targets.__getitem__)

    def _fit(self, targets: Scorer) -> Scorer:
        features, every = self._features, torch.arange(self._labelled)
        # Of all folds: without its own, useless features would point away from each group's label.
        prior = sum(targets(part).sum(0) for part in every.split(CHUNK_ROWS)) / self._labelled
        moments = [
            axes.T
            @ sum((features[part].T @ (targets(part) - prior)).double() for part in rows.split(CHUNK_ROWS))
            for rows, (_, axes) in zip(self._others, self._bases, strict=True)
        ]

        def scorer(share: float) -> Scorer:
            weights = [
                (
                    axes
                    @ (moment / (variances.clamp(min=0) + share * variances.sum().clamp(min=1e-12))[:, None])
                ).float()
                for moment, (variances, axes) in zip(moments, self._bases, strict=True)
            ]

            def score(rows: Tensor) -> Tensor:
                scores = features.new_empty(len(rows), weights[0].shape[1])
                for fold, own in enumerate(weights):
                    chosen = self._folds[rows] == fold
                    scores[chosen] = features[rows[chosen]] @ own
                return scores + prior

            return score

        tuning = every[:TUNING_ROWS]
        candidates = map(scorer, PENALTIES.tolist())
        return min(candidates, key=lambda score: float((score(tuning) - targets(tuning)).square().sum()))


def left_out_ridge(features: Tensor, labelled: int, folds: Tensor | None) -> Ridge | RidgeByFolds:
    return Ridge(features, labelled) if folds is None else RidgeByFolds(features, labelled, folds)
