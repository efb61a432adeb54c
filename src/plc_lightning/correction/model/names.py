"""What the classes' names say of each row. No label is used, so a labeller's habit cannot hide in it."""

import torch
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.correction.minimiser import gaussian_penalty, minimise
from plc_lightning.correction.model.joint_fit import FITTED_ROWS
from plc_lightning.correction.model.settings import Settings
from plc_lightning.correction.model.terms import Terms
from plc_lightning.correction.neighbours import neighbour_mean
from plc_lightning.correction.space import NEAR

CLUSTERING_STEPS = 3


def centred(cosines: Tensor) -> Tensor:
    """(rows, classes) the names' scores less their means, since some words are near to every row.

    No name scores 0.
    """
    return (cosines - cosines.nanmean(0)).nan_to_num()


def second_opinion(terms: Terms, votes: Tensor, scores: Tensor, settings: Settings) -> Tensor:
    """(rows, candidates) log-odds from the names alone, to be added to those of the other `scores`.

    Beside classifiers of the labels the names get little weight, as those also learn the labeller's habits.
    So they are weighed once more on their own, by how near they come to predicting the labels as well.
    """
    if "names" not in terms.scores:
        return torch.zeros_like(scores)
    stacked = terms.stacked(["names"])
    rows, labels = votes[:FITTED_ROWS, 0], votes[:FITTED_ROWS, 2]
    place = (terms.classes[rows] == labels[:, None]).byte().argmax(1)
    prior = (labels.bincount(minlength=int(terms.classes.max()) + 1) + 1).log()[terms.classes[rows]]

    def loss(weights: Tensor) -> Tensor:
        misfit = F.cross_entropy(stacked[rows] @ weights + prior, place)
        return misfit + gaussian_penalty(weights, settings.slope_prior) / len(rows)

    def skill(logits: Tensor) -> Tensor:
        right, by_chance = ((each.argmax(1) == place).float().mean() for each in (logits, prior))
        return (right - by_chance).clamp(min=1e-6)

    opinion = stacked @ minimise(loss, weights=torch.zeros(stacked.shape[2]))["weights"].clamp(min=0)
    opinion *= (skill(opinion[rows] + prior) / skill(scores[rows])).clamp(max=1)
    # What the other scores say already must not count twice.
    said = scores - scores.mean(1, keepdim=True)
    said -= said.mean(0)
    return opinion - said * (opinion * said).sum() / (said.square().sum() + 1e-9)


def named_clusters(name_scores: Tensor, points: Tensor, neighbours: Tensor) -> Tensor:
    """(classes, dimensions): the centres that k-means finds, starting from the rows nearest to each name.

    A word or two is a rough guide to a class. The rows that gather round it are a better one.
    """
    nearest = (name_scores + 2 * neighbour_mean(name_scores, neighbours[:, :NEAR])).argmax(1)
    for _ in range(CLUSTERING_STEPS):
        centres = F.normalize(
            torch.zeros(name_scores.shape[1], points.shape[1]).index_add_(0, nearest, points)
        )
        nearest = (points @ centres.T).argmax(1)
    return centres
