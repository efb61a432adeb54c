"""All that a run learns of its N rows, in parts. `outcome.py` decides what to do about it.

The parts' field names are stored in cleaning folders. Renaming one needs a step in `migrations.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from plc_lightning.cleaning.rows.labels import Labels
from plc_lightning.data.files.cells import as_text
from plc_lightning.data.files.evidence.decisions import Log
from plc_lightning.data.files.keys import hash_rows
from plc_lightning.data.files.origin import Origin


@dataclass(frozen=True)
class Table:
    """The user's rows, and how they are named."""

    name: str
    cells: pa.Table
    #: Not among the cells when the labels are the majority of the votes.
    label_column: str
    #: What a trusted file should name rows by. None is the row's number.
    key_column: str | None
    #: (N,) "train", "val" or "test".
    split: np.ndarray | None = None

    @property
    def trains(self) -> np.ndarray:
        """(N,) bool: the rows that are not for validation or testing."""
        return np.ones(len(self.cells), bool) if self.split is None else self.split == "train"

    def keys(self, rows: Sequence[int] | np.ndarray) -> list[str]:
        """What a trusted file calls these rows."""
        numbers = pa.array(np.asarray(rows, dtype=np.int64))
        return as_text(self.cells[self.key_column].take(numbers) if self.key_column else numbers).to_pylist()

    @cached_property
    def row_ids(self) -> np.ndarray:
        """A distinct uint64 for each row, which stays when labels are edited or rows are added or sorted."""
        others = [name for name in self.cells.column_names if name != self.label_column]
        return hash_rows(self.cells, [self.key_column] if self.key_column else others)


@dataclass(frozen=True)
class Faults:
    """The data set's faults other than wrong labels. No check changes them."""

    #: (N,) copies of a row share a number, and -1 is a row without one. Group 0 is the most pressing.
    duplicate_group: np.ndarray
    #: (N,) from 0 to 1, where higher fits the classes less; and whether the row fits no class.
    outlier_score: np.ndarray
    outlier: np.ndarray
    #: [class, class, overlap], worst first. An overlap of 1 means that the two cannot be told apart.
    overlaps: list[list[Any]] = field(default_factory=list)
    #: (N,) rows that are the very same, not only alike, share a number. None where that is unknown.
    same: np.ndarray | None = None


@dataclass(frozen=True)
class Crowd:
    annotators: list[str]
    #: (V, 3) one vote a line: row, annotator, class. Of tags, each has a line, and -1 is none at all.
    votes: np.ndarray
    #: (A, C, C) for each annotator, the expected votes by true class and vote. For tags, the last is none.
    counts: np.ndarray | None = None
    #: The annotators, by number, that are language models which `--ask` put rows to.
    asked: list[int] = field(default_factory=list)
    #: The rows on which second opinions differ from the labels.
    disputed: np.ndarray | None = None


@dataclass(frozen=True)
class Display:
    """What only the review page needs."""

    #: What it shows of a row first, and from which columns.
    shows: Literal["image", "text", "columns"]
    shown_columns: list[str]
    image_columns: list[str] = field(default_factory=list)
    text_columns: list[str] = field(default_factory=list)
    #: (N, K) each row's nearest rows, nearest first, and -1 for none.
    neighbours: np.ndarray | None = None
    #: WebP pictures, by row.
    thumbnails: dict[int, bytes] = field(default_factory=dict)
    #: (N,) of each row's first image file.
    checksums: np.ndarray | None = None


@dataclass(frozen=True)
class Account:
    """A record of how the cleaning went."""

    judged_by: str
    notes: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    seed: int = 0
    #: Names the stored evidence that belongs to these findings, if there is any.
    evidence_id: str | None = None
    #: What the user asked for, where a later command on the folder should do the same.
    options: dict[str, Any] = field(default_factory=dict)
    #: Random, and the same for as long as the folder lasts. A browser files decisions under it.
    folder_id: str = ""
    #: Whether its page once filed them under the input's name alone, as pages before format 3 did.
    had_shared_store: bool = False
    #: The team among whom the rows to check are shared.
    reviewers: list[str] = field(default_factory=list)
    #: After each audited round: the checks so far, and the labels that were probably still wrong.
    progress: list[list[int]] = field(default_factory=list)
    #: The user's words for the classes, if there are any.
    descriptions: list[str] = field(default_factory=list)
    #: How many of the folder's stored answers the estimates have learnt from.
    answers: int = 0


@dataclass(frozen=True)
class Findings:
    """All that a cleaning found. A part that is None was not looked for, or not recorded."""

    table: Table
    labels: Labels
    display: Display
    account: Account
    origin: Origin | None = None
    faults: Faults | None = None
    crowd: Crowd | None = None
    #: Who decided what. The labels' checks follow from it.
    decisions: Log = ()
