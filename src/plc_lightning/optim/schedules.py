"""Learning-rate schedules. Each maps (epochs done, as a fraction too; epochs in all) to a factor."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from plc_lightning.errors import require

Schedule = Callable[[float, int], float]


@dataclass(frozen=True)
class Cosine:
    """A rate that rises in a line over the share `rise` of the run, then falls to 0 along half a cosine."""

    rise: float = 0.0

    def __post_init__(self) -> None:
        require(0 <= self.rise < 1, f"rise must be at least 0 and under 1, not {self.rise}.")

    def __call__(self, epoch: float, epochs: int) -> float:
        progress = epoch / epochs
        if progress < self.rise:
            return progress / self.rise
        return (1 + math.cos(math.pi * (progress - self.rise) / (1 - self.rise))) / 2


@dataclass(frozen=True)
class Steps:
    """A rate that is multiplied by `gamma` at the start of each epoch in `milestones`."""

    milestones: tuple[int, ...]
    gamma: float

    def __post_init__(self) -> None:
        require(self.gamma > 0, f"gamma must be above 0, not {self.gamma}.")

    def __call__(self, epoch: float, epochs: int) -> float:
        return self.gamma ** sum(epoch >= milestone for milestone in self.milestones)
