"""Muon (Jordan et al., 2024) for convolutional networks, which it fits in fewer epochs than SGD.

`torch.optim.Muon` takes no convolution filters, and computes in bf16, which most CPUs emulate slowly.
"""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

from plc_lightning.errors import require

#: Jordan's quintic. A pass lifts small singular values 3.4 times and keeps large ones near 1.
_QUINTIC = (3.4445, -4.775, 2.0315)
_PASSES = 3
_IMAGE_CHANNELS = 3


def orthogonalise(filters: Tensor) -> Tensor:
    """The matrix with one filter a row, with its singular vectors kept and its singular values evened out."""
    matrix = filters.flatten(1)
    matrix = matrix / (matrix.norm() + 1e-7)
    linear, cubic, quintic = _QUINTIC
    for _ in range(_PASSES):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear
        )
    return matrix.view(filters.shape)


class Muon(torch.optim.Optimizer):
    """SGD with Nesterov momentum, in which the filters of hidden convolutions take orthogonalised steps.

    Those filters have their own rate, `filter_lr`, and shrink by `filter_lr × filter_decay` a step.
    """

    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        lr: float,
        weight_decay: float,
        momentum: float,
        filter_lr: float,
        filter_decay: float,
    ) -> None:
        require(0 <= momentum < 1, f"momentum must be at least 0 and under 1, not {momentum}.")
        require(filter_lr > 0, f"filter_lr must be above 0, not {filter_lr}.")
        require(filter_decay >= 0, f"filter_decay must be 0 or more, not {filter_decay}.")
        filters: list[Tensor] = []
        others: list[Tensor] = []
        for each in parameters:
            (filters if each.ndim == 4 and each.shape[1] > _IMAGE_CHANNELS else others).append(each)
        groups: list[dict[str, Any]] = [
            {"params": others, "lr": lr, "weight_decay": weight_decay, "orthogonal": False},
            {"params": filters, "lr": filter_lr, "weight_decay": filter_decay, "orthogonal": True},
        ]
        super().__init__(groups, {"momentum": momentum})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    self._move(parameter, parameter.grad, group)
        return loss

    @torch.no_grad()
    def _move(self, parameter: Tensor, gradient: Tensor, group: dict[str, Any]) -> None:
        state, decay = self.state[parameter], group["weight_decay"]
        if not state:
            state["velocity"] = torch.zeros_like(parameter)
        if not group["orthogonal"]:
            gradient = gradient.add(parameter, alpha=decay)
        velocity = state["velocity"].mul_(group["momentum"]).add_(gradient)
        direction = gradient.add(velocity, alpha=group["momentum"])
        if group["orthogonal"]:
            direction = orthogonalise(direction).add_(parameter, alpha=decay)
        parameter.sub_(direction, alpha=group["lr"])
