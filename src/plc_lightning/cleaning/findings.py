"""All that is known about each row, and what becomes of its label at a given confidence."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.tabular.cells import as_text, distinct_names
from plc_lightning.data.tabular.classes import UNLABELLED

RESULT_COLUMNS = (
    "given_label",
    "corrected_label",
    "changed",
    "suggested_label",
    "confidence",
    "label_quality",
    "status",
)
#: A row has the first of these that fits it.
STATUSES = ("trusted", "unreadable", "unlabelled", "class_too_small", "kept", "corrected", "uncertain")
#: The review page holds this many rows, the most confident first.
MAX_REVIEWED = 50_000


@dataclass(frozen=True)
class About:
    """Plain values, stored as JSON."""

    name: str
    classes: list[str]
    label_column: str
    #: What a trusted file should name rows by. None is the row's number.
    key_column: str | None
    #: What the review page shows of a row: "image", "text" or "columns", and from which columns.
    shows: str
    shown_columns: list[str]
    judged_by: str
    notes: list[str]
    unreadable: list[str]


@dataclass(frozen=True)
class Findings:
    """Arrays have one value a row. Classes are numbers, and UNLABELLED stands for none."""

    about: About
    cells: pa.Table
    given: np.ndarray
    checked: np.ndarray
    #: UNLABELLED for a row that could not be read.
    suggested: np.ndarray
    confidence: np.ndarray
    label_quality: np.ndarray
    judged: np.ndarray
    #: WebP pictures of the `reviewable` rows, by row.
    thumbnails: dict[int, bytes]

    def reviewable(self) -> np.ndarray:
        """The rows that some confidence would change: disputed ones, then unlabelled ones, each ranked."""
        labelled = self.given != UNLABELLED
        undecided = (self.checked == UNLABELLED) & (self.suggested != UNLABELLED)
        rows = np.flatnonzero(undecided & (self.suggested != self.given) & (self.judged | ~labelled))
        return rows[np.lexsort((-self.confidence[rows], ~labelled[rows]))][:MAX_REVIEWED]


class Outcome:
    """The findings at one `min_confidence`."""

    def __init__(self, findings: Findings, min_confidence: float) -> None:
        self.findings, self.min_confidence = findings, min_confidence
        # Rounded as it is written, so that the written value explains the decision.
        self.confidence = findings.confidence.astype(np.float64).round(4)
        conditions = [
            findings.checked != UNLABELLED,
            findings.suggested == UNLABELLED,
            findings.given == UNLABELLED,
            ~findings.judged,
            findings.suggested == findings.given,
            self.confidence >= min_confidence,
        ]
        self.status = np.select(conditions, range(len(conditions)), default=len(conditions))
        self.corrected = np.select(
            [self.has("trusted"), self.has("corrected") | self.has("unlabelled")],
            [findings.checked, findings.suggested],
            default=findings.given,
        )
        self.changed = self.corrected != findings.given

    def has(self, status: str) -> np.ndarray:
        return self.status == STATUSES.index(status)

    def results(self) -> pa.Table:
        findings = self.findings
        names = pa.array([*findings.about.classes, ""], pa.large_string())
        typed = as_text(findings.cells[findings.about.label_column])
        columns = [
            typed,
            pc.if_else(self.changed, names.take(self.corrected % len(names)), typed),
            pa.array(self.changed),
            names.take(findings.suggested % len(names)),
            pa.array(self.confidence, from_pandas=True),
            pa.array(findings.label_quality.astype(np.float64).round(4), from_pandas=True),
            pa.array(STATUSES).take(self.status),
        ]
        return pa.table(columns, names=RESULT_COLUMNS)

    def table(self) -> pa.Table:
        """The user's columns, then the results. A user's column that has one of our names gets a number."""
        cells = self.findings.cells
        names = [*distinct_names(cells.column_names, RESULT_COLUMNS), *RESULT_COLUMNS]
        return pa.table([*cells.columns, *self.results().columns], names=names)

    def summary(self) -> dict[str, Any]:
        about, given = self.findings.about, self.findings.given

        def per_class(labels: np.ndarray) -> list[int]:
            return np.bincount(labels[labels != UNLABELLED], minlength=len(about.classes)).tolist()

        counts = zip(
            about.classes,
            *map(per_class, (given, given[self.changed], self.corrected[self.changed], self.corrected)),
            strict=True,
        )
        return {
            "input": about.name,
            "label_column": about.label_column,
            "judged_by": about.judged_by,
            "min_confidence": self.min_confidence,
            "rows": len(given),
            "changed": int(self.changed.sum()),
            "status": {status: int(self.has(status).sum()) for status in STATUSES},
            "classes": [
                dict(zip(("label", "given", "lost", "gained", "final"), row, strict=True)) for row in counts
            ],
            "notes": about.notes,
            "unreadable": about.unreadable,
        }
