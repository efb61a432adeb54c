"""Tell a table's columns of images and of prose from the others."""

import re
from collections.abc import Sequence
from statistics import mean

import numpy as np
import pyarrow as pa

from plc_lightning.data.files.cells import Column, as_text, is_text, name_key
from plc_lightning.data.files.image_folders import IMAGE_SUFFIXES
from plc_lightning.data.files.keys import is_identifier_name

SAMPLE_ROWS = 200
TEXT_NAMES = {"text", "sentence", "review", "comment", "message", "content", "body", "tweet", "utterance"}
#: Text too, but only beside a column that plainly is: alone, a `title` may be Mr or Mrs.
SHORT_TEXT_NAMES = {"title", "subject", "headline", "summary", "caption", "question", "answer", "description"}
# Scripts without spaces: about two of their characters make a word.
WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{1,2}|\S*[^\W\d_]{2}\S*|(?<!\S)[^\W\d_](?!\S)")


def image_columns(cells: pa.Table, names: Sequence[str]) -> list[str]:
    return [name for name in names if _are_images(sample_cells(cells[name]))]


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
        sample = sample_cells(cells[name])
        # A few long phrases, repeated, are categories.
        if len(set(sample)) > len(sample) / 4 and not is_identifier_name(name) and not _are_images(sample):
            words[name] = len(WORD.findall(" ".join(cell[:500] for cell in sample))) / len(sample)
    return dict(sorted(words.items(), key=lambda item: -item[1]))


def _is_named(name: str, words: set[str]) -> bool:
    return not words.isdisjoint(re.split(r"[_.:]", name_key(name)))


def sample_cells(column: Column) -> list[str]:
    """Filled text cells from all over the column."""
    if not (is_text(column) or pa.types.is_dictionary(column.type)):
        return []
    rows = np.linspace(0, len(column) - 1, min(SAMPLE_ROWS, len(column))).astype(int)
    return [cell.strip() for cell in as_text(column.take(rows)).to_pylist() if cell.strip()]


def _are_images(sample: list[str]) -> bool:
    suffixes = tuple(IMAGE_SUFFIXES)
    return bool(sample) and mean(cell.lower().endswith(suffixes) for cell in sample) > 0.5
