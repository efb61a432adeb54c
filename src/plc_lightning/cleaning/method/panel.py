"""Several classifiers, none of which sees the label of the row that it scores, and their weighted sum."""

import warnings

import torch
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.cleaning.method import space
from plc_lightning.cleaning.method.fitting import EFFECTIVE_ROWS, gaussian_penalty, minimise
from plc_lightning.cleaning.method.ridge import Opinion, Ridge, kernel_features
from plc_lightning.cleaning.method.rows import sample_rows
from plc_lightning.correction.neighbours import nearest_rows, neighbour_mean, neighbour_votes

NEAR, FAR = 10, 40
FOREST_MAX_CLASSES = 100
FOREST_ROWS = 10_000
#: Columns get a wide kernel and a narrow one: their classes take more shapes than those of embeddings.
COLUMN_SHARPNESSES, EMBEDDING_SHARPNESSES = (1.0, 4.0), (1.0,)


class Panel:
    """`features` is in random order, the rows that have `labels` first. It is overwritten."""

    def __init__(self, features: Tensor, labels: Tensor, num_classes: int, columns: bool, seed: int) -> None:
        self.num_classes = num_classes
        self.sample = sample_rows(len(labels), num_classes)
        self._forest: list[Opinion] = []
        points = space.scale_columns_(features) if columns else space.scale_embeddings_(features)
        if columns and num_classes <= FOREST_MAX_CLASSES:
            votes, importance = _grow_forest(points, labels, num_classes, seed)
            self._forest = [lambda rows: votes[rows]]
            # Columns that say nothing about the label would otherwise blur every distance.
            points *= importance.sqrt()
        points = space.narrowed(points)
        self.neighbours = nearest_rows(points, FAR, among=len(labels))
        self.smoothed = points
        if not columns:
            self.smoothed = neighbour_mean(points, self.neighbours[:, :NEAR]).add_(points).div_(2)
        sharpnesses = COLUMN_SHARPNESSES if columns else EMBEDDING_SHARPNESSES
        views = [points, *(kernel_features(self.smoothed, sharpness) for sharpness in sharpnesses)]
        self._ridges = [Ridge(view, len(labels)) for view in views]

    def learn(self, labels: Tensor, with_forest: bool = False) -> Opinion:
        """The members learn `labels`, and are weighted by how well they predict those left out.

        The forest is slow to grow, and knows only the labels that the panel was made with.
        """
        members = [ridge.fit(labels, self.num_classes) for ridge in self._ridges]
        members += [self._votes(labels, count) for count in (NEAR, FAR)]
        members += self._forest if with_forest else []
        scores = torch.stack([member(self.sample) for member in members], dim=2).double()
        scores -= scores.mean(1, keepdim=True)
        scales = scores.std((0, 1)) + 1e-6
        scores /= scales

        def loss(weights: Tensor) -> Tensor:
            # Never negative: the difference between two members would give away the label left out.
            weights = F.softplus(weights)
            unevenness = gaussian_penalty(weights - weights.mean(), 0.3) / min(len(labels), EFFECTIVE_ROWS)
            return F.cross_entropy(scores @ weights, labels[self.sample]) + unevenness

        weights = F.softplus(minimise(loss, 15, weights=-torch.ones(len(members)))["weights"]) + 1e-9
        shares = (weights / scales / (weights / scales).sum()).tolist()
        return blend(members, shares)

    def _votes(self, labels: Tensor, count: int) -> Opinion:
        return lambda rows: neighbour_votes(labels, self.neighbours[rows, :count], self.num_classes)


def blend(opinions: list[Opinion], shares: list[float]) -> Opinion:
    def blended(rows: Tensor) -> Tensor:
        parts = [share * opinion(rows) for opinion, share in zip(opinions, shares, strict=True) if share]
        return torch.stack(parts).sum(0)

    return blended


def _grow_forest(points: Tensor, labels: Tensor, num_classes: int, seed: int) -> tuple[Tensor, Tensor]:
    """Out-of-bag votes of extremely randomised trees, and each column's importance, from 0 to 1."""
    # It takes a second to load, and embeddings do without it.
    from sklearn.ensemble import ExtraTreesClassifier

    forest = ExtraTreesClassifier(
        # A row is out of bag for only a third of the trees, unless there are more rows than a tree takes.
        n_estimators=300 if len(labels) <= FOREST_ROWS else 100,
        min_samples_leaf=3,
        max_features=min(32, max(1, round(points.shape[1] / 3))),
        bootstrap=True,
        max_samples=min(len(labels), FOREST_ROWS),
        oob_score=True,
        random_state=seed % 2**32,
    )
    with warnings.catch_warnings(action="ignore"):
        forest.fit(points[: len(labels)].numpy(), labels.numpy())
    parts = [forest.oob_decision_function_]
    if len(points) > len(labels):
        parts.append(forest.predict_proba(points[len(labels) :].numpy()))
    votes = torch.zeros(len(points), num_classes)
    votes[:, forest.classes_] = torch.cat([torch.from_numpy(part) for part in parts]).float()
    importance = torch.from_numpy(forest.feature_importances_).float() + 1e-9
    return votes, importance / importance.max()
