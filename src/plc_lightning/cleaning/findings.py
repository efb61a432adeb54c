"""All that a run learns of each row, for N rows and C classes. `outcome.py` decides what to do about it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from plc_lightning.cleaning.outcome import RESULT_COLUMNS, STATUSES, Outcome
from plc_lightning.cleaning.row_keys import row_ids, row_keys
from plc_lightning.data.tabular.classes import UNLABELLED

if TYPE_CHECKING:
    from collections.abc import Sequence

    from plc_lightning.cleaning.output.stored_evidence import StoredEvidence

__all__ = ["RESULT_COLUMNS", "STATUSES", "About", "Findings", "Outcome", "Tags"]

MAX_REVIEWED = 50_000


@dataclass(frozen=True)
class About:
    """Plain values, stored as JSON."""

    name: str
    #: The classes' names, or for multi-label data the tags.
    classes: list[str]
    #: Not among the cells when the labels are the majority of the votes.
    label_column: str
    #: What a trusted file should name rows by. None is the row's number.
    key_column: str | None
    #: What the review page shows of a row first: "image", "text" or "columns", and from which columns.
    shows: str
    shown_columns: list[str]
    judged_by: str
    notes: list[str]
    unreadable: list[str]
    image_columns: list[str] = field(default_factory=list)
    text_columns: list[str] = field(default_factory=list)
    annotators: list[str] = field(default_factory=list)
    #: [class, class, overlap], worst first. An overlap of 1 means that the two cannot be told apart.
    overlaps: list[list[Any]] = field(default_factory=list)
    #: None where a cell of tags is a list.
    tag_separator: str | None = None
    #: Where and in what form the input lies, for an export: the fields of an `Origin`.
    origin: dict[str, Any] | None = None
    seed: int = 0
    #: Names the stored evidence that belongs to these findings. Format 1 stored none.
    evidence_id: str | None = None


@dataclass(frozen=True)
class Tags:
    """Multi-label data. Each array has shape (N, C)."""

    given: np.ndarray
    #: 1 or 0 throughout a checked row, and -1 throughout any other.
    checked: np.ndarray
    #: That the tag belongs on the row. NaN for a row that could not be read.
    probability: np.ndarray


@dataclass(frozen=True)
class Findings:
    """Arrays have one value a row, unless they say otherwise. A class is its number, or UNLABELLED.

    A part that is None was not looked for. With `tags`, the arrays of classes are UNLABELLED throughout.
    """

    about: About
    cells: pa.Table
    given: np.ndarray
    checked: np.ndarray
    #: UNLABELLED for a row that could not be read.
    suggested: np.ndarray
    confidence: np.ndarray
    label_quality: np.ndarray
    judged: np.ndarray
    #: WebP pictures, by row.
    thumbnails: dict[int, bytes]
    #: True where the check was "drop this row". Such a row has no `checked` class.
    dropped: np.ndarray | None = None
    #: `suggested` and `confidence` as they would be without the row's own check.
    held_out_suggested: np.ndarray | None = None
    held_out_confidence: np.ndarray | None = None
    #: The unchecked rows whose check would teach most, best first.
    most_informative: np.ndarray | None = None
    #: (N, K) each row's nearest rows, nearest first, and -1 for none.
    neighbours: np.ndarray | None = None
    #: "train", "val" or "test".
    split: np.ndarray | None = None
    #: Copies of a row share a number, and -1 is a row without one. Group 0 is the most pressing.
    duplicate_group: np.ndarray | None = None
    #: From 0 to 1. Higher fits the classes less.
    outlier_score: np.ndarray | None = None
    #: True for a row that fits no class.
    outlier: np.ndarray | None = None
    #: (V, 3) one vote a line: row, annotator, class.
    votes: np.ndarray | None = None
    #: (A, C, C) for each annotator, the expected number of votes by true class and vote.
    annotator_counts: np.ndarray | None = None
    tags: Tags | None = None
    #: What a further round starts from. It has a file of its own, which is read only for such a round.
    stored: "StoredEvidence | None" = None

    def keys(self, rows: "Sequence[int] | np.ndarray") -> list[str]:
        """What a trusted file calls these rows."""
        return row_keys(self.cells, self.about.key_column, np.asarray(rows, dtype=np.int64))

    @cached_property
    def row_ids(self) -> np.ndarray:
        """A distinct uint64 for each row, which stays when labels are edited or rows are added or sorted."""
        return row_ids(self.cells, self.about.key_column, self.about.label_column)

    def most_suspect(self) -> np.ndarray:
        """All rows, the lowest `label_quality` first and those without one last."""
        return np.argsort(self.label_quality, kind="stable")

    def reviewable(self) -> np.ndarray:
        """The rows that some confidence would change: disputed ones, then unlabelled ones, each ranked."""
        labelled = self.given != UNLABELLED
        undecided = (self.checked == UNLABELLED) & (self.suggested != UNLABELLED)
        rows = np.flatnonzero(undecided & (self.suggested != self.given) & (self.judged | ~labelled))
        return rows[np.lexsort((-self.confidence[rows], ~labelled[rows]))][:MAX_REVIEWED]
