"""Several annotators' votes: their majority, and their tags."""

import numpy as np


def majority(votes: np.ndarray, rows: int, weights: np.ndarray | None = None) -> np.ndarray:
    """Each row's commonest vote, the first class among equals, or -1. A vote is (row, annotator, class).

    >>> majority(np.array([[0, 0, 2], [0, 1, 1], [2, 0, 1], [2, 1, 0], [2, 2, 1]]), 3).tolist()
    [1, -1, 1]
    """
    classes = votes[:, 2].max(initial=0) + 1
    pairs, pair = np.unique(votes[:, 0] * classes + votes[:, 2], return_inverse=True)
    ranked = pairs[np.argsort(-np.bincount(pair, weights), kind="stable")]
    voted, first = np.unique(ranked // classes, return_index=True)
    labels = np.full(rows, -1)
    labels[voted] = ranked[first] % classes
    return labels


def answered_tags(votes: np.ndarray | None, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each answer's row and annotator, and (answers, tags) whether it has each tag."""
    votes = np.empty((0, 3), np.int64) if votes is None else votes
    asked, answer = np.unique(votes[:, :2], axis=0, return_inverse=True)
    # The last place takes the answers that have no tag.
    voted = np.zeros((len(asked), count + 1), bool)
    voted[answer, votes[:, 2]] = True
    return asked, voted[:, :-1]
