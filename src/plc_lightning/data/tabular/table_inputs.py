"""What a table's rows are judged by: images that it names, a text column, or its other columns."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import numpy as np
import pyarrow as pa
from torch import Tensor

from plc_lightning.data.embeddings.encoding import (
    DEFAULT_IMAGE_ENCODER,
    DEFAULT_TEXT_ENCODER,
    encode_images,
    encode_texts,
)
from plc_lightning.data.images import IMAGE_SUFFIXES
from plc_lightning.data.tabular.cells import Column, as_text, find_column, is_text, listed, name_key
from plc_lightning.data.tabular.columns import ColumnFeatures, is_identifier_name, read_columns
from plc_lightning.data.tabular.table_files import LabelledTable
from plc_lightning.errors import InputError, require

SAMPLE_ROWS = 200
TEXT_NAMES = {"text", "sentence", "review", "comment", "message", "content", "body", "tweet", "utterance"}
# Scripts without spaces: about two of their characters make a word.
WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{1,2}|\S*[^\W\d_]{2}\S*|(?<!\S)[^\W\d_](?!\S)")

#: Features (rows, dimensions), and by row number why a row has none.
Encoded = tuple[Tensor, dict[int, str]]


@dataclass(frozen=True)
class Images:
    column: str
    paths: list[str]

    def __str__(self) -> str:
        return f"the images named in {self.column!r}"

    def encode(self, encoder: str | Path | None) -> Encoded:
        features, unreadable = encode_images(self.paths, encoder or DEFAULT_IMAGE_ENCODER)
        return features, {
            row: fault if self.paths[row] else f"Row {row} has no path in {self.column!r}."
            for row, fault in unreadable.items()
        }


@dataclass(frozen=True)
class Texts:
    column: str
    texts: pa.Array

    def __str__(self) -> str:
        return f"the text in {self.column!r}"

    def encode(self, encoder: str | Path | None) -> Encoded:
        texts = [text.strip() for text in self.texts.to_pylist()]
        require(any(texts), f"Column {self.column!r} is empty. Name another with --text-column.")
        empty = {
            row: f"Row {row} has no text in {self.column!r}." for row, text in enumerate(texts) if not text
        }
        return encode_texts(texts, encoder or DEFAULT_TEXT_ENCODER), empty


@dataclass(frozen=True)
class Columns:
    features: ColumnFeatures

    def __str__(self) -> str:
        kinds = {"numeric": self.features.numbers, "categorical": self.features.categories}
        return " and ".join(f"the {kind} columns {listed(names)}" for kind, names in kinds.items() if names)

    def encode(self, encoder: str | Path | None) -> Encoded:
        require(
            encoder is None,
            f"The encoder {encoder} needs images or text, but the rows are judged by {self}. Leave it out, "
            "or name a column with --image-column or --text-column.",
        )
        return self.features.tensor(), {}


Inputs = Images | Texts | Columns


def choose_inputs(
    table: LabelledTable,
    labels: np.ndarray,
    folder: Path,
    tell: Callable[[str], None],
    image_column: str | None = None,
    text_column: str | None = None,
    ignore_columns: Sequence[str] = (),
) -> Inputs:
    """The named column; else image paths; else prose; else the numbers and categories."""
    cells, names = table.cells, other_columns(table, ignore_columns)
    require(names, "The table has no column besides the labels. Add some, or give --features.")
    media = find_media(cells, names, folder, image_column, text_column)
    if text_column is None and not isinstance(media, Images) and (paths := _image_column(cells, names)):
        fix = f"To judge by the other columns, give --ignore-column {paths!r}."
        raise InputError(f"{_not_found(cells, paths, folder)} {fix}")
    if isinstance(media, Texts) and text_column is None:
        unused = [name for name in names if name != media.column and not is_identifier_name(name)]
        if unused:
            tell(
                f"Only {media} counts, not {listed(unused)}. "
                f"To judge by those instead, give --ignore-column {media.column!r}."
            )
    if media:
        return media
    notes: list[str] = []
    features = read_columns(cells, names, labels, notes.append)
    if not features.names and (words := _wordiest(cells, names, at_least=0.9)):
        return Texts(words, as_text(cells[words]))
    require(features.names, " ".join(["No column can be judged by.", *notes, "Give --features."]))
    for note in notes:
        tell(note)
    return Columns(features)


def other_columns(table: LabelledTable, ignore_columns: Sequence[str] = ()) -> list[str]:
    names = table.cells.column_names
    ignored = {table.label_column, *(find_column(names, name, "The table") for name in ignore_columns)}
    return [name for name in names if name not in ignored]


def find_media(
    cells: pa.Table, names: Sequence[str], folder: Path, image_column: str | None, text_column: str | None
) -> Images | Texts | None:
    """The column that was named, or else the one that plainly holds images or prose."""
    require(image_column is None or text_column is None, "Give --image-column or --text-column, not both.")
    if image_column is not None:
        name = find_column(names, image_column, "The table")
        images = _locate_images(cells, name, folder)
        require(images, _not_found(cells, name, folder))
        return images
    if text_column is not None:
        name = find_column(names, text_column, "The table")
        return Texts(name, as_text(cells[name]))
    if (paths := _image_column(cells, names)) and (images := _locate_images(cells, paths, folder)):
        return images
    named = [name for name in names if TEXT_NAMES & set(name_key(name).split("_"))]
    # A few words, such as a person's name, do not outweigh a table's many other columns.
    few_others = sum(not is_identifier_name(name) for name in names) <= 3
    prose = _wordiest(cells, named, 2.5) or _wordiest(cells, names, 3 if few_others else 8)
    return Texts(prose, as_text(cells[prose])) if prose else None


def _sample(column: Column) -> list[str]:
    """Filled text cells from all over the column."""
    if not (is_text(column) or pa.types.is_dictionary(column.type)):
        return []
    rows = np.linspace(0, len(column) - 1, min(SAMPLE_ROWS, len(column))).astype(int)
    return [cell.strip() for cell in as_text(column.take(rows)).to_pylist() if cell.strip()]


def _wordiest(cells: pa.Table, names: Sequence[str], at_least: float) -> str | None:
    words = {}
    for name in names:
        sample = _sample(cells[name])
        # A few long phrases, repeated, are categories.
        if len(set(sample)) > len(sample) / 4 and not is_identifier_name(name) and not _are_images(sample):
            words[name] = len(WORD.findall(" ".join(cell[:500] for cell in sample))) / len(sample)
    return max((name for name in words if words[name] >= at_least), key=words.__getitem__, default=None)


def _are_images(sample: list[str]) -> bool:
    suffixes = tuple(IMAGE_SUFFIXES)
    return bool(sample) and mean(cell.lower().endswith(suffixes) for cell in sample) > 0.5


def _image_column(cells: pa.Table, names: Sequence[str]) -> str | None:
    return next((name for name in names if _are_images(_sample(cells[name]))), None)


def _locate_images(cells: pa.Table, name: str, folder: Path) -> Images | None:
    """Relative paths start at the table's folder, or else at the working folder. None if no file is there."""

    def path(root: Path, cell: str) -> str:
        return str(root / cell.strip().replace("\\", "/")) if cell.strip() else ""

    sample = _sample(cells[name])
    found = {root: sum(os.path.isfile(path(root, cell)) for cell in sample) for root in (folder, Path())}  # noqa: PTH113 (never raises)
    root = max(found, key=found.__getitem__)
    return (
        Images(name, [path(root, cell) for cell in as_text(cells[name]).to_pylist()]) if found[root] else None
    )


def _not_found(cells: pa.Table, name: str, folder: Path) -> str:
    return (
        f"The images in {name!r} ({listed(_sample(cells[name])[:2])}) were not found. A path must be "
        f"absolute, or start at the table's folder ({folder.resolve()}) or at the working folder."
    )
