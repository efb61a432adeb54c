"""Whether an annotator is more than a classifier of the features that the cleaner has already.

Such a classifier looks like a perfect annotator, since the features explain its every answer, mistakes
included. A second classifier, fitted to the answers, is surprised by them only near its borders, and at
random. Anyone else shows: the label tends to side with a surprise, or some surprises lie deep in a class.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.correction.minimiser import gaussian_penalty, minimise
from plc_lightning.correction.model.settings import Settings


def insight(scores: Tensor, classes: Tensor, votes: Tensor, says: Tensor, settings: Settings) -> float:
    """From 0, for answers that are just what a classifier would give, to 1.

    Args:
        scores: (votes, candidates, terms) for `classes`, (votes, candidates). None has seen its own row.
        votes: (votes, 4): row, annotator, answer, and the given label or -1. They count by their `says`.
    """
    is_answer, is_label = classes == votes[:, 2:3], classes == votes[:, 3:]
    # An answer that is no candidate counts as the weakest that is.
    place = torch.where(is_answer.any(1), is_answer.byte().argmax(1), scores.sum(2).argmin(1))
    worth, scale, others = says[votes[:, 1]], len(votes) ** 0.5, classes.shape[1] - 1

    def loss(
        weights: Tensor, bias: Tensor, siding: Tensor | float = 0, slips: Tensor | None = None
    ) -> Tensor:
        logits = scores @ weights + bias[classes] + (siding * is_label).abs()
        chances = -F.cross_entropy(logits, place, reduction="none")
        if slips is not None:
            chances = torch.logaddexp(chances, slips - math.log(others + 1)) - F.softplus(slips)
        priors = gaussian_penalty(weights, settings.slope_prior) + gaussian_penalty(bias, 1)
        return (priors - worth @ chances) / scale

    plain = minimise(loss, weights=torch.zeros(scores.shape[2]), bias=torch.zeros(int(classes.max()) + 1))
    richer = minimise(loss, **plain, siding=torch.ones(1), slips=torch.tensor([settings.first_rate]))
    plain_loss = loss(**plain)
    beyond = scale * (plain_loss - loss(**richer)) - settings.teaching_cost
    # Where the classes lie apart there is no border to err on, and a constant rate of slips fits as well.
    logits = scores @ plain["weights"] + plain["bias"][classes]
    # One stray row makes no border.
    wrong, count = (worth @ (logits.argmax(1) != place).float() - 1).clamp(min=0), worth.sum()
    constant = -torch.xlogy(wrong, wrong / count / others) - torch.xlogy(count - wrong, 1 - wrong / count)
    on_borders = constant - scale * plain_loss - settings.teaching_cost
    return float(1 - on_borders.sigmoid() * (-beyond.clamp(min=0)).exp())
