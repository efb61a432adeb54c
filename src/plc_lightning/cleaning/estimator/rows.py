"""The estimator's order of the rows, and their labels as votes."""

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from plc_lightning.cleaning.estimator.evidence import MIN_CLASS_ROWS, Evidence
from plc_lightning.cleaning.estimator.space import EMBEDDING_WIDTH

#: Equal rows are copies if chance would give a row fewer equals than this.
MAX_CHANCE = 0.1
MIN_COPIES_AGREEMENT = 0.7


class Rows:
    """A random order, so that the first rows are a fair sample. Only one of a row's copies is learnt from.

    First come the `labelled` distinct rows, then the other `distinct` ones, then the copies.
    """

    def __init__(self, evidence: Evidence, seed: int) -> None:
        votes = _all_votes(evidence)
        count, group = len(evidence.given), _copy_groups(evidence)
        has_vote = np.bincount(votes[:, 0], minlength=count) > 0
        order = np.random.default_rng(seed % 2**32).permutation(count)
        order = order[np.argsort(~has_vote[order], kind="stable")]
        is_copy = np.ones(count, bool)
        is_copy[np.unique(group[order], return_index=True)[1]] = False
        #: (rows,) the input's row at each place, and the place of each of the input's rows.
        self.order = torch.from_numpy(order[np.argsort(is_copy, kind="stable")])
        self.places = self.order.argsort()
        self.distinct = int((~is_copy).sum())
        self.labelled = int(has_vote[order[~is_copy]].sum())
        groups = torch.from_numpy(group).long()[self.order]
        #: (rows,) the place of the distinct row that stands for each.
        self.original = groups[: self.distinct].argsort()[groups]
        placed = torch.from_numpy(votes)
        placed[:, 0] = self.places[placed[:, 0]]
        #: (votes, 3) sorted by place: place, annotator, class.
        self.votes = placed[placed[:, 0].argsort(stable=True)]
        #: (rows,) the commonest vote, the lowest class of a tie, or -1.
        self.labels = _majority(self.votes, count, evidence.num_classes)
        #: (rows,) one of many copies with scattered labels, such as a placeholder. Its features say nothing.
        self.blank = _scattered(self.original, self.labels, evidence.num_classes)

    def take(self, values: np.ndarray, count: int | None = None) -> Tensor:
        """A copy of the `values` at the first `count` places."""
        return torch.from_numpy(values[self.order[:count].numpy()])


def _all_votes(evidence: Evidence) -> np.ndarray:
    """A given label is one more annotator's vote, unless it repeats a vote: it may be made from those."""
    votes = np.empty((0, 3), np.int64) if evidence.votes is None else evidence.votes.astype(np.int64)
    own = evidence.given.astype(np.int64)
    if not len(votes) and (own < 0).all() and evidence.checked is not None:
        own = evidence.checked.astype(np.int64)
    own[votes[own[votes[:, 0]] == votes[:, 2], 0]] = -1
    rows = np.flatnonzero(own >= 0)
    annotator = np.full(len(rows), votes[:, 1].max(initial=-1) + 1)
    return np.concatenate([votes, np.column_stack([rows, annotator, own[rows]])])


def _majority(votes: Tensor, count: int, num_classes: int) -> Tensor:
    pairs, sizes = (votes[:, 0] * num_classes + votes[:, 2]).unique(return_counts=True)
    merit = sizes * num_classes + num_classes - 1 - pairs % num_classes
    best = torch.zeros(count, dtype=torch.long).scatter_reduce_(0, pairs // num_classes, merit, "amax")
    return torch.where(best > 0, num_classes - 1 - best % num_classes, -1)


def _scattered(groups: Tensor, labels: Tensor, num_classes: int) -> Tensor:
    known = labels >= 0
    pairs, alike = (groups * num_classes + labels)[known].unique(return_counts=True)
    commonest = torch.zeros_like(groups).scatter_reduce_(0, pairs // num_classes, alike, "amax")
    sizes = groups[known].bincount(minlength=len(groups))
    return ((sizes >= MIN_CLASS_ROWS) & (commonest < MIN_COPIES_AGREEMENT * sizes))[groups]


def _copy_groups(evidence: Evidence) -> np.ndarray:
    """(rows,) numbered from 0. Rows share a number if they are stated copies, or have equal features."""
    count = len(evidence.given)
    rows = np.arange(count)
    links = [_equal_rows(evidence)]
    if evidence.copies is not None:
        links.append(np.where(evidence.copies >= 0, _first_alike(evidence.copies), rows))
    graph = coo_array(
        (np.ones(count * len(links)), (np.tile(rows, len(links)), np.hstack(links))), (count,) * 2
    )
    return connected_components(graph, directed=False)[1]


def _equal_rows(evidence: Evidence) -> np.ndarray:
    """(rows,) the first row with the same features, unless chance alone would make rows equal."""
    rows = np.arange(len(evidence.given))
    blocks = [*evidence.embeddings, *([] if evidence.columns is None else [evidence.columns])]
    if not blocks:
        return rows
    first = _first_alike(np.array([hash(tuple(block[row].tobytes() for block in blocks)) for row in rows]))
    if (first == rows).all() or any(block.shape[1] >= EMBEDDING_WIDTH for block in evidence.embeddings):
        return first
    # In a table of a few categories, equal rows are separate cases, and each is evidence.
    distinct = np.flatnonzero(first == rows)
    log_chance = np.zeros(len(distinct))
    for column in (column[distinct] for block in blocks for column in block.T):
        _, value, sizes = np.unique(column, return_inverse=True, return_counts=True)
        log_chance += np.log(sizes[value] / len(distinct))
    return np.where(np.isin(first, distinct[log_chance < np.log(MAX_CHANCE / len(rows))]), first, rows)


def _first_alike(values: np.ndarray) -> np.ndarray:
    _, first, which = np.unique(values, return_index=True, return_inverse=True)
    return first[which]
