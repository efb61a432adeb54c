"""The estimator's order of the rows, and their labels as votes."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from plc_lightning.correction.equal_rows import (
    as_pairs,
    equal_features,
    first_equal,
    linked_groups,
)
from plc_lightning.correction.model.across_groups import lies_in_one_group
from plc_lightning.correction.model.annotators import independence, split_votes
from plc_lightning.correction.model.evidence import MIN_CLASS_ROWS, Evidence
from plc_lightning.correction.ridge import Scorer
from plc_lightning.correction.space import Blocks
from plc_lightning.correction.votes import majority

MIN_COPIES_AGREEMENT = 0.7
FOLDS = 5


class RowOrder:
    """A random order, so that the first rows are a fair sample. Only one of a row's copies is learnt from.

    First come the `labelled` distinct rows, then the other `distinct` ones, then the copies.
    """

    def __init__(self, evidence: Evidence, has_label: np.ndarray, seed: int) -> None:
        count, group = len(has_label), _copy_groups(evidence)
        order = np.random.default_rng(seed % 2**32).permutation(count)
        order = order[np.argsort(~has_label[order], kind="stable")]
        is_copy = np.ones(count, bool)
        is_copy[np.unique(group[order], return_index=True)[1]] = False
        #: (rows,) the input's row at each place, and the place of each of the input's rows.
        self.order = torch.from_numpy(order[np.argsort(is_copy, kind="stable")])
        self.places = self.order.argsort()
        self.distinct = int((~is_copy).sum())
        self.labelled = int(has_label[order[~is_copy]].sum())
        #: How many of the first rows may teach: without held-out ones, the unlabelled too.
        self.teaching = self.distinct if evidence.held_out is None else self.labelled
        groups = torch.from_numpy(group).long()[self.order]
        #: (rows,) the place of the distinct row that stands for each.
        self.original = groups[: self.distinct].argsort()[groups]
        #: (rows,) each one's group, from 0. None unless the labelled rows have two groups or more.
        self.groups: Tensor | None = None
        if evidence.groups is not None:
            # Numbered as they first stand in the random order, so that the folds are of like size.
            numbers = torch.from_numpy(pd.factorize(self.take(evidence.groups).numpy())[0])
            if numbers[: self.labelled].any():
                self.groups = numbers

    @property
    def folds(self) -> Tensor | None:
        """(distinct,) a fold for each row, which it shares with its group."""
        return None if self.groups is None else self.groups[: self.distinct] % FOLDS

    def take(self, values: np.ndarray, count: int | None = None) -> Tensor:
        """A copy of the `values` at the first `count` places."""
        return torch.from_numpy(values[self.order[:count].numpy()])

    def blocks(self, evidence: Evidence) -> Blocks:
        """The distinct rows' features."""
        return Blocks.of(evidence.embeddings, evidence.columns, self.order[: self.distinct].numpy())


class Rows(RowOrder):
    """The rows in order, with their labels, votes and checks, where each has one label."""

    def __init__(self, evidence: Evidence, seed: int) -> None:
        count = len(evidence.given)
        voted = np.isin(np.arange(count), () if evidence.votes is None else evidence.votes[:, 0])
        held_out = held_out_rows(evidence, voted | (evidence.given >= 0))
        votes, opinions = split_votes(evidence, ~held_out)
        super().__init__(evidence, (np.bincount(votes[:, 0], minlength=count) > 0) & ~held_out, seed)
        #: (rows,) bool each.
        self.held_out = self.take(held_out)
        self.audited = self.take(np.zeros(count, bool) if evidence.audited is None else evidence.audited)
        #: Each (votes, 3) sorted by place: place, annotator, class. The labels, and second opinions on them.
        self.votes, self.opinions = self._placed(votes), self._placed(opinions)
        annotators = 0 if evidence.votes is None else evidence.votes[:, 1].max(initial=-1) + 1
        # Only features can tell those who err together from those who are right together.
        is_compared = ~held_out & bool(evidence.blocks or evidence.probs is not None)
        first, both = (each[is_compared[each[:, 0]]] for each in (votes, np.concatenate([votes, opinions])))
        # A crowd's best workers are alike by being right, so there only near copies share a say.
        says = independence(first, annotators + 1, 3)
        if len(second := np.unique(opinions[:, 1])):
            says[second] = independence(both, annotators + 1)[second]
        #: (annotators,) under 1 for one who repeats others. The given labels are the last.
        self.says = torch.from_numpy(says).float()
        #: (annotators,) bool: known to have seen neither the labels nor the features.
        self.are_outsiders = torch.from_numpy(np.isin(np.arange(len(says)), evidence.outsiders))
        #: (votes,) the votes on one row add up to 1.
        self.vote_weights = 1 / self.votes[:, 0].bincount()[self.votes[:, 0]]
        #: (votes,) bool: those that are learnt from.
        self.teaches = self.votes[:, 0] < self.labelled
        #: (classes,) the votes for each, on rows that are not held out.
        self.sizes = self.votes[~self.held_out[self.votes[:, 0]], 2].bincount(minlength=evidence.num_classes)
        #: (rows,) the majority of the votes, or -1.
        self.labels = torch.from_numpy(majority(self.votes.numpy(), count))
        #: (rows,) one of many copies with scattered labels, such as a placeholder. Its features say nothing.
        self.blank = _scattered(
            self.original, self.labels.masked_fill(self.held_out, -1), evidence.num_classes
        )
        if self.groups is not None:
            labels, groups = self.labels[: self.labelled], self.groups[: self.labelled]
            alone = lies_in_one_group(labels, groups, evidence.num_classes).nonzero()[:, 0]
            self.groups[alone] = self.groups.max() + 1 + torch.arange(len(alone))

    @property
    def answers(self) -> Tensor:
        """The votes and the second opinions together."""
        both = torch.cat([self.votes, self.opinions])
        return both[both[:, 0].argsort(stable=True)]

    def for_copies(self, scorer: Scorer) -> Scorer:
        """A scorer of all rows, from one of the distinct rows."""
        return lambda part: scorer(self.original[part]) * ~self.blank[part, None]

    def _placed(self, votes: np.ndarray) -> Tensor:
        placed = torch.tensor(votes)
        placed[:, 0] = self.places[placed[:, 0]]
        return placed[placed[:, 0].argsort(stable=True)]


def held_out_rows(evidence: Evidence, has_label: np.ndarray) -> np.ndarray:
    """(rows,) bool: the rows that must not teach.

    A table with no labelled training row is judged by what it has.
    """
    is_usable = evidence.held_out is not None and not (has_label.any() and evidence.held_out[has_label].all())
    return np.asarray(evidence.held_out) if is_usable else np.zeros(len(has_label), bool)


def _scattered(groups: Tensor, labels: Tensor, num_classes: int) -> Tensor:
    known = labels >= 0
    pairs, alike = (groups * num_classes + labels)[known].unique(return_counts=True)
    commonest = torch.zeros_like(groups).scatter_reduce_(0, pairs // num_classes, alike, "amax")
    sizes = groups[known].bincount(minlength=len(groups))
    return ((sizes >= MIN_CLASS_ROWS) & (commonest < MIN_COPIES_AGREEMENT * sizes))[groups]


def _copy_groups(evidence: Evidence) -> np.ndarray:
    """(rows,) numbers from 0, which rows share if they are stated copies, or have equal features."""
    rows, blocks = np.arange(len(evidence.given)), evidence.blocks
    equal = equal_features(blocks) if blocks else None
    links = [rows if equal is None else equal]
    if (copies := evidence.same_cases) is not None:
        links.append(np.where(copies >= 0, first_equal(copies.tolist()), rows))
    return linked_groups(len(rows), *map(as_pairs, links))
