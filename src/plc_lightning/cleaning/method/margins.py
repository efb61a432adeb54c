"""How far each row lies from the border of its predicted class, and whether borders run through gaps."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

#: Margins are measured in units of this quantile of theirs: a row at 1 or more lies deep in its class.
DEEP_QUANTILE = 0.8
#: A row counts as on a border by exp(-margin / this).
BORDER_WIDTH = 0.2
#: The share of rows on a border. It is about 0.2 where borders cut through a single Gaussian cloud.
CROWDED, SPARSE = 0.14, 0.10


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


def separation(scores: Tensor, labels: Tensor) -> float:
    """From 0, where classes shade into each other, to 1, where they are clusters with gaps between them.

    Labels alone cannot tell a wrong label near a border from a right one in classes that overlap. The
    features can: where few rows lie on the borders, the classes hardly overlap.
    """
    classes = scores.shape[1]
    predicted, lead, _ = measure_margins([scores])
    on_border = predicted.bincount(torch.exp(-lead / BORDER_WIDTH), classes)
    # A class that is never predicted counts as all border.
    crowding = (on_border + 0.1) / (predicted.bincount(minlength=classes) + 0.1)
    share = float(crowding[labels].mean())
    return min(1, max(0, (CROWDED - share) / (CROWDED - SPARSE)))
