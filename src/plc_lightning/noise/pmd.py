"""Polynomial Margin Diminishing noise: the closer a row is to a class boundary, the likelier it flips.

Zhang, Zheng, Wu, Goswami and Chen, ICLR 2021. Each row ends as the most or the second most likely class
under η, the class posterior of a network trained on the clean labels.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from plc_lightning.errors import require
from plc_lightning.noise.iid import check_rate

PmdType = Literal[1, 2, 3]
Scaling = Literal["released", "paper"]

RATE_TOLERANCE = 0.01

#: τ as a function of the gap between the two largest values of η.
FLIP_FUNCTIONS: dict[int, Callable[[Tensor], Tensor]] = {
    1: lambda gap: (1 - gap**2) / 2,
    2: lambda gap: 1 - gap**3,
    3: lambda gap: 1 - (gap**3 + gap**2 + gap) / 3,
}


class NoisyLabels(NamedTuple):
    given: Tensor
    true: Tensor


def pmd_noise(
    labels: Tensor,
    posterior: Callable[[], Tensor],
    generator: torch.Generator,
    type: PmdType = 1,
    rate: float = 0.35,
    scaling: Scaling = "released",
    redraw: bool = False,
) -> NoisyLabels:
    """Make a share `rate` of the labels wrong. `posterior()` gives η, (rows, classes), and may be slow.

    A row takes its second class with probability 1 - (1 - τ)/c ("released") or c·τ ("paper").
    With `redraw`, the true labels are first drawn anew from η.
    """
    check_rate(rate)
    eta = posterior().double()
    true = torch.multinomial(eta, 1, generator=generator).flatten() if redraw else labels
    (largest, second_largest), (first, second) = (part.T for part in eta.topk(2))
    tau = FLIP_FUNCTIONS[type](largest - second_largest).clamp(0, 1)

    # With its random draw fixed, each row flips once c passes a value of its own. Raising c flips the rows
    # in that order, so a running sum lists every rate that some c gives.
    draw = torch.rand(len(labels), generator=generator, dtype=torch.float64)
    flips_at = (1 - tau) / (1 - draw) if scaling == "released" else draw / tau
    order = flips_at.argsort(stable=True)[: int(flips_at.isfinite().sum())]
    added_errors = ((second != true).long() - (first != true).long())[order]
    errors = torch.cat([(first != true).sum()[None], added_errors]).cumsum(0)
    rates = errors / len(labels)
    count = int((rates - rate).abs().argmin())
    require(
        abs(rates[count] - rate) <= RATE_TOLERANCE,
        f"PMD noise cannot reach a rate of {rate:.1%} here: the reachable range is {rates.min():.1%} to "
        f"{rates.max():.1%}, in steps of {1 / len(labels):.2%}. Choose noise.rate in that range, or "
        "noise=none for clean labels. The low end is the reference network's own error: "
        "raise noise.reference.epochs to lower it.",
    )
    given = first.clone()
    given[order[:count]] = second[order[:count]]
    return NoisyLabels(given, true)
