"""Fused optimisers update all parameters in one kernel, which reads their state as flat memory."""

import torch
from torch import Tensor
from torch.optim import SGD, Optimizer


def with_zeroed_momentum(optimizer: Optimizer) -> Optimizer:
    """The optimiser with its momentum set: fused SGD leaves it unset if the first step overflows, as in
    float16.

    Without dampening, starting from zero takes the very same steps.
    """
    if isinstance(optimizer, SGD):
        for group in optimizer.param_groups:
            if group["fused"] and group["momentum"] and not group["dampening"]:
                for parameter in group["params"]:
                    optimizer.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
    return optimizer


def match_state_layout(optimizer: Optimizer) -> None:
    """Lay the optimiser's state out as its parameters are.

    A checkpoint keeps the layout that it was saved in.
    """
    for parameter, state in optimizer.state.items():
        for name, value in state.items():
            if isinstance(value, Tensor) and value.ndim > 1 and value.shape == parameter.shape:
                state[name] = torch.empty_like(parameter, dtype=value.dtype).copy_(value)
