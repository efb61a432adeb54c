"""What becomes of each row's label at a given confidence."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from plc_lightning.cleaning.audit import Audit, audit_errors, audit_order
from plc_lightning.cleaning.results import RESULT_COLUMNS, result_columns
from plc_lightning.cleaning.summary import summarise
from plc_lightning.data.tabular.cells import distinct_names
from plc_lightning.data.tabular.classes import UNLABELLED

if TYPE_CHECKING:
    from plc_lightning.cleaning.findings import Findings, Tags

__all__ = ["RESULT_COLUMNS", "STATUSES", "Outcome"]

STATUSES = (
    "trusted",
    "unreadable",
    "unlabelled",
    "class_too_small",
    "kept",
    "corrected",
    "uncertain",
    "dropped",
    "outlier",
    "test_split",
)


class Outcome:
    """The findings at one `min_confidence`.

    Attributes:
        status: (N,) a place in STATUSES.
        corrected: (N,) the class to use. For multi-label data see `corrected_tags`, of shape (N, C).
        held_out: (N,) what `corrected` would be without the row's own check; or `held_out_tags`.
        changed: (N,) whether the label to use differs from the given one.
    """

    def __init__(self, findings: "Findings", min_confidence: float, change_test_rows: bool = False) -> None:
        self.findings, self.min_confidence, self.change_test_rows = findings, min_confidence, change_test_rows
        nothing = np.zeros(len(findings.given), dtype=bool)
        self.dropped = nothing if findings.dropped is None else findings.dropped
        self._outlier = nothing if findings.outlier is None else findings.outlier
        if findings.tags is None:
            # A check may have named the class that these rows were lacking.
            self._outlier = self._outlier & np.isin(findings.suggested, findings.given)
        self._frozen = nothing if findings.split is None or change_test_rows else findings.split == "test"
        self.confidence = _as_written(findings.confidence)
        self.corrected = self.held_out = findings.given
        self.corrected_tags: np.ndarray | None = None
        self.held_out_tags: np.ndarray | None = None
        if findings.tags is None:
            self._decide_classes()
        else:
            self._decide_tags(findings.tags)

    def _decide_classes(self) -> None:
        findings = self.findings
        given, trusted = findings.given, findings.checked != UNLABELLED
        suggested, confidence = findings.suggested, self.confidence
        if findings.held_out_suggested is not None and findings.held_out_confidence is not None:
            suggested = np.where(trusted, findings.held_out_suggested, suggested)
            confidence = np.where(trusted, _as_written(findings.held_out_confidence), confidence)
        self.labelled = given != UNLABELLED
        accepted = self._set_status(
            trusted, suggested == UNLABELLED, suggested != given, confidence >= self.min_confidence
        )
        self.held_out = np.where(accepted, suggested, given)
        self.corrected = np.where(trusted, findings.checked, self.held_out)
        self.changed: np.ndarray = self.corrected != given

    def _decide_tags(self, tags: "Tags") -> None:
        trusted = np.max(tags.checked, axis=1) >= 0
        doubt = _as_written(np.where(tags.given, 1 - tags.probability, tags.probability))
        # A tag is there or not, so a change must at least be likelier than none.
        flips = (doubt > 0.5) & (doubt >= self.min_confidence)
        self.labelled = np.ones_like(trusted)
        worst = np.max(doubt, axis=1)
        accepted = self._set_status(trusted, np.isnan(worst), worst > 0.5, np.max(flips, axis=1))
        self.held_out_tags = tags.given ^ (flips & accepted[:, None])
        self.corrected_tags = np.where(trusted[:, None], tags.checked == 1, self.held_out_tags)
        self.changed = np.max(self.corrected_tags != tags.given, axis=1)

    def _set_status(
        self, trusted: np.ndarray, unreadable: np.ndarray, disputed: np.ndarray, confident: np.ndarray
    ) -> np.ndarray:
        """Returns where the suggestion is taken, or would be but for the row's check."""
        # A row has the first of these that fits it.
        conditions = {
            "dropped": self.dropped,
            "unreadable": unreadable,
            "outlier": self._outlier,
            "test_split": self._frozen & (~self.labelled | (self.findings.judged & disputed & confident)),
            "unlabelled": ~self.labelled,
            "class_too_small": ~self.findings.judged,
            "kept": ~disputed,
            "corrected": confident,
        }
        numbers = [STATUSES.index(name) for name in conditions]
        unchecked = np.select(list(conditions.values()), numbers, STATUSES.index("uncertain"))
        self.status = np.where(trusted, STATUSES.index("trusted"), unchecked)
        return np.isin(unchecked, [STATUSES.index("corrected"), STATUSES.index("unlabelled")])

    def has(self, status: str) -> np.ndarray:
        return self.status == STATUSES.index(status)

    @cached_property
    def audit_order(self) -> np.ndarray:
        """The labelled rows that are not dropped, in the order in which an audit checks them."""
        return audit_order(self.findings.row_ids, self.labelled & ~self.dropped, self.findings.about.seed)

    @cached_property
    def audit(self) -> Audit | None:
        findings = self.findings
        if findings.tags is not None:
            wrong_after = np.max(self.held_out_tags != self.corrected_tags, axis=1)
        elif findings.held_out_suggested is not None:
            wrong_after = self.held_out != self.corrected
        else:
            return None  # Format 1 did not keep what a checked row would have become.
        return audit_errors(self.audit_order, self.has("trusted"), self.changed, wrong_after)

    def results(self) -> pa.Table:
        return pa.table(result_columns(self, pa.array(STATUSES).take(self.status)))

    def table(self) -> pa.Table:
        """The user's columns, then the results. A user's column that has one of our names gets a number."""
        cells, results = self.findings.cells, self.results()
        names = [*distinct_names(cells.column_names, results.column_names), *results.column_names]
        return pa.table([*cells.columns, *results.columns], names=names)

    def summary(self) -> dict[str, Any]:
        return summarise(self, {status: int(self.has(status).sum()) for status in STATUSES})


def _as_written(confidence: np.ndarray) -> np.ndarray:
    """Rounded, so that the value in corrected.csv explains the decision."""
    return confidence.astype(np.float64).round(4)
