"""Which rows are equal, and so one case that stands twice. Each row is given the first of its equals."""

from collections.abc import Hashable, Iterable, Sequence
from hashlib import blake2b

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

#: In place of the number that a group of copies shares.
NO_COPY = -1
#: Up to this share of repeated rows, or this many rows in all, equal rows are copies in any table.
FEW_REPEATS, FEW_ROWS = 0.1, 8
#: So many rows are compared with so many values of the others, to tell whether a table is coarse.
SAMPLE_ROWS, COMPARED_VALUES = 65, 10_000_000


def first_equal(keys: Iterable[Hashable]) -> np.ndarray:
    """For each key, the place of the first one that equals it.

    >>> first_equal("abab").tolist()
    [0, 1, 0, 1]
    """
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(key, row) for row, key in enumerate(keys)])


def equal_features(blocks: Sequence[np.ndarray]) -> np.ndarray | None:
    """For each row, the first whose features are all the same. Each block is (rows, dimensions).

    None for a table that has so few possible rows that equal ones are to be expected, and are separate cases.
    Then many rows are equal, and the rest are mostly one cell from another. One category is two features.
    """
    # Adding 0 makes one number of 0.0 and -0.0.
    rows = (b"".join((each + 0).tobytes() for each in row) for row in zip(*blocks, strict=True))
    first = first_equal(blake2b(row, digest_size=16).digest() for row in rows)
    distinct = np.unique(first)
    if len(first) <= FEW_ROWS or len(distinct) > (1 - FEW_REPEATS) * len(first):
        return first
    step = len(distinct) * sum(block.shape[1] for block in blocks) // COMPARED_VALUES + 1
    others = np.hstack([block[distinct[::step]] for block in blocks])
    # Three measurements do not all recur by chance.
    if sum(len(np.unique(column)) > max(20, len(others) / 4) for column in others.T) >= 3:
        return first
    differences = ((others != row).sum(1) for row in others[:: len(others) // SAMPLE_ROWS + 1])
    nearest = [each.min(initial=len(others.T), where=each > 0) for each in differences]
    return None if np.median(nearest) <= 2 else first


def as_pairs(first: np.ndarray) -> np.ndarray:
    return np.stack([np.arange(len(first)), first])


def linked_groups(rows: int, *pairs: np.ndarray) -> np.ndarray:
    """(rows,) group numbers from 0. Rows share one if a chain of `pairs`, each (2, P), links them."""
    first, second = np.concatenate(pairs, axis=1)
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(rows, rows))
    return connected_components(graph, directed=False)[1]
