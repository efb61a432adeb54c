"""What a kind of input provides. To add one, write such a class and list it in `kinds.py`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np
import pyarrow as pa

from plc_lightning.data.files.cells import Column, as_text, is_text
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.options import OptionNames

SAMPLE_ROWS = 200


class Medium(Protocol):
    """A column of one kind of input, with the frozen encoder that reads it.

    It is a frozen dataclass of plain values, which runs and cleaning folders store. It imports its encoder
    late, because that loads torch, for which a refusal should not wait.
    """

    @property
    def kind(self) -> str:
        """The word in the option that names such columns: "text" for `--text-column`."""

    @property
    def column(self) -> str: ...

    @property
    def encoder(self) -> str: ...

    @property
    def fingerprint(self) -> str | None:
        """The hash of the encoder's files, once it has run. None also where it has no files."""

    @staticmethod
    def described(column: str) -> str:
        """A message's words for the column, such as "the text in 'body'"."""

    @staticmethod
    def guess(table: LabelledTable, names: Sequence[str]) -> list[str]:
        """Those of the named columns that hold this kind of input."""

    @staticmethod
    def read(table: LabelledTable, column: str) -> list[str]:
        """Each row's input, or the path of its file. A missing one is empty."""

    @staticmethod
    def content(cells: Sequence[str]) -> bytes:
        """A hash of the inputs themselves, wherever their files lie."""

    @classmethod
    def for_cells(
        cls, column: str, cells: Sequence[str], encoder: str | None, fast: bool, option: OptionNames
    ) -> Sequence[Self]:
        """One instance for each encoder that will read the column. None is the default encoder."""

    def encode(self, columns: Mapping[str, Sequence[str]], device: str) -> tuple[np.ndarray, dict[int, str]]:
        """From all columns' cells: this one's features (rows, dimensions), and why a row has none."""

    def encode_names(self, names: Sequence[str], device: str) -> np.ndarray | None:
        """The classes' words in the space of the features. None if the encoder reads no text."""


class MediaCells(NamedTuple):
    """A table's column of one kind of input."""

    medium: type[Medium]
    cells: list[str]
    #: The encoder to use unless the user names one, where it is not the kind's default.
    encoder: str | None = None


def stripped_texts(column: Column) -> list[str]:
    return [text.strip() for text in as_text(column).to_pylist()]


def sample_cells(column: Column) -> list[str]:
    """Filled text cells from all over the column."""
    if not (is_text(column) or pa.types.is_dictionary(column.type)):
        return []
    rows = np.linspace(0, len(column) - 1, min(SAMPLE_ROWS, len(column))).astype(int)
    return [*filter(None, stripped_texts(column.take(rows)))]
