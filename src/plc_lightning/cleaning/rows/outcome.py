"""What becomes of each row's label at a given confidence."""

from functools import cached_property

import numpy as np

from plc_lightning.cleaning.rows.audit import Audit, audit_errors, audit_order
from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.cleaning.rows.labels import any_in_row, as_written, by_row

STATUSES = (
    *("trusted", "unreadable", "unlabelled", "class_too_small", "kept", "corrected", "uncertain"),
    *("dropped", "outlier", "test_split"),
)


class Outcome:
    """The findings at one `min_confidence`.

    Attributes:
        status: (N,) a place in STATUSES.
        corrected: The labels to use, in the form of the given ones.
        held_out: What `corrected` would be without the row's own check.
        changed: (N,) whether the label to use differs from the given one.
    """

    def __init__(self, findings: Findings, min_confidence: float, change_test_rows: bool = False) -> None:
        self.findings, self.min_confidence, self.change_test_rows = findings, min_confidence, change_test_rows
        labels, split, faults = findings.labels, findings.table.split, findings.faults
        proposal, nothing = labels.proposal(min_confidence), np.zeros(len(labels.given), dtype=bool)
        kept_splits = ["test"] if findings.account.options.get("changes_validation_rows") else ["val", "test"]
        frozen = nothing if split is None or change_test_rows else np.isin(split, kept_splits)
        would_change = ~labels.is_labelled | (labels.judged & proposal.disputed & proposal.confident)
        # A row has the first of these that fits it.
        conditions = {
            "dropped": labels.dropped,
            "unreadable": proposal.unreadable,
            "outlier": faults.outlier & labels.may_be_outlier() if faults else nothing,
            "test_split": frozen & would_change,
            "unlabelled": ~labels.is_labelled,
            "class_too_small": ~labels.judged,
            "kept": ~proposal.disputed,
            "corrected": proposal.confident,
        }
        unchecked = np.select(
            [*conditions.values()], [*map(STATUSES.index, conditions)], STATUSES.index("uncertain")
        )
        accepted = np.isin(unchecked, [STATUSES.index("corrected"), STATUSES.index("unlabelled")])
        self.status = np.where(labels.is_checked, STATUSES.index("trusted"), unchecked)
        self.held_out = by_row(accepted, proposal.values, labels.given)
        self.corrected = by_row(labels.is_checked, labels.checked, self.held_out)
        self.changed = any_in_row(self.corrected != labels.given)
        self.confidence = as_written(labels.confidence)

    def has(self, status: str) -> np.ndarray:
        return self.status == STATUSES.index(status)

    @cached_property
    def audit_order(self) -> np.ndarray:
        """The labelled rows that are not dropped, in the order in which an audit checks them."""
        findings, labels = self.findings, self.findings.labels
        return audit_order(
            findings.table.row_ids, labels.is_labelled & ~labels.dropped, findings.account.seed
        )

    @property
    def audit_sample(self) -> np.ndarray:
        """The answered rows at the start of that order, on which the audit rests. Empty without one."""
        return self.audit_order[: self.audit.sample_size if self.audit else 0]

    @property
    def audit_rows(self) -> np.ndarray:
        """The sample's blind answers, which alone may score a model."""
        return self.audit_sample[self.findings.labels.is_blind[self.audit_sample]]

    @cached_property
    def audit(self) -> Audit | None:
        labels, order = self.findings.labels, self.audit_order
        if not labels.knows_held_out:
            return None
        wrong_after = any_in_row(self.held_out != self.corrected)
        in_sight = (wrong_after & ~labels.is_asked)[order]
        return audit_errors(
            order,
            labels.is_blind,
            self.changed,
            wrong_after,
            is_unsure=labels.unsure,
            doubts=None if labels.unchecked_quality is None else -labels.unchecked_quality,
            relabelled=int((in_sight & self.changed[order]).sum()),
            rejected=int((in_sight & ~self.changed[order]).sum()),
        )

    @cached_property
    def doubts(self) -> np.ndarray:
        """(N,) the model's probability that the label to use is wrong. 0 for a row that needs no check."""
        labels = self.findings.labels
        is_suggested = self.changed | ~labels.is_labelled
        doubts = 1 - np.where(is_suggested, labels.confidence, labels.quality).astype(float)
        return np.where(labels.is_checked | labels.dropped, 0, np.nan_to_num(doubts).clip(0, 1))
