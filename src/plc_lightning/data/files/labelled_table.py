"""A table that has been read, with the columns that hold its labels and its splits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.files.cells import as_text, find_column, is_list, listed, name_key
from plc_lightning.data.files.options import FLAGS, OptionNames
from plc_lightning.data.files.splits import DOUBTFUL_NAMES, read_splits, split_columns
from plc_lightning.data.files.tags import likely_separator, read_lists, read_tags
from plc_lightning.errors import InputError, require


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

    @property
    def has_labels(self) -> bool:
        return self.label_column in self.cells.column_names

    @property
    def labels(self) -> pa.Array:
        """As text. An unlabelled row's is empty."""
        return as_text(self.cells[self.label_column] if self.has_labels else pa.nulls(len(self.cells)))

    @property
    def splits(self) -> np.ndarray | None:
        """Each row's split: "train", "val" or "test". Empty where the cell names none."""
        return (
            None
            if self.split_column is None
            else read_splits(self.split_column, self.cells[self.split_column])
        )

    def without_labels(self, rows: np.ndarray | pa.Array) -> Self:
        """Those of the (rows,) flagged rows are emptied."""
        place, labels = self.cells.column_names.index(self.label_column), pc.if_else(rows, "", self.labels)
        return replace(self, cells=self.cells.set_column(place, self.label_column, labels))

    def place(self, row: int) -> str:
        """For a message."""
        return f"row {row} (from 0)" if self.lines is None else f"line {self.lines[row]}"


def with_splits(
    table: LabelledTable, named: str | Literal[False] | None, option: OptionNames
) -> LabelledTable:
    """`named` is the column of splits. None looks for one, and False says that there is none."""
    if named is False:
        return replace(table, split_column=None)
    names = [name for name in table.cells.column_names if name != table.label_column]
    none = f"{option('split_column', 'false')} says that the table has no splits"
    if named is not None:
        named = find_column(names, named, table.source, f"Name one of those with {option('split_column')}.")
    elif table.split_column is None and (found := split_columns(table.cells, names)):
        named, splits = found[0], [read_splits(name, table.cells[name]) for name in found]
        require(
            all(np.array_equal(each, splits[0]) for each in splits),
            f"{table.source} has several columns that seem to give splits: {listed(found)}. Join them into "
            f"one that says train, val or test, or name one with {option('split_column')}; {none}.",
        )
        require(
            name_key(named) not in DOUBTFUL_NAMES,
            f"{named!r} may mark the rows of a split, or be a feature. For the first, give "
            f"{option('split_column', named)}; {none}.",
        )
        table = replace(
            table,
            notes=[*table.notes, f"The column {named!r} gives each row's split, so it is not a feature."],
        )
    if named is None:
        return table
    table = replace(table, split_column=named)
    if (unknown := np.flatnonzero(table.splits == "")).size:
        cell = as_text(table.cells[named])[unknown[0]].as_py()
        raise InputError(
            f"{table.source}, {table.place(unknown[0])}, has {cell!r} in {named!r}, which is no split. Write "
            f"train, val or test in every row; {len(unknown):,} lack that. Or {none}."
        )
    return table


def with_tags(table: LabelledTable, separator: str | None, unwrap: bool = False) -> LabelledTable:
    """With `unwrap`, lists that never hold two labels are single labels."""
    column = table.cells[table.label_column]
    require(
        not pa.types.is_nested(column.type.value_type if is_list(column) else column.type),
        f"{table.source} has {column.type} in {table.label_column!r}. "
        "Give each row one label, or a list of tags. docs/labelling-tools.md has the layouts of votes.",
    )
    if (tags := read_tags(column, separator)) is not None:
        is_single = all(len(each) < 2 for each in tags) and len({tag for each in tags for tag in each}) > 1
        if not (unwrap and is_single and separator is None):
            return replace(table, tags=tags)
        single = pa.array(["".join(each) for each in read_lists(column) or tags], pa.large_string())
        place = table.cells.column_names.index(table.label_column)
        return replace(table, cells=table.cells.set_column(place, table.label_column, single))
    labels = table.labels.unique().to_pylist()
    if mark := likely_separator(labels):
        note = (
            f"Labels such as {listed([label for label in labels if mark in label][:2])} count as classes of "
            f"their own. If they are lists of tags, give {FLAGS('tag_separator', repr(mark))} to plc-clean."
        )
        return replace(table, notes=[*table.notes, note])
    return table
