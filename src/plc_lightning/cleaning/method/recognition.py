"""Whether the features say anything about each class."""

from collections.abc import Iterable

import torch
from torch import Tensor

#: Standard errors. By chance, about one class in 700 gets so far.
RECOGNISED_AT = 3.0


def recognition(chunks: Iterable[tuple[Tensor, Tensor]], num_classes: int) -> Tensor:
    """(classes,), from 0 to 1: how surely a class's score is higher for its own rows than for the rest.

    `chunks` holds scores and their rows' labels.
    """
    sizes, own, total, squares = torch.zeros(4, num_classes, dtype=torch.double)
    for scores, labels in chunks:
        sizes += labels.bincount(minlength=num_classes)
        own += labels.bincount(scores.gather(1, labels[:, None])[:, 0], num_classes)
        total += scores.sum(0)
        squares += scores.square().sum(0)
    rows = sizes.sum()
    mean = total / rows
    variance = (squares / rows - mean.square()).clamp(min=1e-12)
    standard_errors = (own - sizes * mean) / (sizes * (1 - sizes / rows) * variance).sqrt().clamp(min=1e-12)
    return torch.sigmoid(3 * (standard_errors - RECOGNISED_AT))
