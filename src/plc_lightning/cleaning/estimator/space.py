"""Put features on a scale where distances mean something, whether they are embeddings or raw columns."""

import torch
from torch import Tensor

from plc_lightning.correction.neighbours import neighbour_mean, principal_axes

EMBEDDING_WIDTH = 128
EMBEDDING_MAX_SPREAD = 20
MAX_WIDTH = 1024
NEAR = 10


def looks_like_embeddings(features: Tensor) -> bool:
    """Many columns on one scale. Arrays of raw columns are narrow, or mix their units."""
    spread = features[:20_000].std(0, correction=0)
    return len(spread) >= EMBEDDING_WIDTH and bool(spread.max() < EMBEDDING_MAX_SPREAD * spread.median())


def scale_embeddings_(features: Tensor) -> Tensor:
    """Centred and of unit length, so that distance follows the angle. In place."""
    features -= features.mean(0)
    return features.div_(features.norm(dim=1, keepdim=True).clamp_(min=1e-30))


def scale_columns_(features: Tensor) -> Tensor:
    """Standardised, with outliers drawn in. Indicator columns stay as they are, or rare ones would rule."""
    for columns in features.split(64, dim=1):
        wide = columns.double()
        is_indicator = ((wide == 0) | (wide == 1)).all(0)
        standard = (wide - wide.mean(0)) / wide.std(0, correction=0).clamp(min=1e-30)
        columns.copy_(torch.where(is_indicator, wide, 2 * torch.asinh(standard / 2)))
    return features.sub_(features.mean(0))


def joined(blocks: list[Tensor], weights: Tensor) -> Tensor:
    """The blocks side by side, each column times its weight. Ridge regression costs the width squared."""
    points = torch.cat(blocks, dim=1).mul_(weights)
    return points if points.shape[1] <= MAX_WIDTH else points @ principal_axes(points, MAX_WIDTH // 2)


def smoothed(points: Tensor, neighbours: Tensor) -> Tensor:
    """Half a row's own features and half its neighbours'. That takes noise out of embeddings alone."""
    if points.shape[1] < EMBEDDING_WIDTH:
        return points
    return neighbour_mean(points, neighbours[:, :NEAR]).add_(points).div_(2)
