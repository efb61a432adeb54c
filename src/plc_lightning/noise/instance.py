"""Instance-dependent noise (Xia, Liu, Han, Wang, Gong, Liu, Niu, Tao and Sugiyama, NeurIPS 2020)."""

from typing import Any

import torch
from scipy.stats import truncnorm
from torch import Tensor

from plc_lightning.errors import require
from plc_lightning.noise.iid import check_rate

ROWS_AT_ONCE = 4096


def instance_noise(
    labels: Tensor,
    inputs: Any,
    num_classes: int,
    generator: torch.Generator,
    rate: float,
    deviation: float = 0.1,
) -> Tensor:
    """Move labels by their rows' features.

    Each row has its own rate, from a normal around `rate`, cut to 0 and 1.

    Its wrong class is drawn from the softmax of its input times a random matrix, one for each class. Pixels
    count from 0 to 1.
    """
    check_rate(rate)
    require(deviation > 0, f"deviation must be above 0, not {deviation}.")
    require(
        isinstance(inputs[0], Tensor) and inputs[0].numel(),
        "This noise needs pixels or features. Use noise=uniform.",
    )
    # Drawn first, so that the validation split gets the same matrices.
    seeds = torch.randint(2**62, (num_classes,), generator=generator).tolist()
    quantiles = torch.rand(len(labels), generator=generator, dtype=torch.float64)
    rates = truncnorm.ppf(quantiles, -rate / deviation, (1 - rate) / deviation, rate, deviation)
    flips = torch.rand(len(labels), generator=generator) < torch.from_numpy(rates)
    given = labels.clone()
    for label in labels[flips].unique().tolist():
        matrix = torch.randn(
            inputs[0].numel(), num_classes, generator=torch.Generator().manual_seed(seeds[label])
        )
        for rows in (flips & (labels == label)).nonzero().flatten().split(ROWS_AT_ONCE):
            points = torch.stack([inputs[row].flatten() for row in rows.tolist()])
            scores = (points / 255 if points.dtype == torch.uint8 else points.float()) @ matrix
            scores[:, label] = -torch.inf
            given[rows] = torch.multinomial(scores.softmax(1), 1, generator=generator).flatten()
    return given
