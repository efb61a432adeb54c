"""Weigh each kind of features by what it says of the labels."""

import torch
from torch import Tensor

from plc_lightning.correction import space
from plc_lightning.correction.model.settings import Settings
from plc_lightning.correction.ridge import Ridge


def feature_weights(
    blocks: space.Blocks, labels: Tensor, num_classes: int, importance: Tensor | None, settings: Settings
) -> Tensor:
    """A weight for each column, so that features which say nothing of the labels blur no distance."""
    weights = [torch.ones(block.shape[1]) for block in blocks.all]
    if importance is not None and (importance.sum() / importance.norm()) ** 2 < settings.max_weighted_columns:
        weights[-1] = importance.sqrt()
    if len(weights) == 1:
        return weights[0]
    points = [space.joined([block], weight) for block, weight in zip(blocks.all, weights, strict=True)]
    skills = torch.tensor([Ridge(block, len(labels)).explained(labels, num_classes) for block in points])
    shares = (skills / skills.max().clamp(min=1e-9)).clamp(min=settings.min_block_weight)
    scales = (shares / torch.stack([block.square().sum(1).mean() + 1e-12 for block in points])).sqrt()
    return torch.cat([weight * scale for weight, scale in zip(weights, scales, strict=True)])
