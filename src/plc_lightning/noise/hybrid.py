"""Uniform or asymmetric noise on top of labels that are noisy already."""

from typing import Literal

import torch
from torch import Tensor

from plc_lightning.noise.iid import asymmetric_noise, uniform_noise

Kind = Literal["uniform", "asymmetric"]


def add_noise(
    labels: Tensor,
    num_classes: int,
    confusions: dict[int, int],
    generator: torch.Generator,
    kind: Kind,
    rate: float,
) -> Tensor:
    if kind == "uniform":
        return uniform_noise(labels, num_classes, generator, rate)
    return asymmetric_noise(labels, num_classes, confusions, generator, rate)
