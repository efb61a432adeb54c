"""Trees, for raw columns: their classes take shapes that a line cannot follow."""

import warnings

import torch
from torch import Tensor

from plc_lightning.correction.by_folds import fold_orders

MAX_CLASSES = 100
TREE_ROWS = 10_000


def grow_forest(
    columns: Tensor, labels: Tensor, num_classes: int, seed: int, folds: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Out-of-bag votes, (rows, classes), and each column's importance, 0 to 1. Labelled rows are first."""
    if folds is not None:
        votes, importances = torch.empty(len(columns), num_classes), []
        for others, own in fold_orders(folds, len(labels)):
            found, importance = grow_forest(
                columns[torch.cat([others, own])], labels[others], num_classes, seed
            )
            votes[own] = found[len(others) :]
            importances.append(importance)
        mean = torch.stack(importances).mean(0)
        return votes, mean / mean.max()
    # It takes a second to load, and embeddings do without it.
    from sklearn.ensemble import ExtraTreesClassifier

    forest = ExtraTreesClassifier(
        # A row is out of bag for only a third of the trees, unless there are more rows than a tree takes.
        n_estimators=200 if len(labels) <= TREE_ROWS else 100,
        min_samples_leaf=3,
        max_features=min(32, max(1, round(columns.shape[1] / 3))),
        bootstrap=True,
        max_samples=min(len(labels), TREE_ROWS),
        oob_score=True,
        random_state=seed % 2**32,
    )
    with warnings.catch_warnings(action="ignore"):
        forest.fit(columns[: len(labels)].numpy(), labels.numpy())
    parts = [forest.oob_decision_function_]
    if len(columns) > len(labels):
        parts.append(forest.predict_proba(columns[len(labels) :].numpy()))
    votes = torch.zeros(len(columns), num_classes)
    votes[:, forest.classes_] = torch.cat([torch.from_numpy(part) for part in parts]).float()
    importance = torch.from_numpy(forest.feature_importances_).float() + 1e-9
    return votes, importance / importance.max()
