"""How each annotator errs: P(answer | true class), as in Dawid and Skene's model.

A given label is one annotator's answer. Rates and confusions are pooled over classes and annotators, so that
one with few answers is taken to be like the rest.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.correction.minimiser import gaussian_penalty
from plc_lightning.correction.model.settings import Settings

#: Past so many, no data set has the rows to tell which class is mistaken for which, and by whom.
MAX_CONFUSIONS = 100_000

#: Log-odds by name, each 0 before any data.
Errors = dict[str, Tensor]


def unknown_errors(annotators: int, classes: int) -> Errors:
    errors: Errors = {}
    for count, whose in ((1, ""), (annotators, " of each"))[: 1 + (annotators > 1)]:
        shapes: dict[str, tuple[int, ...]] = {"rate": (1,), "rate by class": (classes,)}
        if count * classes**2 <= MAX_CONFUSIONS:
            # Where the errors go: to a favourite answer, and to one for each class.
            shapes |= {"to a favourite": (1, classes), "to": (classes, classes)}
        errors |= {name + whose: torch.zeros(count, *shape) for name, shape in shapes.items()}
    return errors | ({"echo": torch.zeros(annotators)} if annotators > 1 else {})


def log_chances(errors: Errors, votes: Tensor, true: Tensor, settings: Settings) -> Tensor:
    """(votes, candidates): log P(the vote | the class in `true`).

    A vote is row, annotator and class. A second opinion also has the row's label, which it may merely echo.
    """
    annotator, vote, classes = votes[:, 1:2], votes[:, 2:3], errors["rate by class"].shape[1]

    def pooled(kind: str) -> Tensor:
        return sum((each for name, each in errors.items() if name.startswith(kind)), torch.tensor(0.0))

    rates = pooled("rate") + settings.first_rate
    is_wrong, destination = rates[annotator % len(rates), true], torch.tensor(-math.log(classes - 1))
    if "to" in errors:
        shares = pooled("to").masked_fill(torch.eye(classes, dtype=torch.bool), -1e4).log_softmax(2)
        destination = shares[annotator % len(shares), true, vote]
    chances = torch.where(true == vote, 0, is_wrong + destination) - F.softplus(is_wrong)
    if votes.shape[1] == 3:
        return chances
    # Rare before any data, but it may be anything.
    echo, label = 2 * (settings.first_rate + errors["echo"][annotator]), votes[:, 3:]
    either = torch.where(vote == label, torch.logaddexp(chances, echo), chances) - F.softplus(echo)
    return torch.where(label >= 0, either, chances)


def error_penalty(errors: Errors) -> Tensor:
    return gaussian_penalty(torch.cat([each.flatten() for each in errors.values()]), 1)
