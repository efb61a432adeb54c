"""Weigh each kind of features by what it says of the labels."""

import torch
from torch import Tensor

from plc_lightning.correction import space
from plc_lightning.correction.ridge import Ridge


def feature_weights(
    blocks: space.Blocks, labels: Tensor, num_classes: int, importance: Tensor | None
) -> Tensor:
    """A weight for each column, so that features which say nothing of the labels blur no distance."""
    weights = [torch.ones(block.shape[1]) for block in blocks.all]
    # Importance that is spread over as many columns as an embedding's mostly reflects the wrong labels.
    if importance is not None and (importance.sum() / importance.norm()) ** 2 < space.EMBEDDING_WIDTH / 2:
        weights[-1] = importance.sqrt()
    if len(weights) == 1:
        return weights[0]
    points = [space.joined([block], weight) for block, weight in zip(blocks.all, weights, strict=True)]
    skills = torch.tensor([Ridge(block, len(labels)).explained(labels, num_classes) for block in points])
    # A skill that chance could give is the least that a kind is granted.
    shares = skills.clamp(min=1 / len(labels)) / skills.max().clamp(min=1 / len(labels))
    scales = (shares / torch.stack([block.square().sum(1).mean() + 1e-12 for block in points])).sqrt()
    return torch.cat([weight * scale for weight, scale in zip(weights, scales, strict=True)])
