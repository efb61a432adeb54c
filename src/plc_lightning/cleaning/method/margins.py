"""How far each row lies from the border of its predicted class, and whether borders run through gaps."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from plc_lightning.cleaning.method.fitting import ramp

#: Margins are measured in units of this quantile of theirs: a row at 1 or more lies deep in its class.
DEEP_QUANTILE = 0.8
#: A row counts as on a border by exp(-margin / this).
BORDER_WIDTH = 0.2
#: Wrong labels blur the scores: each share of deep rows in dispute adds this much to the crowding.
CROWDING_BY_NOISE = 0.1


class Margins(NamedTuple):
    predicted: Tensor
    #: The lead of the predicted class over the next, in units of `unit`.
    lead: Tensor
    unit: float

    @property
    def shallowness(self) -> Tensor:
        """1 on a border, and 0 deep in a class."""
        return (1 - self.lead).clamp(min=0)


def measure_margins(scores: Iterable[Tensor]) -> Margins:
    """`scores` holds (rows, classes) tensors, a few rows in each."""
    tops = [part.topk(2) for part in scores]
    lead = torch.cat([top.values[:, 0] - top.values[:, 1] for top in tops])
    unit = float(lead.quantile(DEEP_QUANTILE)) + 1e-6
    return Margins(torch.cat([top.indices[:, 0] for top in tops]), lead / unit, unit)


def crowding(scores: Tensor, labels: Tensor) -> float:
    """The share of a class's rows that lie on a border: about 0.2 where borders cut one Gaussian cloud."""
    classes = scores.shape[1]
    predicted, lead, _ = measure_margins([scores])
    on_border = predicted.bincount(torch.exp(-lead / BORDER_WIDTH), classes)
    # A class that is never predicted counts as all border.
    shares = (on_border + 0.1) / (predicted.bincount(minlength=classes) + 0.1)
    return float(shares[labels].mean())


def separation(margins: Margins, given: Tensor, crowded: float, num_classes: int) -> float:
    """How far a dispute on a border may be blamed on the label, from 0 to 1.

    Labels alone cannot tell a wrong label near a border from a right one in classes that overlap. Two things
    can: where few rows lie on the borders, the classes hardly overlap; and whoever errs deep in a class errs
    on its borders too.
    """
    deep = margins.lead >= margins.lead.quantile(0.6)
    disputed = float((margins.predicted != given)[deep].float().mean())
    crowded -= CROWDING_BY_NOISE * disputed
    if num_classes == 2:
        return ramp(crowded, 0.145, 0.11)
    clusters = ramp(crowded, 0.14, 0.10) * ramp(disputed, 0.003, 0.01)
    return max(clusters, ramp(crowded, 0.21, 0.15) * ramp(disputed, 0.015, 0.03))
