"""Losses. Each takes logits (batch, classes) and labels (batch,), and returns one value for each row."""

import inspect
import math
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Protocol

import torch.nn.functional as F
from torch import Tensor, nn

from plc_lightning.errors import require

#: What a loss receives besides the logits and the labels, if it has a parameter of that name.
LOSS_CONTEXT = ("indices", "epoch", "num_rows", "num_classes", "checked", "soft_labels")


class Loss(Protocol):
    """Logits (batch, classes) and labels (batch,) → one value for each row, (batch,).

    It may also name any of these parameters: `indices`, the rows' numbers in the training set, (batch,);
    `epoch`, counted from 0; `num_rows`; `num_classes`; `checked`, (batch,) bool, the rows that a person has
    checked; `soft_labels`, (batch, classes). A loss with weights or state is an `nn.Module`.

    Example:
        >>> def fading(logits, labels, epoch):
        ...     return F.cross_entropy(logits, labels, reduction="none", label_smoothing=0.2 / (1 + epoch))
    """

    def __call__(self, *args: Any, **kwargs: Any) -> Tensor: ...


def context_asked_for(loss: Loss) -> tuple[str, ...]:
    """The names in `LOSS_CONTEXT` that the loss takes."""
    if inspect.isroutine(loss) or isinstance(loss, partial):
        return _context_named_by(loss)
    return _context_named_by(type(loss).forward if isinstance(loss, nn.Module) else type(loss).__call__)


@lru_cache(maxsize=16)
def _context_named_by(function: Any) -> tuple[str, ...]:
    parameters = inspect.signature(function).parameters
    return tuple(name for name in LOSS_CONTEXT if name in parameters)


@dataclass(frozen=True)
class CrossEntropy:
    def __call__(self, logits: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(logits, labels, reduction="none")


@dataclass(frozen=True)
class GeneralizedCrossEntropy:
    """GCE, (1 - p^q) / q with p the label's probability. Zhang and Sabuncu, NeurIPS 2018."""

    q: float = 0.7

    def __post_init__(self) -> None:
        require(0 < self.q <= 1, f"q must be above 0 and at most 1, not {self.q}.")

    def __call__(self, logits: Tensor, labels: Tensor) -> Tensor:
        log_p = -F.cross_entropy(logits, labels, reduction="none")
        return (1 - (self.q * log_p).exp()) / self.q


@dataclass(frozen=True)
class SymmetricCrossEntropy:
    """SL, α·CE + β·RCE, where the reverse term takes log 0 as log 1e-4. Wang et al., ICCV 2019."""

    alpha: float = 0.1
    beta: float = 1.0

    def __post_init__(self) -> None:
        require(min(self.alpha, self.beta) >= 0, "alpha and beta must be 0 or more.")

    def __call__(self, logits: Tensor, labels: Tensor) -> Tensor:
        forward = F.cross_entropy(logits, labels, reduction="none")
        reverse = -math.log(1e-4) * (1 - (-forward).exp())
        return self.alpha * forward + self.beta * reverse
