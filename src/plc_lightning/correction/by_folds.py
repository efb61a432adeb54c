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
    count = min(count, max(1, min(len(others) for others, _ in orders) - 1))
    found = torch.empty(len(points), count, dtype=torch.long)
    for others, own in orders:
        # A search needs two rows to choose from.
        among = others.repeat(2) if len(others) == 1 else others
        asking = len(among) + torch.arange(len(own))
        found[own] = among[nearest_rows(points[torch.cat([among, own])], count, len(among), asking)]
    return found


class RidgeByFolds:
    """Ridge regression in which the folds share the features and the penalty, and each has its own weights.

    Each fold is centred on the other folds' means. Those of all rows would give its own labels' mean away.
    """

    def __init__(self, features: Tensor, labelled: int, folds: Tensor) -> None:
        features -= features[:labelled].mean(0)
        self._features, self._folds, self._labelled = features, folds, labelled
        self._others = [others for others, _ in fold_orders(folds, labelled)]
        self._centres = [_mean(features.__getitem__, rows) for rows in self._others]
        centred = (
            (features[part] - centre for part in rows.split(CHUNK_ROWS))
            for rows, centre in zip(self._others, self._centres, strict=True)
        )
        self._bases = [
            torch.linalg.eigh(sum((part.T @ part).double() for part in parts)) for parts in centred
        ]

    def fit(self, labels: Tensor, num_classes: int) -> Scorer:
        return self._fit(lambda rows: F.one_hot(labels[rows], num_classes).float())

    def regress(self, targets: Tensor) -> Scorer:
        return self._fit(targets.__getitem__)

    def _fit(self, targets: Scorer) -> Scorer:
        features, priors = self._features, [_mean(targets, rows) for rows in self._others]
        moments = [
            axes.T
            @ sum((features[part].T @ (targets(part) - prior)).double() for part in rows.split(CHUNK_ROWS))
            for rows, prior, (_, axes) in zip(self._others, priors, self._bases, strict=True)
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
                    scores[chosen] = (features[rows[chosen]] - self._centres[fold]) @ own + priors[fold]
                return scores

            return score

        tuning = torch.arange(min(self._labelled, TUNING_ROWS))
        candidates = map(scorer, PENALTIES.tolist())
        return min(candidates, key=lambda score: float((score(tuning) - targets(tuning)).square().sum()))


def _mean(values: Scorer, rows: Tensor) -> Tensor:
    return torch.stack([values(part).sum(0) for part in rows.split(CHUNK_ROWS)]).sum(0) / len(rows)


def left_out_ridge(features: Tensor, labelled: int, folds: Tensor | None) -> Ridge | RidgeByFolds:
    return Ridge(features, labelled) if folds is None else RidgeByFolds(features, labelled, folds)


class RidgeOfSome:
    """Ridge regression on `some` of the rows, in random order. It scores each row without its own fold."""

    def __init__(self, features: Tensor, some: Tensor, folds: Tensor | None) -> None:
        is_other = torch.ones(len(features), dtype=torch.bool).index_fill_(0, some, False)
        order = torch.cat([some, is_other.nonzero()[:, 0]])
        self._ridge = left_out_ridge(features[order], len(some), None if folds is None else folds[order])
        self._places = order.argsort()

    def regress(self, targets: Tensor) -> Scorer:
        """`targets` is (some, outputs)."""
        scorer = self._ridge.regress(targets)
        return lambda rows: scorer(self._places[rows])
