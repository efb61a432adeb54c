"""Find where a user's items and batches hold the label, and write another label there."""

import copy
from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from plc_lightning.errors import require

Key = int | str

LABEL_NAMES = ("labels", "label")
#: A Dataset's own labels may differ from the given ones, but a column that agrees less is something else.
LEAST_AGREEMENT = 0.25


def parts_of(container: Any) -> dict[Any, Any]:
    """An item's parts, by key or position. What is neither a dict, a tuple nor a list has none."""
    if isinstance(container, Mapping):
        return dict(container)
    return dict(enumerate(container)) if isinstance(container, tuple | list) else {}


def class_indices(column: Any, rows: int, num_classes: int) -> Tensor | None:
    """(rows,) the classes, if the column holds one for each row: as a whole number, in (rows, 1) too, or one-
    hot.
    """
    if isinstance(column, list | tuple):
        if not all(isinstance(value, Number | np.generic | np.ndarray | Tensor) for value in column):
            return None
        if {np.shape(value) for value in column} not in ({()}, {(1,)}, {(num_classes,)}):
            return None
        column = np.array([np.asarray(value) for value in column])
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        column = torch.from_numpy(column.astype(np.float64))
    if not isinstance(column, Tensor):
        return None
    if column.shape == (rows, num_classes):
        indices = column.float().argmax(1)
        return indices if (column == F.one_hot(indices, num_classes)).all() else None
    if column.shape not in ((rows,), (rows, 1)):
        return None
    indices = column.flatten().long()
    return (
        indices if ((indices == column.flatten()) & (indices >= 0) & (indices < num_classes)).all() else None
    )


def find_label(columns: dict[Any, Any], labels: Tensor, num_classes: int, *, strict: bool) -> Key | None:
    """The column that holds the rows' labels. Unless `strict`, a tuple's may hold any classes at all."""
    agreement = {
        key: float((indices == labels).float().mean())
        for key, column in columns.items()
        if (indices := class_indices(column, len(labels), num_classes)) is not None
    }
    for name in LABEL_NAMES:
        if name in agreement and (not strict or agreement[name] >= LEAST_AGREEMENT):
            return name
    if 0 in agreement and (len(agreement) > 1 or len(columns) == 1 or agreement[0] < 1):
        del agreement[0]  # A tuple starts with its input, unless nothing else can be the label.
    best = [key for key, share in agreement.items() if share == max(agreement.values())]
    if not best or (agreement[best[0]] < LEAST_AGREEMENT and (strict or isinstance(best[0], str))):
        return None
    require(
        len(best) == 1,
        f"Parts {best} of the items could each be the label. Pass label_key to from_dataset, to say which "
        "one the step trains on.",
    )
    return best[0]


def like(old: Any, labels: Tensor, num_classes: int) -> Any:
    """The labels in the form of `old`, a label or a column of them: its type, its shape, one-hot or not."""
    if isinstance(old, list | tuple):
        return [like(value, label, num_classes) for value, label in zip(old, labels, strict=True)]
    if not isinstance(old, Tensor | np.ndarray):
        return type(old)(labels.item())
    is_one_hot = tuple(old.shape) == (*labels.shape, num_classes)
    values = F.one_hot(labels, num_classes) if is_one_hot else labels.reshape(old.shape)
    return values.to(old.dtype) if isinstance(old, Tensor) else values.cpu().numpy().astype(old.dtype)


def with_label(item: Any, key: Any, label: int, num_classes: int) -> Any:
    """The item itself if it has this label, else a copy: the Dataset's own is never altered."""
    old = item[key]
    if getattr(old, "shape", ()) != (num_classes,) and old == label:
        return item
    new = like(old, torch.tensor(label), num_classes)
    if isinstance(item, tuple):
        parts: Sequence[Any] = (*item[:key], new, *item[key + 1 :])
        return type(item)(*parts) if hasattr(item, "_fields") else parts
    item = copy.copy(item)
    item[key] = new
    return item
