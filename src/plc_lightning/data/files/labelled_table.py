"""A table that has been read, with the columns that hold its labels and its splits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.files.cells import as_text, is_list, listed
from plc_lightning.data.files.options import FLAGS
from plc_lightning.data.files.tag_cells import likely_separator, read_lists, read_tags
from plc_lightning.errors import require


@dataclass(frozen=True)
class LabelledTable:
    #: The user's rows and columns in their order. Column names are distinct.
    cells: pa.Table
    #: Where labels are optional and the input has none, `cells` has no such column.
    label_column: str
    split_column: str | None = None
    #: Each row's tags, for multi-label data.
    tags: list[list[str]] | None = None
    #: One vote a row: `row`, `annotator`, `label`. The label column then holds each row's commonest vote.
    votes: pa.Table | None = None
    #: For each column of images that the format stores or locates itself, a call that gives their files.
    images: dict[str, Callable[[], list[str]]] = field(default_factory=dict)
    #: Each row's line or sheet row, from 1, where the format has them.
    lines: np.ndarray | None = None
    #: What the user should know of how the file was read.
    notes: Sequence[str] = ()
    #: What messages call the table, and where its relative image paths start.
    source: str = "The table"
    folder: Path = Path()
    #: Where the rows have moved since the user last saw their numbers: what to do about checks by number.
    renumbered: str | None = None
    #: Where the file holds votes: for each of its lines, the row here that it is about.
    items: np.ndarray | None = None
    #: A labelling tool's own columns, the one that names the rows, and the one that said who voted.
    not_features: Sequence[str] = ()
    key_column: str | None = None
    annotator_column: str | None = None
    #: (rows,) bool: whether a person has said that the row's label is wrong, without giving another.
    refuted: np.ndarray | None = None
    #: (rows,) "train", "val" or "test", once the reader has settled them.
    splits: np.ndarray | None = None
    #: The mark between the tags in a cell, if they are not a list.
    tag_separator: str | None = None

    @property
    def has_labels(self) -> bool:
        return self.label_column in self.cells.column_names

    @property
    def labels(self) -> pa.Array:
        """Each row's label as text. An unlabelled row's is empty."""
        return as_text(self.cells[self.label_column] if self.has_labels else pa.nulls(len(self.cells)))

    def without_labels(self, rows: np.ndarray | pa.Array) -> Self:
        """The table with the labels of the (rows,) flagged rows emptied."""
        place, labels = self.cells.column_names.index(self.label_column), pc.if_else(rows, "", self.labels)
        return replace(self, cells=self.cells.set_column(place, self.label_column, labels))

    def place(self, row: int) -> str:
        """The words for a row in a message."""
        return f"row {row} (from 0)" if self.lines is None else f"line {self.lines[row]}"


def with_tags(table: LabelledTable, separator: str | None, unwrap: bool = False) -> LabelledTable:
    """The table with its tags, if it has any. With `unwrap`, lists of one are single labels."""
    column = table.cells[table.label_column]
    require(
        not pa.types.is_nested(column.type.value_type if is_list(column) else column.type),
        f"{table.source} has {column.type} in {table.label_column!r}. "
        "Give each row one label, or a list of tags. docs/labelling-tools.md has the layouts of votes.",
    )
    if (tags := read_tags(column, separator)) is not None:
        is_single = all(len(each) < 2 for each in tags) and len({tag for each in tags for tag in each}) > 1
        if not (unwrap and is_single and separator is None):
            return replace(table, tags=tags, tag_separator=separator)
        single = pa.array(["".join(each) for each in read_lists(column) or tags], pa.large_string())
        place = table.cells.column_names.index(table.label_column)
        return replace(table, cells=table.cells.set_column(place, table.label_column, single))
    labels = table.labels.unique().to_pylist()
    if mark := likely_separator(labels):
        note = (
            f"Labels such as {listed([label for label in labels if mark in label][:2])} count as classes of "
            f"their own. If they are lists of tags, give {FLAGS('tag_separator', mark)} to plc-clean."
        )
        return replace(table, notes=[*table.notes, note])
    return table
