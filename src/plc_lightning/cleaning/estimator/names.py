"""What the classes' names say of each row. No label is used, so a labeller's habit cannot hide in it."""

import torch
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.cleaning.estimator.space import NEAR
from plc_lightning.correction.neighbours import neighbour_mean

CLUSTERING_STEPS = 3


def centred(cosines: Tensor) -> Tensor:
    """(rows, classes). Some words are near to every row. A class without a name scores 0."""
    return (cosines - cosines.nanmean(0)).nan_to_num()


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
