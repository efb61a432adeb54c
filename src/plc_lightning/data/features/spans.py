"""Columns that name a span of a text, as a name does in its sentence."""

from collections.abc import Mapping, Sequence

from plc_lightning.data.media.medium import SAMPLE_ROWS
from plc_lightning.models.pieces import SPAN_MARKS, find_span

#: Of the filled cells, the share that must stand in their row's text.
MIN_FOUND = 0.9
#: Shorter cells, such as grades and sizes, stand in any text.
MIN_LETTERS = 3


def is_span_of(cells: Sequence[str], texts: Sequence[str]) -> bool:
    step = len(cells) // SAMPLE_ROWS + 1
    pairs = [(cell, text) for cell, text in zip(cells[::step], texts[::step], strict=True) if cell]
    found = [cell for cell, text in pairs if len(cell) < len(text) and find_span(text, cell)]
    return len(found) > MIN_FOUND * len(pairs) and sum(map(len, found)) >= MIN_LETTERS * len(found)


def find_spans(texts: Mapping[str, Sequence[str]]) -> tuple[str, list[str]]:
    """Of one or more columns of text: the longest, and up to two that name spans of it.

    >>> find_spans({"name": ["Nice", "Japan"], "text": ["Nice beat Bastia", "Back in Japan"]})
    ('text', ['name'])
    """
    longest = max(texts, key=lambda name: sum(map(len, texts[name])))
    return longest, [name for name in texts if is_span_of(texts[name], texts[longest])][: len(SPAN_MARKS)]
