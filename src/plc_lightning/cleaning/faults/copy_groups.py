"""Which groups of copies most need a look."""

from typing import NamedTuple

import numpy as np

from plc_lightning.correction.equal_rows import NO_COPY


class CopyGroups(NamedTuple):
    #: (N,) each row's group, or -1. Group 0 most needs a look.
    group: np.ndarray
    #: (G,) whether a group's labels differ.
    disagree: np.ndarray
    #: (G,) whether a group has rows in more than one split.
    leaks: np.ndarray


def rank_copies(copies: np.ndarray, labels: np.ndarray, splits: np.ndarray | None = None) -> CopyGroups:
    """Renumber the groups: those whose labels disagree first, then those that leak, then the largest.

    `labels` is (N,) with -1 for none, or (N, T) bool for tags. `splits` is (N,) of any type.

    >>> rank_copies(np.array([0, 0, -1, 1, 1]), np.array([2, 2, 0, 0, 1])).group.tolist()
    [1, 1, -1, 0, 0]
    """
    copied = copies != NO_COPY
    groups = np.unique(copies[copied], return_inverse=True)[1]
    sizes = np.bincount(groups)

    def varies(values: np.ndarray, counted: np.ndarray | slice) -> np.ndarray:
        codes = np.unique(values[counted], axis=0, return_inverse=True)[1]
        distinct = np.unique(np.stack([groups[counted], codes], 1), axis=0)
        return np.bincount(distinct[:, 0], minlength=len(sizes)) > 1

    labels = labels[copied]
    disagree = varies(labels, labels >= 0 if labels.ndim == 1 else slice(None))
    split_names = np.zeros(len(groups)) if splits is None else np.asarray(splits)[copied].astype(str)
    leaks = varies(split_names, slice(None))
    order = np.lexsort((-sizes, ~leaks, ~disagree))
    group = np.full(len(copies), NO_COPY)
    group[copied] = order.argsort()[groups]
    return CopyGroups(group, disagree[order], leaks[order])
