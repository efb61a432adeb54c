"""Turn a plan of rows into batches."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from plc_lightning.data.augment import BatchTransform
from plc_lightning.data.fingerprint import same_random_numbers
from plc_lightning.data.loading.batches import Served
from plc_lightning.data.loading.collation import NamedCollation
from plc_lightning.data.loading.sampling import BatchPlan, derive_seed


class Loader:
    """A loader slices a tensor where it lies, or streams a Dataset through a DataLoader with `options`.

    Labels are looked up here, in the training process: a worker would keep its first copy of them.
    """

    def __init__(
        self,
        inputs: Tensor | Dataset,
        labels: Callable[[], Tensor],
        plan: BatchPlan,
        device: torch.device,
        transform: BatchTransform | None = None,
        augment: bool = False,
        options: dict[str, Any] | None = None,
        collation: NamedCollation | None = None,
    ) -> None:
        # Lightning looks for both, and calls `sampler.set_epoch`.
        self.sampler, self.batch_sampler = plan, None
        #: As on a DataLoader, for modules that ask `len(trainer.train_dataloader.dataset)`.
        self.dataset = inputs
        #: The rows of the latest batch. The module's hooks may turn the batch itself into anything.
        self.served: Served | None = None
        #: The epoch, and how many of its batches were served: now, and by the run that this one resumes.
        self._position = self._resumed_at = (-1, 0)
        self._labels = labels
        self._device = device
        self._transform = transform
        self._augment = augment
        self._generator = torch.Generator()
        self._worker_generator = torch.Generator()
        options = {"generator": self._worker_generator, **(options or {})}
        self._collation = collation or NamedCollation(options.get("collate_fn"))
        self._source: Tensor | DataLoader
        if isinstance(inputs, Tensor):
            self._source = inputs
        else:
            options |= {"batch_sampler": _Requests(plan, labels), "collate_fn": _unchanged}
            self._source = DataLoader(
                _Collated(inputs, self._collation, reseeds=bool(options.get("persistent_workers"))), **options
            )

    def __len__(self) -> int:
        return len(self.sampler)

    def __iter__(self) -> Iterator[Any]:
        # A generator, so that nothing starts before the first batch is asked for: on resuming, Lightning
        # makes the iterator before it sets the epoch.
        seed = derive_seed(self.sampler.seed, self.sampler.epoch, self.sampler.rank + 1)
        self._generator.manual_seed(seed)
        self._worker_generator.manual_seed(seed)
        labels = self._labels().to(self._device)
        (epoch, done), self._resumed_at = self._resumed_at, (-1, 0)
        batches = enumerate(self._transformed(), 1)
        if epoch == self.sampler.epoch and done < len(self):
            # They are made all the same, to move the augmentation's and the workers' generators on.
            # The global ones are restored, and past these batches already.
            with same_random_numbers():
                for _ in islice(batches, done):
                    pass
        for number, (inputs, indices) in batches:
            self._position = (self.sampler.epoch, number)
            batch, self.served = self._collation.finish(inputs, Served(labels[indices], indices))
            yield batch

    def state_dict(self) -> dict[str, Any]:
        """The loader's place, for Lightning's checkpoints.

        Without it, an epoch's first rows would be served twice.
        """
        return {"position": list(self._position)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._position = self._resumed_at = tuple(state["position"])

    def _transformed(self) -> Iterator[tuple[Any, Tensor]]:
        # CUDA alone keeps the source of a copy alive until it is done. MPS would read freed memory.
        non_blocking = self._device.type == "cuda"
        for inputs, indices in self._inputs():
            if self._transform is not None:
                inputs = inputs.to(self._device, non_blocking=non_blocking)
                inputs = self._transform(inputs, self._generator if self._augment else None)
            yield inputs, indices.to(self._device, non_blocking=non_blocking)

    def _inputs(self) -> Iterator[tuple[Any, Tensor]]:
        if isinstance(self._source, DataLoader):
            yield from self._source
            return
        batches = self.sampler.batches()
        on_device = torch.cat(batches).to(self._source.device).split([len(batch) for batch in batches])
        for indices in on_device:
            yield self._source.index_select(0, indices), indices


@dataclass
class _Requests:
    """A request tells a worker the rows of a batch, their labels as they are in this epoch, and a seed."""

    plan: BatchPlan
    labels: Callable[[], Tensor]

    def __len__(self) -> int:
        return len(self.plan)

    def __iter__(self) -> Iterator[tuple[list[int], list[int], int]]:
        labels, plan = self.labels(), self.plan
        for number, rows in enumerate(plan.batches()):
            yield (
                rows.tolist(),
                labels[rows].tolist(),
                derive_seed(plan.seed, plan.epoch, plan.rank, 2, number),
            )


@dataclass
class _Collated(Dataset):
    dataset: Any
    collation: NamedCollation
    #: A worker that persists is seeded only as it starts, which a resumed run's does in another epoch.
    reseeds: bool

    def __getitems__(self, request: tuple[list[int], list[int], int]) -> tuple[Any, Tensor]:
        rows, labels, seed = request
        if self.reseeds:
            random.seed(seed)
            np.random.seed(seed)
            torch.default_generator.manual_seed(seed)
        return self.collation.fetch(self.dataset, rows, labels), torch.tensor(rows)


def _unchanged(collated: Any) -> Any:
    return collated
