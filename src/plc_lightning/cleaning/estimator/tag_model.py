"""Multi-label data: whether each tag belongs on each row.

A tag truly belongs with a probability that is logistic in a few clues, none of which has seen that tag on the
row or on its copies. Annotators then drop a true tag at one rate and add a false one at another. Both parts
are fitted together, by maximum likelihood.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.cleaning.estimator.tag_answers import teach_tags
from plc_lightning.correction.by_folds import left_out_ridge
from plc_lightning.correction.graph import graph_of_features, nearest_but_copies
from plc_lightning.correction.minimiser import minimise
from plc_lightning.correction.model.across_groups import follows, lies_in_one_group
from plc_lightning.correction.model.evidence import MIN_CLASS_ROWS, Evidence
from plc_lightning.correction.model.rows import RowOrder, held_out_rows
from plc_lightning.correction.ridge import kernel_features
from plc_lightning.correction.space import narrowed

#: The model's few numbers are fitted on at most about this many cells.
FITTED_CELLS = 2_000_000
VOTERS = 16


def estimate_tags(evidence: Evidence, tags: np.ndarray, seed: int = 0) -> np.ndarray:
    """(N, T) the probability that each tag belongs, from the `evidence` and the given (N, T) bool `tags`.

    That of a checked row is free of its own check.
    """
    return teach_tags(evidence, tags, *_tag_odds(evidence, tags, seed), seed)


def _tag_odds(evidence: Evidence, tags: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each (N, T): the log-odds that each tag belongs, from the clues and from the tag as given.

    A tag that is on too few rows, or missing from too few, is taken to be right. So is one that other groups
    cannot predict.
    """
    teaches = ~held_out_rows(evidence, np.ones(len(tags), bool))
    counts, from_clues, from_tags = (
        tags[teaches].sum(0),
        np.zeros(tags.shape),
        np.where(tags, np.inf, -np.inf),
    )
    judged = np.minimum(counts, teaches.sum() - counts) >= MIN_CLASS_ROWS
    if judged.any():
        rows, given = RowOrder(evidence, teaches, seed), torch.from_numpy(tags[:, judged])
        sample = rows.order[: min(rows.labelled, FITTED_CELLS // given.shape[1])]
        clues = _clues(evidence, rows, given, teaches)
        if rows.groups is not None:
            clues, is_known = _across_groups(clues, evidence, rows, given, teaches, seed)
            clues, given, judged[judged] = clues[:, is_known], given[:, is_known], is_known
        if judged.any():
            from_clues[:, judged], from_tags[:, judged] = _log_odds(clues, given, sample)
    return from_clues, from_tags


def _across_groups(
    clues: Tensor, evidence: Evidence, rows: RowOrder, tags: Tensor, teaches: np.ndarray, seed: int
) -> tuple[Tensor, np.ndarray]:
    """The clues, with those of a tag that lies in one group taken from all rows, and which tags they know."""
    assert rows.groups is not None
    fitted, groups = rows.order[: rows.labelled], rows.groups[: rows.labelled]
    is_alone = [bool((lies_in_one_group(tag.long(), groups, 2) & tag).any()) for tag in tags[fitted].T]
    if any(is_alone):
        ungrouped = replace(evidence, groups=None)
        clues[:, is_alone] = _clues(ungrouped, RowOrder(ungrouped, teaches, seed), tags, teaches)[:, is_alone]
    known = [follows(clues[fitted, each, 0], tags[fitted, each], groups) for each in range(tags.shape[1])]
    return clues, np.array(known) | is_alone


def _clues(evidence: Evidence, rows: RowOrder, tags: Tensor, teaches: np.ndarray) -> Tensor:
    """(N, T, F): a regression on the features, the neighbours' tags, the row's other tags."""
    distinct, fitted = rows.order[: rows.distinct], rows.order[: rows.labelled]
    share = tags[fitted].float().mean(0)
    centred, original = tags.float() - share, rows.original[rows.places]
    points = narrowed(rows.blocks(evidence).evenly())
    ridge = left_out_ridge(torch.cat([points, kernel_features(points)], 1), rows.labelled, rows.folds)
    predicted = ridge.regress(centred[distinct])(torch.arange(rows.distinct))[original]

    neighbours = evidence.neighbours
    if neighbours is None:
        neighbours = graph_of_features(evidence.embeddings, evidence.columns).indices
    may_vote = nearest_but_copies(neighbours, original.numpy(), neighbours.shape[1]) & teaches[neighbours]
    may_vote &= nearest_but_copies(
        neighbours, None if rows.groups is None else rows.groups[rows.places].numpy(), neighbours.shape[1]
    )
    voters = torch.from_numpy(may_vote & (may_vote.cumsum(1) <= VOTERS)).float()
    weights = voters / voters.sum(1, keepdim=True).clamp(min=1)
    votes = F.embedding_bag(torch.from_numpy(neighbours), centred, mode="sum", per_sample_weights=weights)

    surprise = centred - predicted
    clues = torch.stack(
        [predicted, votes, *(_from_other_tags(each, fitted) for each in (surprise, centred))], 2
    )
    # On this scale the regression alone gives the log-odds of linear discriminant analysis.
    return clues / surprise[fitted].square().mean(0).maximum(0.05 * share * (1 - share))[:, None]


def _from_other_tags(values: Tensor, fitted_rows: Tensor) -> Tensor:
    """Each column's linear regression on the other columns."""
    gram = (values[fitted_rows].T @ values[fitted_rows]).double()
    precision = torch.linalg.inv(gram + torch.diag(0.05 * gram.diagonal() + 5))
    return values - values @ (precision / precision.diagonal()).float()


def _log_odds(clues: Tensor, tags: Tensor, fitted_rows: Tensor) -> tuple[Tensor, Tensor]:
    """Each (N, T): the log-odds that each tag belongs, from (N, T, F) clues and from the tags as given."""
    expected, base = torch.eye(clues.shape[2])[0], tags[fitted_rows].float().mean(0).logit(1e-6)
    sample = clues[fitted_rows], tags[fitted_rows]

    def log_joint(
        clues: Tensor, given: Tensor, shared: Tensor, own: Tensor, bias: Tensor, rates: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The log-probability of what was given together with the tag belonging, and with it not."""
        odds, sign = (clues * (shared + own)).sum(2) + bias, 2.0 * given - 1
        dropped, added = rates[0], rates[1] + base.clamp(max=0).mean()
        return F.logsigmoid(odds) + F.logsigmoid(-sign * dropped), F.logsigmoid(-odds) + F.logsigmoid(
            sign * added
        )

    def loss(shared: Tensor, own: Tensor, bias: Tensor, rates: Tensor) -> Tensor:
        prior = (
            8 * own.square().sum() + 2 * (shared - expected).square().sum() + (rates + 4).square().sum() / 4
        )
        return (prior - torch.logaddexp(*log_joint(*sample, shared, own, bias, rates)).sum()) / len(
            fitted_rows
        )

    # Weights that all tags share, and each tag's departure from them, which a rare tag cannot afford.
    start = {
        "shared": expected,
        "own": torch.zeros(clues.shape[1:]),
        "bias": base,
        "rates": torch.full((2,), -4.0),
    }
    # The way to the best fit crosses plateaus, so one small gain must not end it.
    best = minimise(loss, 150, 0, **start)
    from_clues = (clues * (best["shared"] + best["own"])).sum(2) + best["bias"]
    return from_clues, torch.sub(*log_joint(clues, tags, **best)) - from_clues
