"""Multi-label data: whether each tag belongs on each row.

A tag truly belongs with a probability that is logistic in a few out-of-fold clues. Annotators then drop a
true tag at one rate and add a false one at another. Both parts are fitted together, by maximum likelihood.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.cleaning.faults.neighbours import Neighbours, joined_points
from plc_lightning.cleaning.faults.tag_clues import tag_clues

#: A tag on fewer rows, or missing from fewer, is left as it is.
MIN_TAG_ROWS = 5
#: The model's few numbers are fitted on at most about this many cells.
FITTED_CELLS = 2_000_000


class TagVerdicts(NamedTuple):
    #: (N, T) the probability that the tag truly belongs on the row.
    probability: np.ndarray
    #: (N,) the probability that all of the row's tags are right. NaN for an unlabelled row.
    label_quality: np.ndarray

    def corrected(self, tags: np.ndarray, min_confidence: float = 0.5) -> np.ndarray:
        """(N, T) `tags`, changed where the change is likelier than not, and at least this likely."""
        wrong = np.where(tags, 1 - self.probability, self.probability)
        return tags ^ ((wrong > 0.5) & (wrong >= min_confidence))


def judge_tags(
    tags: np.ndarray,
    embeddings: Sequence[np.ndarray],
    columns: np.ndarray | None,
    near: Neighbours,
    copies: np.ndarray | None = None,
    checked: np.ndarray | None = None,
    labelled: np.ndarray | None = None,
    seed: int = 0,
) -> TagVerdicts:
    """`tags` is (N, T) bool, and `checked` (N, T) is 1 or 0 where a person has decided, else -1.

    A row for which `labelled` (N,) is False teaches nothing, and gets the tags that its features suggest.
    """
    decided = np.zeros(tags.shape, bool) if checked is None else checked >= 0
    best = tags if checked is None else np.where(decided, checked > 0, tags)
    labelled = np.ones(len(tags), bool) if labelled is None else labelled
    teaching = labelled | decided.all(1)
    counts = best[teaching].sum(0)
    judged = np.minimum(counts, teaching.sum() - counts) >= MIN_TAG_ROWS
    probability = best.astype(np.float64)
    if judged.any():
        points = joined_points(embeddings, columns)
        clues = tag_clues(points, best[:, judged], teaching, near, copies, seed)
        log_odds = _posterior(clues, torch.from_numpy(best[:, judged]), torch.from_numpy(teaching), seed)
        probability[:, judged] = log_odds.double().sigmoid().numpy()
    probability[decided] = best[decided]
    quality = np.where(tags, probability, 1 - probability).prod(1)
    return TagVerdicts(probability, np.where(labelled, quality, np.nan))


def _posterior(clues: Tensor, tags: Tensor, labelled: Tensor, seed: int) -> Tensor:
    """(N, T) the log-odds that each tag belongs, from (N, T, F) clues and the tags as given."""
    rows = labelled.nonzero()[:, 0]
    rows = rows[torch.randperm(len(rows), generator=torch.Generator().manual_seed(seed))]
    rows = rows[: FITTED_CELLS // tags.shape[1]]
    sample, given = clues[rows], tags[rows]
    # Weights that all tags share, and each tag's departure from them, which a rare tag cannot afford.
    expected = torch.eye(clues.shape[2])[0]
    shared = expected.clone().requires_grad_()
    own = torch.zeros(clues.shape[1:], requires_grad=True)
    base = tags[labelled].float().mean(0).logit()
    bias = base.clone().requires_grad_()
    rates = torch.full((2,), -4.0, requires_grad=True)

    def log_joint(clues: Tensor, given: Tensor) -> tuple[Tensor, Tensor]:
        """Of what was given together with the tag belonging, and with it not belonging."""
        odds = (clues * (shared + own)).sum(2) + bias
        dropped, added = rates[0], rates[1] + base.clamp(max=0).mean()
        sign = 2.0 * given - 1
        return (
            F.logsigmoid(odds) + F.logsigmoid(-sign * dropped),
            F.logsigmoid(-odds) + F.logsigmoid(sign * added),
        )

    optimiser = torch.optim.LBFGS([shared, own, bias, rates], max_iter=150, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        prior = (
            8 * own.square().sum() + 2 * (shared - expected).square().sum() + (rates + 4).square().sum() / 4
        )
        value = (prior - torch.logaddexp(*log_joint(sample, given)).sum()) / len(rows)
        value.backward()
        return value

    with torch.enable_grad():
        optimiser.step(loss)
    with torch.no_grad():
        belongs, does_not = log_joint(clues, tags)
        return torch.where(labelled[:, None], belongs - does_not, (clues * (shared + own)).sum(2) + bias)
