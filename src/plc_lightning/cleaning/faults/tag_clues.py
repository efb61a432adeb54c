"""What says that a tag belongs on a row, without a look at that tag on the row or on its copies."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.cleaning.faults.neighbours import Neighbours
from plc_lightning.correction.neighbours import principal_axes

FOLDS = 10
LANDMARKS = 768
MAX_WIDTH = 512
PENALTIES = (0.03, 0.3, 3.0)
VOTERS = 16


def tag_clues(
    points: np.ndarray,
    tags: np.ndarray,
    labelled: np.ndarray,
    near: Neighbours,
    copies: np.ndarray | None,
    seed: int,
) -> Tensor:
    """(N, T, F): a regression on the features, the neighbours' tags, the row's other tags."""
    random = np.random.default_rng(seed)
    targets, known = torch.from_numpy(tags).float(), torch.from_numpy(labelled)
    share = targets[known].mean(0)
    centred = (targets - share) * known[:, None]
    fold = random.permutation(len(tags)) % FOLDS
    if copies is not None:
        fold = np.where(copies < 0, fold, fold[copies])
    features = _with_kernel(torch.from_numpy(points), random)
    predicted = _out_of_fold(features, centred, known, torch.from_numpy(fold))
    voters = torch.from_numpy(near.without_copies(copies, VOTERS) & labelled[near.indices]).float()
    weights = voters / voters.sum(1, keepdim=True).clamp(min=1)
    votes = F.embedding_bag(torch.from_numpy(near.indices), centred, mode="sum", per_sample_weights=weights)
    surprise = (centred - predicted) * known[:, None]
    clues = torch.stack([predicted, votes, _from_other_tags(surprise), _from_other_tags(centred)], 2)
    # On this scale the regression alone gives the log-odds of linear discriminant analysis.
    unexplained = surprise[known].square().mean(0).maximum(0.05 * share * (1 - share))
    return clues / unexplained[:, None]


def _with_kernel(points: Tensor, random: np.random.Generator) -> Tensor:
    """The points, and features whose products approximate a Gaussian kernel (Nyström's method)."""
    if points.shape[1] > MAX_WIDTH:
        points = points @ principal_axes(points, MAX_WIDTH)
    landmarks = points[random.permutation(len(points))[:LANDMARKS]]

    def kernel(rows: Tensor) -> Tensor:
        return torch.cdist(rows, landmarks).square_().neg_().exp_()

    values, vectors = torch.linalg.eigh(kernel(landmarks).double())
    whitening = (vectors / values.clamp(min=1e-3).sqrt()).float()
    features = torch.cat([points, kernel(points) @ whitening], 1)
    return features.sub_(features.mean(0))


def _out_of_fold(features: Tensor, targets: Tensor, known: Tensor, fold: Tensor) -> Tensor:
    """Ridge regression, with the penalty that predicts best."""
    held_out = [(fold == each) for each in range(FOLDS)]
    grams = [(part.T @ part) for part in (features[rows & known] for rows in held_out)]
    gram, moments = sum(grams), features.T @ targets
    predictions = torch.zeros(len(PENALTIES), *targets.shape)
    for rows, own in zip(held_out, grams, strict=True):
        wanted = moments - features[rows].T @ targets[rows]
        for place, penalty in enumerate(PENALTIES):
            factor = torch.linalg.cholesky(gram - own + penalty * torch.eye(len(own)))
            predictions[place, rows] = features[rows] @ torch.cholesky_solve(wanted, factor)
    return min(predictions, key=lambda predicted: float((predicted - targets)[known].square().sum()))


def _from_other_tags(values: Tensor) -> Tensor:
    """Each column's linear regression on the other columns."""
    gram = (values.T @ values).double()
    precision = torch.linalg.inv(gram + torch.diag(0.05 * gram.diagonal() + 5))
    return values - values @ (precision / precision.diagonal()).float()
