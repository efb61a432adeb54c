"""Collate a Dataset's items into batches that keep the items' shape and hold the current labels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import TensorDataset, default_collate

from plc_lightning.data.loading.batches import Batch, ObjectBatch, Served, shaped
from plc_lightning.data.loading.label_position import (
    Key,
    class_indices,
    find_label,
    like,
    parts_of,
    with_label,
)
from plc_lightning.errors import require

Collate = Callable[[list[Any]], Any]

SAMPLE_ITEMS = 32


@dataclass
class NamedCollation:
    """A collation that makes a `Batch` of the inputs alone. The input of a tuple is its first element."""

    collate_fn: Collate | None = None

    def fetch(self, dataset: Any, rows: list[int], labels: list[int]) -> Any:
        """Fetch and collate the items, in a worker."""
        return self.collate([dataset[row] for row in rows], labels)

    def collate(self, items: list[Any], labels: list[int]) -> Any:
        are_tuples = isinstance(items[0], tuple)
        if self.collate_fn is None:
            return default_collate([item[0] for item in items] if are_tuples else items)
        inputs = self.collate_fn(items)
        return inputs[0] if are_tuples and isinstance(inputs, tuple | list) else inputs

    def finish(self, collated: Any, served: Served) -> tuple[Any, Served]:
        """Make the batch from what was fetched, in the training process."""
        return Batch(collated, served.labels, served.indices), served


class UnlabelledCollation(NamedCollation):
    """A collation for items that hold no label. A batch is the pair of the inputs and the labels."""

    def finish(self, collated: Any, served: Served) -> tuple[Any, Served]:
        served = served._replace(label_key=1, label_is_input=False)
        return shaped([collated, served.labels], served), served


@dataclass
class ShapedCollation(NamedCollation):
    """A collation that keeps every part of the items.

    With `item_key`, the label goes into each item before the user's collate function sees it, so that one
    that sorts or mixes rows does so with the current labels. Otherwise it goes into the collated batch.
    """

    num_classes: int = 2
    item_key: Key | None = None
    batch_key: Key | None = None
    items_are_tuples: bool = False

    def fetch(self, dataset: Any, rows: list[int], labels: list[int]) -> Any:
        if type(dataset) is TensorDataset and self.collate_fn is None:
            return list(dataset[torch.tensor(rows)])
        return super().fetch(dataset, rows, labels)

    def collate(self, items: list[Any], labels: list[int]) -> Any:
        if self.collate_fn is None:
            return _collate_parts(items, self.batch_key)
        if self.item_key is not None:
            items = [
                with_label(item, self.item_key, label, self.num_classes)
                for item, label in zip(items, labels, strict=True)
            ]
        return self.collate_fn(items)

    def finish(self, collated: Any, served: Served) -> tuple[Any, Served]:
        if not isinstance(collated, Mapping | tuple | list):
            return ObjectBatch(collated, served.labels, served.indices), served
        key, labels = self.batch_key, served.labels
        is_mapping = isinstance(collated, Mapping)
        contents: Any = collated if is_mapping else list(collated)
        is_input, intact = is_mapping or not self.items_are_tuples, True
        if key is not None and self.item_key is not None:
            found = class_indices(contents[key], len(labels), self.num_classes)
            intact = found is not None and torch.equal(found, labels.cpu())
        elif key is not None:
            contents[key] = like(contents[key], labels, self.num_classes)
        elif is_mapping and "labels" not in contents:
            key, is_input = "labels", False
            contents[key] = labels
        served = Served(labels, served.indices, key, getattr(collated, "_fields", ()), is_input, intact)
        return shaped(contents, served), served


def choose_collation(
    dataset: Any, labels: Tensor, num_classes: int, collate_fn: Collate | None, label_key: Key | None = None
) -> NamedCollation:
    """The collation that suits a data set. A few items, spread over it, show where they hold the label."""
    rows = torch.randperm(len(labels), generator=torch.Generator().manual_seed(0))[:SAMPLE_ITEMS]
    labels = labels[rows]
    # The user's augmentations must not use up the training's random numbers.
    with torch.random.fork_rng(devices=[]):
        items = [dataset[row] for row in rows.tolist()]
        columns, are_tuples = item_columns(items), isinstance(items[0], tuple)
        if label_key is not None:
            label_key = _checked_key(label_key, columns, getattr(items[0], "_fields", ()), num_classes)
        if collate_fn is None:
            key = find_label(columns, labels, num_classes, strict=False) if label_key is None else label_key
            if key is None and not isinstance(items[0], Mapping):
                return UnlabelledCollation()
            return ShapedCollation(None, num_classes, None, key, are_tuples)
        item_key = find_label(columns, labels, num_classes, strict=True) if label_key is None else label_key
        collation = ShapedCollation(collate_fn, num_classes, item_key, None, are_tuples)
        collated = collation.collate(items, labels.tolist())
    # A list that was collated from bare inputs is those inputs, not the parts of a batch.
    parts = parts_of(collated) if columns or isinstance(collated, Mapping) else {}
    collation.batch_key = find_label(parts, labels, num_classes, strict=False)
    has_label = item_key is not None or collation.batch_key is not None or isinstance(collated, Mapping)
    return collation if has_label and not isinstance(collated, Tensor) else UnlabelledCollation(collate_fn)


def item_columns(items: list[Any]) -> dict[Any, list[Any]]:
    """The items' parts, by key or position. A list of numbers or strings, such as tokens, has none."""
    parts = [parts_of(item) for item in items]
    if isinstance(items[0], list) and all(isinstance(part, int | float | str) for part in items[0]):
        return {}
    return {key: [each[key] for each in parts] for key in parts[0] if all(key in each for each in parts)}


def _checked_key(key: Key, columns: dict[Any, list[Any]], fields: tuple[str, ...], num_classes: int) -> Key:
    key = fields.index(key) if key in fields else key
    if isinstance(key, int) and key < 0:
        key += len(columns)
    require(key in columns, f"label_key is {key!r}, but the items' parts are {list(columns)}.")
    require(
        class_indices(columns[key], len(columns[key]), num_classes) is not None,
        f"label_key is {key!r}, but that part does not hold classes from 0 to {num_classes - 1}.",
    )
    return key


def _collate_parts(items: list[Any], label_key: Key | None) -> Any:
    first: Any = items[0]

    def collate(key: Key) -> Any:
        if key == label_key:
            # The labels will be replaced, so only their shape and type are needed.
            one = default_collate([first[key]])
            return one.new_empty(len(items), *one.shape[1:])
        column = [item[key] for item in items]
        return default_collate(column) if key == 0 else _collate_or_list(column)

    if isinstance(first, Mapping):
        return {key: collate(key) for key in first}
    parts = [collate(position) for position in range(len(first))]
    return type(first)(*parts) if hasattr(first, "_fields") else parts


def _collate_or_list(column: Any) -> Any:
    try:
        return default_collate(column)
    except (TypeError, RuntimeError):
        # Such as a path or a None beside the input, which the module may never look at.
        return column
