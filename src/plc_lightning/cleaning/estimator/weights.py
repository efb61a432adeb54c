"""Weigh each kind of features by what it says of the labels."""

import torch
from torch import Tensor

from plc_lightning.correction import space
from plc_lightning.correction.ridge import Ridge

#: A kind of features that tells nothing keeps this weight beside the one that tells most.
MIN_BLOCK_WEIGHT = 0.01
#: Importance that is spread over more columns, as in an embedding, mostly reflects the wrong labels.
MAX_WEIGHTED_COLUMNS = 64


def feature_weights(
    blocks: space.Blocks, labels: Tensor, num_classes: int, importance: Tensor | None
) -> Tensor:
    """For each column. Features that say nothing of the labels would otherwise blur every distance."""
    weights = [torch.ones(block.shape[1]) for block in blocks.all]
    if importance is not None and (importance.sum() / importance.norm()) ** 2 < MAX_WEIGHTED_COLUMNS:
        weights[-1] = importance.sqrt()
    if len(weights) == 1:
        return weights[0]
    points = [space.joined([block], weight) for block, weight in zip(blocks.all, weights, strict=True)]
    skills = torch.tensor([Ridge(block, len(labels)).explained(labels, num_classes) for block in points])
    shares = (skills / skills.max().clamp(min=1e-9)).clamp(min=MIN_BLOCK_WEIGHT)
    scales = (shares / torch.stack([block.square().sum(1).mean() + 1e-12 for block in points])).sqrt()
    return torch.cat([weight * scale for weight, scale in zip(weights, scales, strict=True)])
