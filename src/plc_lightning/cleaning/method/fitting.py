"""Fit a few numbers: by minimising a smooth loss, or by a ramp."""

from collections.abc import Callable

import torch
from torch import Tensor

#: Priors weigh as if there were no more rows than this: with more, the model's faults outweigh chance.
EFFECTIVE_ROWS = 3000


def minimise(loss: Callable[..., Tensor], steps: int, **start: Tensor | float) -> dict[str, Tensor]:
    """`loss` takes the names in `start` as keywords."""
    values = {name: torch.as_tensor(value).double().clone().requires_grad_() for name, value in start.items()}
    optimizer = torch.optim.LBFGS(
        values.values(), max_iter=steps, history_size=15, line_search_fn="strong_wolfe"
    )

    def evaluate() -> Tensor:
        optimizer.zero_grad()
        result = loss(**values)
        result.backward()
        return result

    optimizer.step(evaluate)
    return {name: value.detach() for name, value in values.items()}


def gaussian_penalty(values: Tensor, deviation: float) -> Tensor:
    return values.square().sum() / (2 * deviation**2)


def ramp(value: float, start: float, end: float) -> float:
    """0 up to `start` and 1 from `end` on, in a line between them. `end` may be the smaller."""
    return min(1, max(0, (value - start) / (end - start)))
