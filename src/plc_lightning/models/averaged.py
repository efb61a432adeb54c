"""A network whose predictions come from a running mean of its weights."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from plc_lightning.errors import require


class Averaged(nn.Module):
    """In training mode it is the `live` network, and otherwise the `average` of about its last `epochs`.

    A `Classifier` updates it after each step. Call `average(inputs)` in a step for a teacher's logits.

    Example:
        >>> network = Averaged(nn.Linear(4, 2), epochs=5)
        >>> inputs = torch.ones(1, 4)
        >>> network.eval()(inputs).equal(network.average(inputs))
        True
    """

    def __init__(self, network: nn.Module, epochs: float) -> None:
        super().__init__()
        require(epochs > 0, f"The weights must be averaged over more than 0 epochs, not {epochs}.")
        self.average = copy.deepcopy(network).requires_grad_(False).eval()
        self.live = network
        self._epochs = epochs

    def forward(self, inputs: Any) -> Tensor:
        return self.live(inputs) if self.training else self.average(inputs)

    def train(self, mode: bool = True) -> "Averaged":
        super().train(mode)
        self.average.eval()
        return self

    def update(self, steps_done: int, steps_per_epoch: float) -> None:
        # The mean is short at first, or it would hold the random weights for many epochs.
        decay = max(0, min(1 - 1 / (self._epochs * steps_per_epoch), steps_done / (steps_done + 9)))
        means, values = (
            [each for each in (*network.parameters(), *network.buffers()) if each.is_floating_point()]
            for network in (self.average, self.live)
        )
        get_ema_multi_avg_fn(decay)(means, values, torch.tensor(steps_done))
