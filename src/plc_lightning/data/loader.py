"""Turn a plan of rows into batches."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, default_collate

from plc_lightning.data.augment import BatchTransform
from plc_lightning.data.sampling import BatchPlan, derive_seed


class Batch(NamedTuple):
    inputs: Any
    labels: Tensor
    indices: Tensor


class Loader:
    """Slices a tensor where it lies, or streams a Dataset through a DataLoader with the given `options`.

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
    ) -> None:
        # Lightning looks for both, and calls `sampler.set_epoch`.
        self.sampler, self.batch_sampler = plan, None
        self._labels = labels
        self._device = device
        self._transform = transform
        self._augment = augment
        self._generator = torch.Generator()
        self._worker_generator = torch.Generator()
        self._source: Tensor | DataLoader
        if isinstance(inputs, Tensor):
            self._source = inputs
        else:
            options = {"generator": self._worker_generator, **(options or {})}
            options["collate_fn"] = _Collate(options.get("collate_fn"))
            self._source = DataLoader(_Indexed(inputs), batch_sampler=plan, **options)

    def __len__(self) -> int:
        return len(self.sampler)

    def __iter__(self) -> Iterator[Batch]:
        # A generator, so that nothing starts before the first batch is asked for: on resuming, Lightning
        # makes the iterator before it sets the epoch.
        seed = derive_seed(self.sampler.seed, self.sampler.epoch, self.sampler.rank + 1)
        self._generator.manual_seed(seed)
        self._worker_generator.manual_seed(seed)
        labels = self._labels().to(self._device)
        for inputs, indices in self._inputs():
            indices = indices.to(self._device, non_blocking=True)
            if self._transform is not None:
                inputs = inputs.to(self._device, non_blocking=True)
                inputs = self._transform(inputs, self._generator if self._augment else None)
            yield Batch(inputs, labels[indices], indices)

    def _inputs(self) -> Iterator[tuple[Any, Tensor]]:
        if isinstance(self._source, DataLoader):
            yield from self._source
            return
        batches = self.sampler.batches()
        on_device = torch.cat(batches).to(self._source.device).split([len(batch) for batch in batches])
        for indices in on_device:
            yield self._source.index_select(0, indices), indices


@dataclass
class _Indexed(Dataset):
    dataset: Dataset

    def __getitem__(self, index: int) -> tuple[Any, int]:
        return self.dataset[index], index


@dataclass
class _Collate:
    """A user's collate function sees their own items. Of tuples, only the first element is kept."""

    collate: Callable[[list[Any]], Any] | None

    def __call__(self, pairs: list[tuple[Any, int]]) -> tuple[Any, Tensor]:
        items, indices = zip(*pairs, strict=True)
        are_tuples = isinstance(items[0], tuple)
        if self.collate is None:
            inputs = default_collate([item[0] if are_tuples else item for item in items])
        else:
            inputs = self.collate(list(items))
            if are_tuples and isinstance(inputs, tuple | list):
                inputs = inputs[0]
        return inputs, torch.tensor(indices)
