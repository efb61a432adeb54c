"""The batches that a module receives. Each has `inputs`, `labels` and `indices`, whatever its shape.

Lightning and DDP copy a batch on its way to the step, as `type(batch)(contents)`. Such a copy would lose
plain attributes, so a batch takes its rows, as it is made, from what the loader served last.
"""

from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple

from torch import Tensor


class Batch(NamedTuple):
    """A batch's inputs, with the rows' current `labels` and their places in the data set, `indices`, both
    (batch,).

    Example:
        >>> import torch
        >>> batch = Batch(torch.zeros(2, 3), torch.tensor([0, 2]), torch.tensor([17, 4]))
        >>> torch.nn.functional.cross_entropy(batch.inputs, batch.labels)
        tensor(1.0986)
    """

    inputs: Any
    labels: Tensor
    indices: Tensor


class Served(NamedTuple):
    """What is known of a batch besides its contents."""

    labels: Tensor
    indices: Tensor
    #: The position or key of the label in the batch, if it holds one.
    label_key: int | str | None = None
    #: The field names of a named tuple.
    fields: tuple[str, ...] = ()
    #: Whether `inputs` is all that was collated, the label too. Of tuple items, it is the first part alone.
    label_is_input: bool = True
    #: False when a collate function has mixed, reordered or dropped rows.
    rows_intact: bool = True


_served: ContextVar[Served] = ContextVar("served")


class ObjectBatch(Batch):
    """A batch around the object that a collate function returns, whose attributes are the batch's too."""

    def __getattr__(self, name: str) -> Any:
        # With a `to`, Lightning would take the object for the whole batch.
        if name == "to" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.inputs, name)


class TupleBatch(tuple):
    """The parts of the user's items, in their order. They can be assigned to, as in a DataLoader's list."""

    # DDP keeps the type of a named tuple and of no other sequence, and knows one by `_fields` and `_asdict`.
    _fields = ()
    _parts: list[Any]
    _served: Served

    def __new__(cls, *parts: Any) -> "TupleBatch":
        batch = super().__new__(cls, parts)
        batch._parts, batch._served = list(parts), _served.get()
        return batch

    def _asdict(self) -> dict[str, Any]:
        if self._served.fields:
            return dict(zip(self._served.fields, self._parts, strict=True))
        return Batch(self.inputs, self.labels, self.indices)._asdict()

    def _replace(self, **changes: Any) -> Any:
        changed = self._asdict() | changes
        return shaped(list(changed.values()), self._served) if self._served.fields else Batch(**changed)

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_"):
            if name in self._served.fields:
                return self._parts[self._served.fields.index(name)]
            if name == "inputs" and self._served.label_is_input:
                return self._parts
            if name == "inputs":
                return self._parts[1 if self._served.label_key == 0 else 0]
            if name in ("labels", "indices"):
                return getattr(self._served, name)
        raise AttributeError(f"The batch has no attribute {name!r}.")

    def __iter__(self) -> Iterator[Any]:
        return iter(self._parts)

    def __getitem__(self, position: Any) -> Any:
        return tuple(self._parts)[position]

    def __setitem__(self, position: Any, value: Any) -> None:
        self._parts[position] = value

    def __reduce__(self) -> tuple[Any, ...]:
        return shaped, (self._parts, self._served)


class _MappingBatch:
    """A mixin that makes a batch of the user's own kind of dict, such as Hugging Face's `BatchEncoding`."""

    _served: Served
    _plain: type

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        batch = super().__new__(cls)
        batch._served = _served.get()
        return batch

    @property
    def inputs(self: Any) -> Any:
        left_out = None if self._served.label_is_input else self._served.label_key
        return self._plain({key: value for key, value in self.items() if key != left_out})

    @property
    def labels(self) -> Tensor:
        return self._served.labels

    @property
    def indices(self) -> Tensor:
        return self._served.indices

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return shaped, (self._plain(dict(self.items())), self._served)


@cache
def _mapping_class(plain: type) -> type:
    return type(plain.__name__, (_MappingBatch, plain), {"_plain": plain})


def shaped(contents: Any, served: Served) -> Any:
    """A collated list, tuple or dict as a batch of the same shape."""
    _served.set(served)
    if not isinstance(contents, Mapping):
        return TupleBatch(*contents)
    batch = _mapping_class(type(contents))(dict(contents))
    # Such as the token offsets of a BatchEncoding.
    vars(batch).update(getattr(contents, "__dict__", {}))
    return batch
