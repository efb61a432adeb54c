"""Noise that looks at the label alone, never at the input."""

import torch
from torch import Tensor

from plc_lightning.errors import require


def check_rate(rate: float) -> None:
    require(0 <= rate <= 1, f"A noise rate must lie in 0 to 1, not {rate}. Write 35% as 0.35.")


def no_noise(labels: Tensor) -> Tensor:
    return labels


def uniform_noise(labels: Tensor, num_classes: int, generator: torch.Generator, rate: float) -> Tensor:
    """Move each label, with probability `rate`, to any other class."""
    others = (labels + torch.randint(1, num_classes, labels.shape, generator=generator)) % num_classes
    return _replace_some(labels, others, rate, generator)


def symmetric_noise(
    labels: Tensor, num_classes: int, generator: torch.Generator, rate: float, with_true_class: bool = True
) -> Tensor:
    """Draw each label anew with probability `rate`: from all classes, or from the other ones."""
    if not with_true_class:
        return uniform_noise(labels, num_classes, generator, rate)
    return _replace_some(
        labels, torch.randint(num_classes, labels.shape, generator=generator), rate, generator
    )


def asymmetric_noise(
    labels: Tensor, num_classes: int, confusions: dict[int, int], generator: torch.Generator, rate: float
) -> Tensor:
    """Move each label, with probability `rate`, as `confusions` says; if that is empty, to the next class."""
    moves = confusions or {label: (label + 1) % num_classes for label in range(num_classes)}
    targets = torch.tensor([moves.get(label, label) for label in range(num_classes)])
    return _replace_some(labels, targets[labels], rate, generator)


def _replace_some(labels: Tensor, replacements: Tensor, rate: float, generator: torch.Generator) -> Tensor:
    check_rate(rate)
    return torch.where(torch.rand(labels.shape, generator=generator) < rate, replacements, labels)
