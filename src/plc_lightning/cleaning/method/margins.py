"""How far each row lies from the border of its predicted class, and whether borders run through gaps."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from plc_lightning.cleaning.method.fitting import ramp

#: Margins are measured in units of this quantile of theirs: a row at 1 or more lies deep in its class.
DEEP_QUANTILE = 0.8
#: A row counts as on a border by exp(-margin / this).
BORDER_WIDTH = 0.2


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
    """How many rows lie on borders: 1 where they cut through one Gaussian cloud, less between clusters."""
    classes = scores.shape[1]
    predicted, lead, _ = measure_margins([scores])
    on_border = predicted.bincount(_on_border(lead), classes)
    # A class that is never predicted counts as all border.
    shares = (on_border + 0.1) / (predicted.bincount(minlength=classes) + 0.1)
    # Few rows leave gaps by chance.
    chance = 1 / len(labels) ** 0.5
    return float(shares[labels].mean() / _on_border_in_a_cloud(min(classes, 100))) + chance


def separation(margins: Margins, given: Tensor, crowded: float, num_classes: int) -> float:
    """How far a dispute on a border may be blamed on the label, from 0 to 1.

    Labels alone cannot tell a wrong label near a border from a right one in classes that overlap. Two things
    can: where few rows lie on the borders, the classes hardly overlap; and whoever errs deep in a class errs
    on its borders too.
    """
    deep = margins.lead >= margins.lead.quantile(0.6)
    disputed = float((margins.predicted != given)[deep].float().mean())
    # Wrong labels blur the scores, and make clusters look more crowded than they are: many small ones most.
    blur = (0.4 + 0.4 * ramp(num_classes, 4, 10)) * disputed
    # With no sign of a gap, or past a third of the deep rows, weak features are the likelier cause.
    crowded -= blur * ramp(crowded, 1.0, 0.9) * ramp(disputed, 0.42, 0.28)
    clusters = ramp(crowded, 0.64, 0.46) * ramp(disputed, 0.003, 0.01)
    return max(clusters, ramp(crowded, 0.88, 0.66) * ramp(disputed, 0.015, 0.03))


def _on_border(lead: Tensor) -> Tensor:
    return torch.exp(-lead / BORDER_WIDTH)


@cache
def _on_border_in_a_cloud(classes: int) -> Tensor:
    cloud = torch.randn(20_000, classes, generator=torch.Generator().manual_seed(0))
    return _on_border(measure_margins([cloud]).lead).mean()
