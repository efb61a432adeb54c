"""The cells of a table that say something of a row's class, and how to find the same in another table."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from plc_lightning.data.features.columns import NumberColumn
from plc_lightning.data.features.new_numbers import read_new_numbers
from plc_lightning.data.files.cells import Column, as_text, find_column, listed, matching
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.numerals import Numbers
from plc_lightning.data.media.kinds import KINDS
from plc_lightning.data.media.medium import MediaCells, Medium


@dataclass(frozen=True)
class RowInputs:
    """A table's inputs: by column, a value for each row."""

    media: dict[str, MediaCells] = field(default_factory=dict)
    numbers: dict[str, Numbers] = field(default_factory=dict)
    categories: dict[str, Column] = field(default_factory=dict)

    @property
    def plain_columns(self) -> list[str]:
        return [*self.numbers, *self.categories]

    @property
    def names(self) -> list[str]:
        return [*self.media, *self.plain_columns]

    def of_kind(self, kind: str) -> dict[str, list[str]]:
        return {name: each.cells for name, each in self.media.items() if each.medium is KINDS[kind]}

    def take(self, rows: np.ndarray) -> "RowInputs":
        return RowInputs(
            {
                name: each._replace(cells=[each.cells[row] for row in rows])
                for name, each in self.media.items()
            },
            {name: Numbers(each.values[rows], each.notation) for name, each in self.numbers.items()},
            {name: cells.take(rows) for name, cells in self.categories.items()},
        )

    def without(self, names: Sequence[str]) -> "RowInputs":
        parts = (
            {name: each for name, each in part.items() if name not in names} for part in vars(self).values()
        )
        return RowInputs(*parts)

    def joined_texts(self) -> list[str]:
        """Each row's text columns as one text."""
        return ["\n".join(filter(None, cells)) for cells in zip(*self.of_kind("text").values(), strict=True)]

    def sha256(self) -> str:
        parts = [each.medium.content(each.cells) for each in self.media.values()]
        parts += [each.values.tobytes() for each in self.numbers.values()]
        parts += [repr(as_text(cells).to_pylist()).encode() for cells in self.categories.values()]
        return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()

    def row_hashes(self, keys: Sequence[str], features: np.ndarray | None = None) -> np.ndarray:
        """(rows,) int64 hashes of each row's key and inputs, or of a user's own `features` in their place."""
        columns: list[Any] = [each.values for each in self.numbers.values()]
        columns += [as_text(cells).to_pylist() for cells in self.categories.values()]
        columns += [*self.of_kind("text").values()]
        # An image is known by its file's name, wherever its folder has moved.
        columns += [[*map(os.path.basename, paths)] for paths in self.of_kind("image").values()]
        frame = pd.DataFrame(dict(enumerate([keys, *(columns if features is None else features.T[:16])])))
        return pd.util.hash_pandas_object(frame, index=False).to_numpy().view(np.int64)

    def __str__(self) -> str:
        kinds = {"numeric": self.numbers, "categorical": self.categories}
        parts = [each.medium.described(name) for name, each in self.media.items()]
        parts += [f"the {kind} columns {listed(names)}" for kind, names in kinds.items() if names]
        return " and ".join(parts)


def find_inputs(
    table: LabelledTable,
    media: Mapping[str, type[Medium]],
    numbers: Sequence[NumberColumn] = (),
    categories: Sequence[str] = (),
) -> RowInputs:
    """The named columns of `table`. Those of `numbers` are read as they were in training."""
    names = table.cells.column_names

    def own(name: str) -> str:
        # With one image a row, a folder of images will do, or any table with a column of them.
        images = KINDS["image"]
        if media.get(name) is images and [*media.values()].count(images) == 1 and not matching(names, name):
            name = [*images.guess(table, names), name][0]
        return find_column(names, name, table.source, "It needs the columns that were learnt from.")

    return RowInputs(
        {own(name): MediaCells(medium, medium.read(table, own(name))) for name, medium in media.items()},
        read_new_numbers(table, [(each, table.cells[own(each.column)]) for each in numbers]),
        {name: table.cells[own(name)] for name in categories},
    )
