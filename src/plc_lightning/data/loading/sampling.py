"""Which rows make up each batch of an epoch, and which of them each rank takes."""

import math
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor


def derive_seed(*parts: int) -> int:
    """A seed from such numbers as (seed, epoch, rank), so that a resumed run needs no generator state."""
    return int(np.random.SeedSequence(parts).generate_state(1)[0])


class RowOrder(Protocol):
    """A call that gives an epoch's rows. Every rank calls it with the same seed."""

    def __len__(self) -> int: ...

    def __call__(self, seed: int) -> Tensor: ...


@dataclass
class AllRows:
    count: int
    shuffle: bool

    def __len__(self) -> int:
        return self.count

    def __call__(self, seed: int) -> Tensor:
        if self.shuffle:
            return torch.randperm(self.count, generator=torch.Generator().manual_seed(seed))
        return torch.arange(self.count)


@dataclass
class LikeLengths:
    """Batches of `size` rows of like `lengths`, in a random order; or without a size, shortest first."""

    lengths: Tensor
    size: int | None = None

    def __len__(self) -> int:
        return len(self.lengths)

    def __call__(self, seed: int) -> Tensor:
        if self.size is None:
            return self.lengths.argsort(stable=True)
        generator = torch.Generator().manual_seed(seed)
        rows, rest = torch.randperm(len(self), generator=generator).tensor_split(
            [len(self) // self.size * self.size]
        )
        # Blurred, so that a row meets other rows in each epoch.
        blurred = self.lengths[rows] * (1 + 0.3 * torch.rand(len(rows), generator=generator))
        batches = rows[blurred.argsort(stable=True)].view(-1, self.size)
        return torch.cat([batches[torch.randperm(len(batches), generator=generator)].flatten(), rest])


class RowsPerClass:
    """A fresh draw, each epoch, of up to `count` rows of each given class."""

    def __init__(self, labels: Tensor, count: int) -> None:
        self._classes = labels.argsort(stable=True).split(labels.bincount().tolist())
        self._count = count

    def __len__(self) -> int:
        return sum(min(len(rows), self._count) for rows in self._classes)

    def __call__(self, seed: int) -> Tensor:
        generator = torch.Generator().manual_seed(seed)
        drawn = torch.cat(
            [rows[torch.randperm(len(rows), generator=generator)[: self._count]] for rows in self._classes]
        )
        return drawn[torch.randperm(len(drawn), generator=generator)]


@dataclass
class SampledRows:
    """What a user's sampler or batch sampler draws."""

    sampler: Any

    def __len__(self) -> int:
        return len(self.sampler if isinstance(self.sampler, Sized) else self.draw(0))

    def __call__(self, seed: int) -> Tensor:
        return torch.tensor(self.draw(seed), dtype=torch.int64)

    def draw(self, seed: int) -> list[Any]:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return list(self.sampler)


@dataclass
class BatchPlan(Iterable[list[int]], Sized):
    """A plan that cuts an epoch into steps of `step_size` rows, and deals each step out to the ranks.

    Every rank gets the same number of batches, and no row is repeated to pad them.
    """

    order: RowOrder
    step_size: int
    seed: int = 0
    rank: int = 0
    world_size: int = 1
    drop_last: bool = False
    epoch: int = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch
        if isinstance(self.order, SampledRows) and hasattr(self.order.sampler, "set_epoch"):
            self.order.sampler.set_epoch(epoch)

    def __len__(self) -> int:
        full, rest = divmod(len(self.order), self.step_size)
        if self.drop_last:
            return full
        # Batch normalisation cannot train on one row, so so short a step joins the one before it.
        too_short = full and rest < 2 * self.world_size
        return full if too_short else math.ceil(len(self.order) / self.step_size)

    def batches(self) -> list[Tensor]:
        rows = self.order(derive_seed(self.seed, self.epoch))
        if len(rows) < self.world_size:
            return [rows]
        if self.drop_last:
            rows = rows[: len(self) * self.step_size]
        steps = rows.tensor_split([step * self.step_size for step in range(1, len(self))])
        return [step[self.rank :: self.world_size] for step in steps if len(step)]

    def __iter__(self) -> Iterator[list[int]]:
        return (batch.tolist() for batch in self.batches())


class SampledBatchPlan(BatchPlan):
    """A plan that deals out a user's batch sampler, a whole batch at a time."""

    order: SampledRows

    def __len__(self) -> int:
        return len(self.order) // self.world_size

    def batches(self) -> list[Tensor]:
        drawn = self.order.draw(derive_seed(self.seed, self.epoch))
        return [torch.as_tensor(batch) for batch in drawn[self.rank :: self.world_size][: len(self)]]


class SingleRowPlan(BatchPlan):
    """Each row in a batch of its own, twice over: whatever a collate function mixes it with is itself."""

    def __len__(self) -> int:
        return len(range(self.rank, len(self.order), self.world_size))

    def batches(self) -> list[Tensor]:
        return list(torch.arange(len(self.order))[self.rank :: self.world_size, None].expand(-1, 2))


def auto_batch_size(num_rows: int) -> int:
    """A power of two, 16 to 512, that gives a small data set about 20 steps an epoch."""
    return min(max(2 ** round(math.log2(num_rows / 20)), 16), 512)
