"""Numbers that a method keeps for each training row, from one epoch to the next."""

from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn

from plc_lightning.errors import require
from plc_lightning.training.exchange import from_all_ranks

MAX_VALUES = 2**31


class RowMemory(nn.Module):
    """A float32 table of shape (num_rows, width), zero at first, that is read and written by row index.

    Keep it as an attribute of a `Classifier`, or of a loss that is an `nn.Module`. It is then saved in every
    checkpoint, and under DDP the ranks tell each other what they wrote as each epoch ends.

    Example:
        >>> memory = RowMemory(num_rows=5, width=2)
        >>> memory[torch.tensor([3])] = torch.ones(1, 2)
        >>> memory[torch.tensor([0, 3])].sum(1)
        tensor([0., 2.])
    """

    def __init__(self, num_rows: int, width: int) -> None:
        super().__init__()
        require(
            num_rows * width <= MAX_VALUES,
            f"Remembering {width:,} numbers for each of {num_rows:,} rows would take over 8 GiB on each rank "
            "and in each checkpoint. Use fewer rows, or method=plc_plus with method.soft_weight, which keeps "
            "only the likeliest classes.",
        )
        # No buffer: before every step, DDP would replace it with the first rank's.
        self._values = torch.zeros(num_rows, width)
        self._written: list[Tensor] = []

    def __getitem__(self, indices: Tensor) -> Tensor:
        self._values = self._values.to(indices.device)
        return self._values[indices]

    def __setitem__(self, indices: Tensor, values: Tensor) -> None:
        self._values = self._values.to(indices.device)
        self._values[indices] = values.detach().float()
        if dist.is_available() and dist.is_initialized():
            self._written.append(indices)

    def synchronise(self, world_size: int) -> None:
        """Take over what the other ranks wrote; of two writes, the higher rank's. Every rank calls it."""
        written, self._written = self._written, []
        if world_size == 1:
            return
        own = torch.cat(written).unique() if written else torch.empty(0, dtype=torch.int64)
        for rows, values in from_all_ranks((own.cpu(), self[own].cpu()), world_size):
            self._values[rows.to(self._values.device)] = values.to(self._values.device)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # ddp_spawn hands tensors over in shared memory, where the ranks would overwrite each other.
        self._values = self._values.clone()

    def get_extra_state(self) -> Tensor:
        return self._values

    def set_extra_state(self, state: Tensor) -> None:
        self._values = state.clone()
