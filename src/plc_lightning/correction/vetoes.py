"""Changes that a network proposes for a fault of its own: it prefers large classes, or is too weak."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from plc_lightning.correction.labels import LabelBuffer
from plc_lightning.correction.safeguards import Hold
from plc_lightning.correction.window import PredictionWindow

#: A row keeps its label if it is so many times as typical of that class as of the proposed one.
TYPICAL = 2
#: In standard errors: by how much the neighbours must beat the network for it to count as weak.
CLEAR_LEAD = 3


class Veto(NamedTuple):
    """The `rows`, (rows,) bool, that may not leave their label, unless for the given one."""

    rows: Tensor
    hold: Hold


def rare_class_veto(proposed: Tensor, labels: LabelBuffer, window: PredictionWindow) -> Veto | None:
    """Protect rows that are typical of a rare class, going by the probability over the class's size."""
    sizes = labels.current.bincount(minlength=labels.num_classes)
    rows = (sizes[proposed] > TYPICAL * sizes[labels.current]).nonzero().flatten()
    if not len(rows):
        return None
    own, other = (
        window.probability(rows, each[rows]) / sizes[each[rows]] for each in (labels.current, proposed)
    )
    vetoed = torch.zeros(len(labels), dtype=torch.bool).index_put_((rows,), own > TYPICAL * other)
    message = "those rows are typical of a rare class, and the network prefers another only for its size"
    return Veto(vetoed, Hold("rare_class", 0, message))


def beats_network(votes: Tensor, predicted: Tensor, given: Tensor) -> bool:
    """McNemar's test, of how often the neighbours' vote and the network predict the given label."""
    wins, losses = (
        int(((one == given) & (other != given)).sum())
        for one, other in ((votes, predicted), (predicted, votes))
    )
    return wins - losses > CLEAR_LEAD * math.sqrt(wins + losses)


def with_vetoes(
    proposed: Tensor, labels: LabelBuffer, holds: list[Hold], vetoes: Iterable[Veto | None]
) -> tuple[Tensor, list[Hold]]:
    for rows, hold in filter(None, vetoes):
        held = rows & (proposed != labels.current) & (proposed != labels.given)
        if held.any():
            proposed = torch.where(held, labels.current, proposed)
            holds = [*holds, hold._replace(changes=int(held.sum()))]
    return proposed, holds
