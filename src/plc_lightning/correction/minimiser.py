"""Find the most probable values of a few parameters."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor


def minimise(
    loss: Callable[..., Tensor], steps: int = 60, least_gain: float = 1e-6, /, **start: Tensor
) -> dict[str, Tensor]:
    """The values at which `loss` is least, by L-BFGS. It takes the names in `start` as keywords.

    It stops after a step that gains less than `least_gain`. The L-BFGS is SciPy's, because importing
    `torch.optim` takes longer than a whole round of checks.
    """
    sizes = [value.numel() for value in start.values()]

    def named(flat: Tensor) -> dict[str, Tensor]:
        parts = zip(start.items(), flat.split(sizes), strict=True)
        return {name: part.view(value.shape) for (name, value), part in parts}

    def evaluate(point: np.ndarray) -> tuple[float, np.ndarray]:
        flat = torch.tensor(point, dtype=torch.float32, requires_grad=True)
        with torch.enable_grad():
            value = loss(**named(flat))
        return value.item(), torch.autograd.grad(value, flat)[0].double().numpy()

    first = torch.cat([value.flatten() for value in start.values()]).double().numpy()
    options = {"maxiter": steps, "ftol": least_gain}
    best = minimize(evaluate, first, jac=True, method="L-BFGS-B", options=options)
    return named(torch.from_numpy(best.x).float())


def gaussian_penalty(values: Tensor, deviation: float) -> Tensor:
    """The negative log of a normal prior around 0."""
    return values.square().sum() / (2 * deviation**2)
