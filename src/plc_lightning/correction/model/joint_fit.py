"""The terms' weights and each annotator's rates of error: those under which the labels are likeliest."""

import math

import torch
from torch import Tensor

from plc_lightning.correction.minimiser import gaussian_penalty, minimise
from plc_lightning.correction.model.errors import error_penalty, log_chances, unknown_errors
from plc_lightning.correction.model.settings import Settings

#: Rows are in random order, and the first of them are enough to fit on.
FITTED_ROWS = 6000


class JointFit:
    """Fitted to `votes`, (votes, 3) by row, which count by their annotators' `says`.

    Args:
        terms: (rows, candidates, terms) scores for `classes`, (rows, candidates).
        worth: (rows,) how much each row counts: under 1 if it repeats what the others of its group say.
        shape: The numbers of annotators and of classes.

    Attributes:
        scores: (rows, candidates) the true class's logits, from the terms alone.
    """

    def __init__(
        self,
        terms: Tensor,
        classes: Tensor,
        votes: Tensor,
        says: Tensor,
        worth: Tensor,
        shape: tuple[int, int],
        settings: Settings,
    ) -> None:
        self._classes, self._settings, self.worth = classes, settings, worth
        votes, self._says = first_rows(votes), says
        rows, row_of_vote = votes[:, 0].unique_consecutive(return_inverse=True)
        sample, candidates, true, count = terms[rows], classes[rows], classes[votes[:, 0]], terms.shape[2]

        def loss(weights: Tensor, bias: Tensor, **errors: Tensor) -> Tensor:
            priors = gaussian_penalty(weights - weights.sum() / max(1, count), 1)
            priors += gaussian_penalty(weights.exp().sum(), settings.slope_prior)
            priors += gaussian_penalty(bias, 1) + error_penalty(errors)
            scores = _weighted(sample, candidates, weights, bias)
            # Each class that is no candidate counts as much as the weakest that is.
            others = scores.amin(1, keepdim=True) + math.log(shape[1] - scores.shape[1] + 1e-9)
            log_probs = scores - torch.logaddexp(scores.logsumexp(1, keepdim=True), others)
            joint = log_probs.index_add(
                0, row_of_vote, says[votes[:, 1:2]] * log_chances(errors, votes, true, settings)
            )
            # The root keeps L-BFGS's first step in proportion, for few rows and for many.
            return (priors - worth[rows] @ joint.logsumexp(1)) / len(rows) ** 0.5

        weights = torch.full((count,), -math.log(max(1, count)))
        self._errors = minimise(loss, weights=weights, bias=torch.zeros(shape[1]), **unknown_errors(*shape))
        self.scores = _weighted(terms, classes, self._errors.pop("weights"), self._errors.pop("bias"))

    def log_chances(self, votes: Tensor) -> Tensor:
        """(votes, candidates): log P(the vote | the candidate is true), times its annotator's say."""
        return self._says[votes[:, 1:2]] * log_chances(
            self._errors, votes, self._classes[votes[:, 0]], self._settings
        )


def first_rows(votes: Tensor) -> Tensor:
    return votes[votes[:, 0] <= votes[:, 0].unique_consecutive()[:FITTED_ROWS][-1]]


def by_row(of_votes: Tensor, votes: Tensor, like: Tensor) -> Tensor:
    """The sums of (votes, candidates) values for each row."""
    return torch.zeros_like(like).index_add_(0, votes[:, 0], of_votes)


def _weighted(terms: Tensor, classes: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
    # Never negative: the difference between two terms would give away the label that they left out.
    return terms @ weights.exp() + bias[classes]
