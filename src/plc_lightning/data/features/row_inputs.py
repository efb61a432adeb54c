"""The cells of a table that say something of a row's class, and how to find the same in another table."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from plc_lightning.data.features.media import image_columns, sample_cells
from plc_lightning.data.files.cells import Column, as_text, find_column, listed, matching
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.numerals import (
    NUMBER_FORMS,
    NUMERIC_SHARE,
    Numbers,
    numbers_as_written,
)
from plc_lightning.errors import InputError


@dataclass(frozen=True)
class RowInputs:
    """By column, a value for each row. A missing path or text is empty."""

    images: dict[str, list[str]] = field(default_factory=dict)
    texts: dict[str, list[str]] = field(default_factory=dict)
    numbers: dict[str, Numbers] = field(default_factory=dict)
    categories: dict[str, Column] = field(default_factory=dict)

    @property
    def media(self) -> list[str]:
        return [*self.images, *self.texts]

    @property
    def plain_columns(self) -> list[str]:
        return [*self.numbers, *self.categories]

    def take(self, rows: np.ndarray) -> "RowInputs":
        return RowInputs(
            {name: [cells[row] for row in rows] for name, cells in self.images.items()},
            {name: [cells[row] for row in rows] for name, cells in self.texts.items()},
            {name: Numbers(each.values[rows], each.notation) for name, each in self.numbers.items()},
            {name: cells.take(rows) for name, cells in self.categories.items()},
        )

    def joined_texts(self) -> list[str]:
        """Each row's text columns as one text."""
        return ["\n".join(filter(None, cells)) for cells in zip(*self.texts.values(), strict=True)]

    def __str__(self) -> str:
        kinds = {"numeric": self.numbers, "categorical": self.categories}
        parts = [f"the images named in {name!r}" for name in self.images]
        parts += [f"the text in {name!r}" for name in self.texts]
        parts += [f"the {kind} columns {listed(names)}" for kind, names in kinds.items() if names]
        return " and ".join(parts)


def find_inputs(
    table: LabelledTable,
    images: Sequence[str] = (),
    texts: Sequence[str] = (),
    notations: Mapping[str, str] | None = None,
    categories: Sequence[str] = (),
) -> RowInputs:
    """The named columns of `table`. `notations` names those of numbers, and says how each is written."""
    names = table.cells.column_names

    def own(name: str) -> str:
        return find_column(names, name, table.source, "It needs the columns that were learnt from.")

    # With one image a row, a folder of images will do, or any table with a column of them.
    if len(images) == 1 and not matching(names, images[0]):
        images = [*table.images, *image_columns(table.cells, names), *images][:1]
    return RowInputs(
        {name: image_paths(table, name) for name in map(own, images)},
        {name: stripped_texts(table.cells[name]) for name in map(own, texts)},
        _numbers(table, {name: (own(name), form) for name, form in (notations or {}).items()}),
        {name: table.cells[own(name)] for name in categories},
    )


def _numbers(table: LabelledTable, wanted: Mapping[str, tuple[str, str]]) -> dict[str, Numbers]:
    """By name, from the column and the notation that it had in training. The table may have another."""
    columns = {name: table.cells[own] for name, (own, _) in wanted.items()}
    found = {name: numbers_as_written(columns[name], form) for name, (_, form) in wanted.items()}
    # `1.500` can be read either way, but a table has one decimal mark.
    changed = {each.notation for name, each in found.items() if each.notation != wanted[name][1]}
    if len(marks := changed & set(NUMBER_FORMS)) == 1:
        for name in (name for name, each in found.items() if each.notation in NUMBER_FORMS):
            found[name] = numbers_as_written(columns[name], *marks)
    for name, numbers in found.items():
        if numbers.odd is not None and numbers.odd.sum() > (1 - NUMERIC_SHARE) * len(numbers.odd):
            row = int(numbers.odd.argmax())
            kind = "number" if numbers.notation in NUMBER_FORMS else "date"
            raise InputError(
                f"{table.source}, {table.place(row)}, has {as_text(columns[name])[row].as_py()!r} in "
                f"{name!r}, where the training rows have a {kind}. "
                f"Write each as a plain {kind}, or leave the cell empty."
            )
    return found


def stripped_texts(column: Column) -> list[str]:
    return [text.strip() for text in as_text(column).to_pylist()]


def image_paths(table: LabelledTable, name: str) -> list[str]:
    """Relative paths start at the table's folder, or else at the working folder."""
    if name in table.images:
        return table.images[name]()

    def path(root: Path, cell: str) -> str:
        return str(root / cell.replace("\\", "/")) if cell else ""

    sample, roots = sample_cells(table.cells[name]), [table.folder, Path()]
    found = [sum(os.path.isfile(path(root, cell)) for cell in sample) for root in roots]  # noqa: PTH113 (never raises)
    if not any(found):
        raise InputError(
            f"The images in {name!r} ({listed(sample[:2])}) were not found. A path must be absolute, or "
            f"start at the table's folder ({table.folder.resolve()}) or at the working folder."
        )
    return [path(roots[np.argmax(found)], cell) for cell in stripped_texts(table.cells[name])]
