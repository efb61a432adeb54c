"""Open-set noise: some inputs are replaced by ones that belong to no class (Wang et al., CVPR 2018)."""

from typing import NamedTuple

import torch
from torch import Tensor

from plc_lightning.errors import require
from plc_lightning.noise.iid import check_rate


class Replaced(NamedTuple):
    """What a noise returns to replace the inputs of some `rows`. No label is right for those rows.

    Example:
        >>> def blank(labels, inputs):
        ...     return Replaced(labels, torch.arange(100), torch.zeros_like(inputs[:100]))
    """

    #: Of all rows.
    labels: Tensor
    rows: Tensor
    inputs: Tensor


def replace_inputs(
    labels: Tensor, inputs: Tensor, generator: torch.Generator, rate: float, outside: Tensor | None = None
) -> Replaced:
    """Give a share `rate` of the rows an input from `outside`, or else their own values in a random order."""
    check_rate(rate)
    rows = torch.randperm(len(labels), generator=generator)[: round(rate * len(labels))].sort().values
    if outside is None:
        values = inputs[rows].flatten(1)
        shuffled = values.gather(1, torch.rand(values.shape, generator=generator).argsort(1))
        return Replaced(labels, rows, shuffled.view_as(inputs[rows]))
    require(len(rows) <= len(outside), f"The source has only {len(outside):,} inputs. Lower noise.rate.")
    return Replaced(labels, rows, outside[torch.randperm(len(outside), generator=generator)[: len(rows)]])
