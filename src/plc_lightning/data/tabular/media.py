"""A table's columns of images and of prose, and how to tell them from the others."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pyarrow as pa

from plc_lightning.data.image_folders import IMAGE_SUFFIXES
from plc_lightning.data.tabular.cells import Column, as_text, is_text, listed, name_key
from plc_lightning.data.tabular.columns import is_identifier_name

if TYPE_CHECKING:
    from torch import Tensor

SAMPLE_ROWS = 200
TEXT_NAMES = {"text", "sentence", "review", "comment", "message", "content", "body", "tweet", "utterance"}
#: Text too, but only beside a column that plainly is: alone, a `title` may be Mr or Mrs.
SHORT_TEXT_NAMES = {"title", "subject", "headline", "summary", "caption", "question", "answer", "description"}
# Scripts without spaces: about two of their characters make a word.
WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{1,2}|\S*[^\W\d_]{2}\S*|(?<!\S)[^\W\d_](?!\S)")

#: Features (rows, dimensions), and by row number why a row has none.
Encoded: TypeAlias = "tuple[Tensor, dict[int, str]]"


@dataclass(frozen=True)
class Images:
    column: str
    paths: list[str]

    def __str__(self) -> str:
        return f"the images named in {self.column!r}"

    def encode(self, encoder: str | Path | None, device: str = "auto", side: int | None = None) -> Encoded:
        """`side` is the training images' typical shorter side, which may set the encoder's input size."""
        from plc_lightning.data.embeddings import encoding  # Late: it loads torch.

        encoder = encoder or self.default_encoder()
        features, unreadable = encoding.encode_images(self.paths, encoder, device, side=side)
        return features, {
            row: fault if self.paths[row] else f"Row {row} has no path in {self.column!r}."
            for row, fault in unreadable.items()
        }

    def default_encoder(self) -> str:
        from plc_lightning.data.embeddings import encoding

        return encoding.DEFAULT_IMAGE_ENCODER


@dataclass(frozen=True)
class Texts:
    column: str
    texts: pa.Array

    def __str__(self) -> str:
        return f"the text in {self.column!r}"

    def stripped(self) -> list[str]:
        return [text.strip() for text in self.texts.to_pylist()]

    def encode(self, encoder: str | Path | None, device: str = "auto", *, fast: bool = False) -> Encoded:
        from plc_lightning.data.embeddings import encoding  # Late: it loads torch.

        texts = self.stripped()
        empty = {
            row: f"Row {row} has no text in {self.column!r}." for row, text in enumerate(texts) if not text
        }
        return encoding.encode_texts(
            texts, encoder or encoding.DEFAULT_TEXT_ENCODER, device, fast=fast
        ), empty

    def default_encoder(self) -> str:
        from plc_lightning.data.embeddings import encoding

        return encoding.default_text_encoder(self.stripped())


def image_columns(cells: pa.Table, names: Sequence[str]) -> list[str]:
    return [name for name in names if _are_images(_sample(cells[name]))]


def prose_columns(cells: pa.Table, names: Sequence[str]) -> list[str]:
    """The plainest case first."""
    words = words_per_cell(cells, names)
    named = [name for name in words if _is_named(name, TEXT_NAMES) and words[name] >= 2.5]
    # A few words, such as a person's name, do not outweigh a table's many other columns.
    few_others = sum(not is_identifier_name(name) for name in names) <= 3
    found = named + [name for name in words if words[name] >= (3 if few_others else 8)]
    if found:
        found += [name for name in words if words[name] >= (1.5 if _is_named(name, SHORT_TEXT_NAMES) else 5)]
    return list(dict.fromkeys(found))


def words_per_cell(cells: pa.Table, names: Sequence[str]) -> dict[str, float]:
    """Of the columns that may be text, wordiest first."""
    words = {}
    for name in names:
        sample = _sample(cells[name])
        # A few long phrases, repeated, are categories.
        if len(set(sample)) > len(sample) / 4 and not is_identifier_name(name) and not _are_images(sample):
            words[name] = len(WORD.findall(" ".join(cell[:500] for cell in sample))) / len(sample)
    return dict(sorted(words.items(), key=lambda item: -item[1]))


def locate_images(cells: pa.Table, name: str, folder: Path) -> Images | None:
    """Relative paths start at the table's folder, or else at the working folder. None if no file is there."""

    def path(root: Path, cell: str) -> str:
        return str(root / cell.strip().replace("\\", "/")) if cell.strip() else ""

    sample = _sample(cells[name])
    found = {root: sum(os.path.isfile(path(root, cell)) for cell in sample) for root in (folder, Path())}  # noqa: PTH113 (never raises)
    root = max(found, key=found.__getitem__)
    return (
        Images(name, [path(root, cell) for cell in as_text(cells[name]).to_pylist()]) if found[root] else None
    )


def not_found(cells: pa.Table, name: str, folder: Path) -> str:
    return (
        f"The images in {name!r} ({listed(_sample(cells[name])[:2])}) were not found. A path must be "
        f"absolute, or start at the table's folder ({folder.resolve()}) or at the working folder."
    )


def _is_named(name: str, words: set[str]) -> bool:
    return not words.isdisjoint(name_key(name).split("_"))


def _sample(column: Column) -> list[str]:
    """Filled text cells from all over the column."""
    if not (is_text(column) or pa.types.is_dictionary(column.type)):
        return []
    rows = np.linspace(0, len(column) - 1, min(SAMPLE_ROWS, len(column))).astype(int)
    return [cell.strip() for cell in as_text(column.take(rows)).to_pylist() if cell.strip()]


def _are_images(sample: list[str]) -> bool:
    suffixes = tuple(IMAGE_SUFFIXES)
    return bool(sample) and mean(cell.lower().endswith(suffixes) for cell in sample) > 0.5
