"""A column of text."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pyarrow as pa

from plc_lightning.data.embeddings.defaults import default_text_encoder, side_by_side
from plc_lightning.data.files.cells import name_key
from plc_lightning.data.files.keys import is_identifier_name
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.options import OptionNames
from plc_lightning.data.media.image import are_image_names
from plc_lightning.data.media.medium import sample_cells, stripped_texts

TEXT_NAMES = {"text", "sentence", "review", "comment", "message", "content", "body", "tweet", "utterance"}
#: Text too, but only beside a column that plainly is: alone, a `title` may be Mr or Mrs.
SHORT_TEXT_NAMES = {"title", "subject", "headline", "summary", "caption", "question", "answer", "description"}
# Scripts without spaces: about two of their characters make a word.
WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{1,2}|\S*[^\W\d_]{2}\S*|(?<!\S)[^\W\d_](?!\S)")


@dataclass(frozen=True)
class TextColumn:
    column: str
    encoder: str
    #: Whether the encoder may use 8-bit products. They then serve on every device, to keep features alike.
    fast: bool = False
    #: Whether text past the encoder's limit counts.
    whole: bool = False
    fingerprint: str | None = None
    #: For a column that names a span: the column of the text that it lies in, and any earlier span's.
    context: tuple[str, ...] = ()
    kind: Literal["text"] = "text"

    @staticmethod
    def described(column: str) -> str:
        return f"the text in {column!r}"

    @staticmethod
    def guess(table: LabelledTable, names: Sequence[str]) -> list[str]:
        """The columns of prose, with the one that most plainly holds it first."""
        words = words_per_cell(table.cells, names)
        named = [name for name in words if _is_named(name, TEXT_NAMES) and words[name] >= 2.5]
        # A few words, such as a person's name, do not outweigh a table's many other columns.
        few_others = sum(not is_identifier_name(name) for name in names) <= 3
        found = named + [name for name in words if words[name] >= (3 if few_others else 8)]
        if found:
            found += [
                each for each in words if words[each] >= (1.5 if _is_named(each, SHORT_TEXT_NAMES) else 5)
            ]
        return list(dict.fromkeys(found))

    @staticmethod
    def read(table: LabelledTable, column: str) -> list[str]:
        return stripped_texts(table.cells[column])

    @staticmethod
    def content(cells: Sequence[str]) -> bytes:
        return hashlib.sha256(json.dumps(cells).encode()).digest()

    @classmethod
    def for_cells(
        cls, column: str, cells: Sequence[str], encoder: str | None, fast: bool, option: OptionNames
    ) -> list[Self]:
        names = side_by_side(encoder or default_text_encoder(cells, option("encoder")))
        return [cls(column, name, fast, whole=True) for name in names]

    def encode(self, columns: Mapping[str, Sequence[str]], device: str) -> tuple[np.ndarray, dict[int, str]]:
        cells = columns[self.column]
        empty = {
            row: f"Row {row} has no text in {self.column!r}." for row, text in enumerate(cells) if not text
        }
        if self.context:
            from plc_lightning.data.embeddings.span_encoder import TokenEncoder, encode_spans

            if not (model := TokenEncoder(self.encoder, device, self.fast)).is_static:
                rows = [*zip(*(columns[name] for name in self.context), cells, strict=True)]
                return encode_spans(rows, model).numpy(), empty
        return self._alone(cells, device), empty

    def encode_names(self, names: Sequence[str], device: str) -> np.ndarray | None:
        return None if self.context else self._alone(names, device)

    def _alone(self, texts: Sequence[str], device: str) -> np.ndarray:
        from plc_lightning.data.embeddings.encoding import encode_texts

        return encode_texts(texts, self.encoder, device, fast=self.fast, whole=self.whole).numpy()


def words_per_cell(cells: pa.Table, names: Sequence[str]) -> dict[str, float]:
    """The mean number of words in each column that may be text, wordiest first."""
    words = {}
    for name in names:
        sample = sample_cells(cells[name])
        # A few long phrases, repeated, are categories.
        if (
            len(set(sample)) > len(sample) / 4
            and not is_identifier_name(name)
            and not are_image_names(sample)
        ):
            words[name] = len(WORD.findall(" ".join(cell[:500] for cell in sample))) / len(sample)
    return dict(sorted(words.items(), key=lambda item: -item[1]))


def _is_named(name: str, words: set[str]) -> bool:
    return not words.isdisjoint(re.split(r"[_.:]", name_key(name)))
