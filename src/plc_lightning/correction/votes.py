"""The majority of several annotators' votes."""

import numpy as np


def majority(votes: np.ndarray, rows: int) -> np.ndarray:
    """Each row's commonest vote, the first class among equals, or -1. A vote is (row, annotator, class).

    >>> majority(np.array([[0, 0, 2], [0, 1, 1], [2, 0, 1], [2, 1, 0], [2, 2, 1]]), 3).tolist()
    [1, -1, 1]
    """
    classes = votes[:, 2].max(initial=0) + 1
    pairs, counts = np.unique(votes[:, 0] * classes + votes[:, 2], return_counts=True)
    ranked = pairs[np.argsort(-counts, kind="stable")]
    voted, first = np.unique(ranked // classes, return_index=True)
    labels = np.full(rows, -1)
    labels[voted] = ranked[first] % classes
    return labels
