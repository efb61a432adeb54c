"""Check the Datasets and the sampler that a user hands to `NoisyLabelDataModule.from_dataset`."""

from collections.abc import Mapping, Sized
from typing import Any

from torch.utils.data import DataLoader, DistributedSampler, IterableDataset

from plc_lightning.correction.labels import as_labels
from plc_lightning.data.record import Split
from plc_lightning.errors import require


def checked_split(dataset: Any, labels: Any, num_classes: int, name: str) -> Split:
    require(
        not isinstance(dataset, DataLoader),
        f"{name} is a DataLoader. Pass its .dataset, and its options, such as collate_fn, as keywords.",
    )
    require(
        isinstance(dataset, Sized) and not isinstance(dataset, IterableDataset),
        f"{name} must be map-style, with __getitem__ and __len__: labels are corrected by row index.",
    )
    checked = as_labels(labels, num_classes, f"The labels of {name}")
    require(len(dataset) == len(checked), f"{name} has {len(dataset):,} items but {len(checked):,} labels.")
    return Split(dataset, checked)


def held_out(dataset: Any, labels: Any, num_classes: int, name: str) -> tuple[Split | None, Any]:
    """A split if its labels come apart from its items. Else the user's data, to be served as it is."""
    if labels is not None:
        require(dataset is not None, f"{name}_labels needs {name}_dataset.")
        return checked_split(dataset, labels, num_classes, f"{name}_dataset"), None
    require(
        dataset is None
        or isinstance(dataset, DataLoader | IterableDataset)
        or (len(dataset) and isinstance(dataset[0], tuple | list | Mapping)),
        f"The items of {name}_dataset hold no label. Pass {name}_labels too.",
    )
    return None, dataset


def without_distributed_sampler(options: dict[str, Any]) -> dict[str, Any]:
    """The loader's options with only the sampler's choice to shuffle: the DataModule deals rows out."""
    sampler = options.get("sampler")
    if not isinstance(sampler, DistributedSampler):
        return options
    require(
        type(sampler).__iter__ is DistributedSampler.__iter__,
        f"Pass a sampler of all rows in place of {type(sampler).__name__}: NoisyLabelDataModule shards the "
        "rows itself.",
    )
    return options | {"sampler": None, "shuffle": sampler.shuffle}
