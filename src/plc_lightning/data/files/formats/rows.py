"""What every format's `read` takes and gives, and what its `write` takes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from plc_lightning.data.files.options import FLAGS, OptionNames
from plc_lightning.errors import InputError

#: One class, or the tags of a multi-label row.
Label = str | list[str]


class NoLabelColumn(InputError):
    """A table lacks the label column. The message has no advice yet: `read_table` adds that."""


@dataclass(frozen=True)
class Request:
    """What the user has said about a file."""

    #: The label column is the first of these that the table has.
    label_names: Sequence[str] = ("label",)
    encoding: str = "utf-8"
    sheet: str | None = None
    labels_optional: bool = False
    option: OptionNames = FLAGS
    #: Other columns by which the header line is known.
    other_names: Sequence[str] = ()

    @property
    def header_names(self) -> list[str]:
        return [*self.label_names, *self.other_names]


@dataclass(frozen=True)
class FileRows:
    cells: pa.Table
    #: Each row's line or sheet row, from 1. None where the format does not number its rows.
    lines: np.ndarray | None = None
    #: Where the format itself says which column this is.
    label_column: str | None = None
    split_column: str | None = None
    #: One vote a row: `row`, `annotator`, `label`.
    votes: pa.Table | None = None
    #: For each column of images that the format stores or locates itself, a call that gives their files.
    images: dict[str, Callable[[], list[str]]] = field(default_factory=dict)
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Edits:
    """What an export changes in one column. Each sequence has one item for each row that was read."""

    column: str
    #: Whether the input has no label column, so that one is added.
    is_new: bool
    old: Sequence[Label]
    new: Sequence[Label]
    dropped: np.ndarray
    lines: np.ndarray | None = None
    confidence: np.ndarray | None = None

    def changed(self) -> Iterator[int]:
        return (row for row, (old, new) in enumerate(zip(self.old, self.new, strict=True)) if old != new)

    def typed(self, stored: Sequence[Any]) -> dict[int, Any]:
        """By row, each changed label in the type that the file gives it elsewhere: 7 or "7" or True."""
        known: dict[str, Any] = {}
        for text, value in zip(self.old, stored, strict=True):
            if isinstance(text, str):
                known.setdefault(text, value)
            elif isinstance(value, list) and len(value) == len(text):
                known.update(zip(text, value, strict=True))
        kinds = {type(value) for text, value in known.items() if text}

        def convert(label: Label) -> Any:
            if isinstance(label, list):
                return [convert(tag) for tag in label]
            if label in known:
                return known[label]
            if kinds == {bool} and label in ("True", "False"):
                return label == "True"
            is_whole = kinds in ({int}, {float}) and label.removeprefix("-").isdecimal()
            return next(iter(kinds))(label) if is_whole else label or None

        return {row: convert(self.new[row]) for row in self.changed()}
