"""Give each of a network's input features mean 0 and deviation 1."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Scaling:
    mean: tuple[float, ...] = ()
    scale: tuple[float, ...] = ()

    @classmethod
    def fit(cls, features: np.ndarray) -> Self:
        # Late, so that refusing an input does not wait for it. NumPy's float32 sums are less exact.
        import torch

        values = torch.from_numpy(features)
        std = values.std(0, correction=0)
        return cls(tuple(values.mean(0).tolist()), tuple(std.where(std > 0, 1).tolist()))

    def apply_(self, features: np.ndarray) -> np.ndarray:
        """Standardise, in place, as many of the first columns as were fitted."""
        fitted = features[:, : len(self.mean)]
        fitted -= np.array(self.mean, np.float32)
        fitted /= np.array(self.scale, np.float32)
        return features
