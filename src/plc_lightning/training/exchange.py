"""What the ranks of a DDP job tell each other."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch.distributed as dist

from plc_lightning.errors import InputError

T = TypeVar("T")


def from_all_ranks(value: T, world_size: int) -> list[T]:
    """Every rank's value, in rank order. The values may differ in size."""
    if world_size == 1:
        return [value]
    values: list[Any] = [None] * world_size
    dist.all_gather_object(values, value)
    return values


def from_rank_zero(compute: Callable[[], T]) -> T:
    """Run `compute` on rank 0 alone. Every rank returns its result, or raises its InputError."""
    if not (dist.is_available() and dist.is_initialized()):
        return compute()
    outcome: list[Any] = [None, None]
    if dist.get_rank() == 0:
        try:
            outcome[0] = compute()
        except InputError as error:
            outcome[1] = error
    dist.broadcast_object_list(outcome, src=0)
    if outcome[1] is not None:
        raise outcome[1]
    return outcome[0]
