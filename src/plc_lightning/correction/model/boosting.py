"""Boosted trees, for raw columns: they find the thresholds and interactions that a forest blurs."""

import warnings

import torch
from torch import Tensor

from plc_lightning.correction.by_folds import fold_orders
from plc_lightning.correction.model.rows import FOLDS
from plc_lightning.correction.neighbours import SAMPLE_ROWS
from plc_lightning.correction.space import EMBEDDING_WIDTH

#: Each round grows a tree for each class, on every column.
MAX_CLASSES = 10
#: On fewer rows the trees are stumps, and add only noise to the forest.
MIN_ROWS = 400
LEAST_PROBABILITY = 1e-3


def suits_boosting(columns: Tensor, labelled: int, num_classes: int) -> bool:
    return labelled >= MIN_ROWS and num_classes <= MAX_CLASSES and columns.shape[1] < EMBEDDING_WIDTH


def boost(columns: Tensor, labels: Tensor, num_classes: int, seed: int, folds: Tensor | None) -> Tensor:
    """Out-of-fold log-probabilities, (rows, classes). Labelled rows are first, in a random order."""
    # It takes a second to load, and embeddings do without it.
    from sklearn.ensemble import HistGradientBoostingClassifier

    folds = torch.arange(len(columns)) % FOLDS if folds is None else folds
    probs = torch.zeros(len(columns), num_classes)
    for others, own in fold_orders(folds, len(labels)):
        others = others[:SAMPLE_ROWS]
        trees = HistGradientBoostingClassifier(
            # Smaller than the default trees, which learn wrong labels by heart.
            max_leaf_nodes=12,
            l2_regularization=5,
            max_bins=63,
            early_stopping=False,
            random_state=seed % 2**32,
        )
        with warnings.catch_warnings(action="ignore"):
            trees.fit(columns[others].numpy(), labels[others].numpy())
        found = torch.from_numpy(trees.predict_proba(columns[own].numpy())).float()
        probs[own[:, None], torch.from_numpy(trees.classes_)] = found[:, : len(trees.classes_)]
    return probs.clamp(min=LEAST_PROBABILITY).log()
