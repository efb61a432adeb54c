"""The network for tables and frozen features."""

import math
from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from plc_lightning.errors import require

#: Each number's bins are mapped to so many learnt values.
VALUES_PER_NUMBER = 4
#: In deviations. A feature that hardly varied in training, as a template's words do, must not decide alone.
ENCODED_LIMIT = 5
_QUANTILE_ROWS = 100_000


class TabularNetwork(nn.Module):
    """Several small MLPs side by side, whose logits are averaged.

    Each of the `number_features` is also spread over quantile bins, piecewise linearly, so that a threshold
    is as easy to learn as a slope (Gorishniy, Rubachev and Babenko, NeurIPS 2022). The features before them
    are an encoder's.

    Example:
        >>> network = TabularNetwork((6,), num_classes=3, number_features=range(4))
        >>> network.fit_bins(torch.randn(100, 6))
        >>> network.each(torch.randn(8, 6)).shape, network(torch.randn(8, 6)).shape
        (torch.Size([5, 8, 3]), torch.Size([8, 3]))
    """

    #: (numbers, bins) each: where a bin begins, and one over its width. An empty bin has the slope 0.
    starts: Tensor
    slopes: Tensor

    def __init__(
        self,
        input_shape: tuple[int, ...],
        num_classes: int,
        number_features: range = range(0),
        members: int = 5,
        hidden: int = 128,
        bins: int = 16,
        dropout: float = 0.2,
    ) -> None:
        super().__init__()
        require(
            members >= 2 and min(hidden, bins) >= 1, "Give 2 or more members, and 1 or more units and bins."
        )
        require(0 <= dropout < 1, f"dropout must be at least 0 and under 1, not {dropout}.")
        self.members, self._dropout = members, dropout
        self._numbers, count = slice(number_features.start, number_features.stop), len(number_features)
        for name in ("starts", "slopes"):
            self.register_buffer(name, torch.zeros(count, bins))
        # From zero, so that training starts with the plain numbers, and uses bins only where they help.
        values = torch.zeros(members, count, bins, VALUES_PER_NUMBER)
        self.bin_values = nn.Parameter(values, requires_grad=count > 0)
        widths = [math.prod(input_shape) + count * VALUES_PER_NUMBER, hidden, hidden, num_classes]
        self.weights = nn.ParameterList(
            torch.empty(members, inputs, outputs).uniform_(-(inputs**-0.5), inputs**-0.5)
            for inputs, outputs in pairwise(widths)
        )
        self.biases = nn.ParameterList(torch.zeros(members, 1, width) for width in widths[1:])

    def fit_bins(self, inputs: Tensor) -> None:
        """Set the bins from the training rows, (rows, features)."""
        numbers = inputs[:: len(inputs) // _QUANTILE_ROWS + 1, self._numbers].cpu().numpy()
        shares = np.linspace(0, 1, self.starts.shape[1] + 1)
        edges = torch.from_numpy(np.quantile(numbers, shares, axis=0).T).float()
        self.starts.copy_(edges[:, :-1])
        # Rounding would decide what a narrower bin gives.
        self.slopes.copy_(torch.where(edges.diff() > 1e-4, 1 / edges.diff(), 0))

    def each(self, inputs: Tensor) -> Tensor:
        """Every member's logits, (members, batch, classes)."""
        inputs = inputs.flatten(1)
        if encoded := self._numbers.start:
            inputs = torch.cat(
                [inputs[:, :encoded].clamp(-ENCODED_LIMIT, ENCODED_LIMIT), inputs[:, encoded:]], 1
            )
        hidden = inputs[None].expand(self.members, -1, -1)
        if len(self.starts):
            filled = ((inputs[:, self._numbers, None] - self.starts) * self.slopes).clamp(0, 1)
            values = torch.einsum("bnq,mnqv->mbnv", filled - (self.slopes > 0) / 2, self.bin_values)
            hidden = torch.cat([hidden, values.flatten(2)], 2)
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            hidden = F.dropout(hidden.relu(), self._dropout, self.training) if layer else hidden
            hidden = hidden @ weight + bias
        return hidden

    def forward(self, inputs: Tensor) -> Tensor:
        return self.each(inputs).mean(0)
