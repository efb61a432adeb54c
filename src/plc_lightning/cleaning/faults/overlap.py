"""Pairs of classes whose rows are so mixed that they may be one class."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from plc_lightning.correction.graph import Graph, nearest_but_copies

VOTERS = 10
MIN_OVERLAP = 0.7
MIN_CLASS_ROWS = 10


class Overlap(NamedTuple):
    first: int
    second: int
    #: 0 where the two classes' rows are never neighbours, 1 where they cannot be told apart.
    overlap: float


def overlapping_classes(
    near: Graph, labels: np.ndarray, num_classes: int, copies: np.ndarray | None = None
) -> list[Overlap]:
    """The pairs that overlap, worst first. `labels` is (N,) with -1 for none.

    With n(a, b) the number of times that a row of class a has a neighbour of class b, the overlap is
    √(n(a, b) n(b, a) / (n(a, a) n(b, b))), which does not depend on the classes' sizes.
    """
    labelled = labels >= 0
    rows, places = np.nonzero(
        nearest_but_copies(near.indices, copies, VOTERS) & labelled[:, None] & labelled[near.indices]
    )
    ends = labels[rows], labels[near.indices[rows, places]]
    counts = coo_array((np.ones(len(rows)), ends), shape=(num_classes, num_classes)).tocsr()
    within, sizes = counts.diagonal(), np.bincount(labels[labelled], minlength=num_classes)
    sent, received = counts.sum(1), counts.sum(0)
    both_ways = counts.multiply(counts.T).tocoo()
    overlaps = np.sqrt(both_ways.data / (within[both_ways.row] * within[both_ways.col]).clip(min=1))
    large = np.minimum(sizes[both_ways.row], sizes[both_ways.col]) >= MIN_CLASS_ROWS
    found = []
    for place in np.flatnonzero((both_ways.row < both_ways.col) & large & (overlaps >= MIN_OVERLAP)):
        pair = [int(both_ways.row[place]), int(both_ways.col[place])]
        inside = counts[pair][:, pair].sum()
        leaving, entering = sent[pair].sum() - inside, received[pair].sum() - inside
        outside = len(rows) - inside - leaving - entering
        # Weak features and random wrong labels mix all classes. Only what this pair has beyond that counts.
        with_others = np.sqrt(leaving * entering / (inside * outside)) if outside else 0.5
        overlap = min(float(overlaps[place]), 1.0)
        if overlap - with_others >= MIN_OVERLAP * (1 - with_others) and with_others < MIN_OVERLAP:
            found.append(Overlap(pair[0], pair[1], overlap))
    return sorted(found, key=lambda each: -each.overlap)
