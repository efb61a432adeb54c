"""Which votes made the given labels, which are a second opinion on them, and who only repeats whom.

A vote is row, annotator, class.
"""

import numpy as np
from scipy import sparse

from plc_lightning.correction.model.evidence import MIN_CLASS_ROWS, Evidence
from plc_lightning.correction.votes import majority

#: Labels were made from votes if this share of them is among their rows' votes. A few may have been edited.
MADE_FROM_VOTES = 0.99


def split_votes(evidence: Evidence, teaches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The answers that the labels are, and the second opinions. Only rows that teach decide which is which.

    The given labels are the answers of one more annotator, except where the votes that made them stand in.
    """
    votes = np.empty((0, 3), np.int64) if evidence.votes is None else evidence.votes.astype(np.int64)
    given, count = evidence.given.astype(np.int64), votes[:, 1].max(initial=-1) + 1
    if not len(votes) and (given < 0).all() and evidence.checked is not None:
        given = evidence.checked.astype(np.int64)
    # Tags are judged before their votes are heard, so no vote stands in for them.
    outsiders = evidence.outsiders if evidence.tags is None else tuple(range(count))
    is_first = _made_the_labels(votes, given, teaches, outsiders)[votes[:, 1]]
    if (given < 0).all() and not is_first.any():
        is_first[:] = True
    # Whoever never differs from the labels may have copied them, and adds nothing.
    differs = (votes[:, 2] != given[votes[:, 0]]) & teaches[votes[:, 0]]
    is_second = ~is_first & np.isin(votes[:, 1], votes[differs, 1])
    given[votes[is_first, 0]] = -1
    rows = np.flatnonzero(given >= 0)
    labels = np.column_stack([rows, np.full(len(rows), count), given[rows]])
    return np.concatenate([votes[is_first], labels]), votes[is_second]


def _made_the_labels(
    votes: np.ndarray, given: np.ndarray, teaches: np.ndarray, outsiders: tuple[int, ...]
) -> np.ndarray:
    """(annotators,) bool."""
    count = votes[:, 1].max(initial=-1) + 1
    may_have = ~np.isin(np.arange(count), outsiders)
    row, annotator, vote = votes[teaches[votes[:, 0]] & may_have[votes[:, 1]]].T
    voted, cast = np.unique(row), np.bincount(annotator, minlength=count)
    covers = may_have & (cast >= MADE_FROM_VOTES * len(voted))
    if (given[voted] < 0).all():
        # One annotator of all the rows, beside others of a part, has the place of a label column.
        return covers if covers.sum() == 1 else may_have
    agrees = vote == given[row]
    # Whoever never differs from the labels on all those rows is the labels, and says nothing of the others.
    is_copy = covers & (np.bincount(annotator, agrees, count) == cast)
    counted = ~is_copy[annotator] & (given[row] >= 0)
    row, annotator, vote, agrees = (each[counted] for each in (row, annotator, vote, agrees))
    count, missed = len(np.unique(row)), len(np.setdiff1d(row, row[agrees]))
    # Among many votes any label is found by chance, about as often as one vote is among the others.
    repeats = np.unique(row * (vote.max(initial=0) + 1) + vote, return_counts=True)[1]
    by_chance = count * (repeats == 1).sum() / max(1, len(row))
    is_rare = missed <= (1 - MADE_FROM_VOTES) * count and MIN_CLASS_ROWS * (missed + 1) < by_chance
    is_crowd = is_rare and len(np.unique(annotator)) > 1
    return may_have & ~is_copy & is_crowd


def independence(votes: np.ndarray, count: int, power: int = 1) -> np.ndarray:
    """(count,) from 0 to 1, each annotator's say. Those who err together share one.

    Two annotators repeat each other as far as they differ less from each other than from the rest. The higher
    the `power`, the nearer to copies they must be.
    """
    row, annotator, vote = votes.T
    answer = np.unique(row * (vote.max(initial=0) + 1) + vote, return_inverse=True)[1]
    ones, rows = np.ones(len(votes)), row.max(initial=0) + 1
    asked = sparse.csr_array((ones, (row, annotator)), shape=(rows, count))
    said = sparse.csr_array((ones, (answer, annotator)), shape=(len(votes) + 1, count))
    pairs = sparse.coo_array(asked.T @ asked)
    one, other, shared = (each[pairs.row != pairs.col] for each in (pairs.row, pairs.col, pairs.data))
    if not len(one):
        return np.ones(count)
    differ = shared - sparse.csr_array(said.T @ said)[one, other]

    def from_the_rest(who: np.ndarray) -> np.ndarray:
        return (np.bincount(one, differ)[who] - differ) / (np.bincount(one, shared)[who] - shared + 1)

    usual = np.minimum(from_the_rest(one), from_the_rest(other))
    # A few imagined disagreements keep two annotators with few shared rows apart.
    alike = 1 - (differ + MIN_CLASS_ROWS) / (usual * shared + MIN_CLASS_ROWS)
    repeated = np.bincount(one, alike.clip(min=0) ** power * shared, count)
    return 1 / (1 + repeated / np.bincount(annotator, minlength=count).clip(min=1))


def kinship(opinions: np.ndarray, labels: np.ndarray, says: np.ndarray) -> tuple[np.ndarray, float]:
    """Each row's second opinion or -1, and Cohen's kappa of those with the labels, less what chance may add.

    Of several opinions on a row, each counts by its annotator's own kappa.
    """
    row, annotator, vote = opinions.T
    classes = max(labels.max(), vote.max(initial=0)) + 1

    def kappas(who: np.ndarray, answers: np.ndarray, given: np.ndarray) -> np.ndarray:
        who, answers, given = who[given >= 0], answers[given >= 0], given[given >= 0]
        count = np.bincount(who, minlength=len(says)).clip(min=1)
        ours, theirs = (
            np.bincount(who * classes + each, minlength=len(says) * classes).reshape(-1, classes)
            for each in (answers, given)
        )
        by_chance = (ours * theirs).sum(1) / count
        beyond = np.bincount(who, answers == given, len(says)) - by_chance
        return (beyond - np.sqrt(by_chance * (1 - by_chance / count))).clip(min=0) / (
            count - by_chance + 1e-9
        )

    weights = (says * (kappas(annotator, vote, labels[row]) + 1e-3))[annotator]
    answers = majority(opinions, len(labels), weights)
    voted = np.flatnonzero(answers >= 0)
    return answers, float(kappas(np.zeros_like(voted), answers[voted], labels[voted])[0])
