"""What the two kinds of label share: one class a row (`Classes`), and any number of tags (`Tags`)."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from plc_lightning.data.files.evidence.checks import number_checks
from plc_lightning.data.files.evidence.decisions import LONG_AGO, Action, Check, Decision, Log, audit_answers
from plc_lightning.data.files.formats.rows import Label
from plc_lightning.data.files.formulas import escape


class Proposal(NamedTuple):
    """What the estimates would make of each row, were it not for the row's own check."""

    values: np.ndarray
    #: (N,) bool each.
    unreadable: np.ndarray
    disputed: np.ndarray
    confident: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Labels(ABC):
    """The labels of N rows: given, checked and estimated. *Values* are arrays in the form of `given`."""

    #: The input's C classes or tags, then those that only a check names.
    names: list[str]
    given: np.ndarray
    #: In the shape of `given`, with -1 throughout an unchecked row.
    checked: np.ndarray
    #: (N,) whether the check was "drop this row". Such a row has no checked label.
    dropped: np.ndarray
    #: (N,) the probability that the suggestion is right, and that the given label is. NaN where unknown.
    confidence: np.ndarray
    quality: np.ndarray
    #: (N,) False for a row that could not be read, or whose class is too small.
    judged: np.ndarray
    #: (N,) whether the check was made with the row's labels in sight. None where no check says so.
    sighted: np.ndarray | None = None
    #: (N,) rows that the audit asked about, but whose answer was shown the label, changed or disputed.
    unsure: np.ndarray | None = None
    #: (N,) `quality` as it would be with no check at all. None where unknown.
    unchecked_quality: np.ndarray | None = None

    @staticmethod
    def _unjudged(rows: int) -> dict[str, np.ndarray]:
        unknown, none = np.full(rows, np.nan), np.zeros(rows, bool)
        return {"dropped": none, "confidence": unknown, "quality": unknown, "judged": none}

    @property
    def is_checked(self) -> np.ndarray:
        return any_in_row(self.checked >= 0)

    @property
    def is_blind(self) -> np.ndarray:
        """(N,) the checks that an audit may count."""
        return self.is_checked if self.sighted is None else self.is_checked & ~self.sighted

    @property
    def is_asked(self) -> np.ndarray:
        """(N,) the rows that the audit has had an answer for, whether or not it may count it."""
        return self.is_blind if self.unsure is None else self.is_blind | self.unsure

    def most_suspect(self) -> np.ndarray:
        """All rows, the lowest `quality` first and those without one last."""
        return np.argsort(self.quality, kind="stable")

    def checks(self) -> dict[int, Check]:
        """The checked labels by row, as a trusted file would spell them."""
        rows = np.flatnonzero(self.is_checked)
        spelt = zip(rows.tolist(), self.spelt(self.checked[rows]), strict=True)
        checks: dict[int, Check] = {
            row: tuple(sorted(map(escape, [label] if isinstance(label, str) else label)))
            for row, label in spelt
        }
        return checks | dict.fromkeys(np.flatnonzero(self.dropped).tolist(), Action.DROP)

    def with_checks(self, checks: Mapping[int, Check], known: int, tell: Callable[[str], None]) -> Self:
        """The labels with these checks in place of any others.

        The first `known` names are the input's own.
        """
        names, numbered = number_checks(checks, self.names[:known], tell)
        dropped = np.zeros(len(self.given), bool)
        dropped[[row for row, check in checks.items() if check is Action.DROP]] = True
        return replace(self, names=names, dropped=dropped)._with_numbered_checks(numbered, known)

    def with_audit_answers(self, log: Log) -> Self:
        sure, unsure = (np.isin(np.arange(len(self.given)), rows) for rows in audit_answers(log))
        return replace(self, sighted=~sure, unsure=unsure)

    def as_log(self) -> Log:
        """The checks as one nameless reviewer's, for findings from before there was a log."""
        blind = self.is_blind
        return tuple(
            Decision(row, check, "yes" if blind[row] else "no", time=LONG_AGO)
            for row, check in self.checks().items()
        )

    @abstractmethod
    def _with_numbered_checks(self, checks: Mapping[int, list[int]], known: int) -> Self: ...

    @property
    @abstractmethod
    def is_labelled(self) -> np.ndarray: ...

    @property
    @abstractmethod
    def knows_held_out(self) -> bool:
        """Whether a checked row's proposal is free of its check, as an audit needs."""

    @abstractmethod
    def proposal(self, min_confidence: float) -> Proposal: ...

    @abstractmethod
    def is_sure(self, least: float) -> np.ndarray:
        """(N,) whether the model, without the row's own check, has this confidence."""

    @abstractmethod
    def may_be_outlier(self) -> np.ndarray:
        """(N,) whether each row may be an outlier: False where the estimates show that it fits."""

    @abstractmethod
    def as_classes(self, values: np.ndarray) -> np.ndarray:
        """(N,) each row's one class, or -1."""

    @abstractmethod
    def answers(self, votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The votes' answers: each one's row and annotator, and their values."""

    @property
    @abstractmethod
    def answer_names(self) -> list[str]:
        """What the places of an annotator's confusions stand for."""

    @abstractmethod
    def spelt(self, values: np.ndarray) -> list[Label]:
        """The values as an export takes them."""

    @abstractmethod
    def write_cell(self, check: tuple[str, ...]) -> str: ...

    @abstractmethod
    def result_cells(self, typed: pa.ChunkedArray | None, corrected: np.ndarray) -> dict[str, pa.Array]:
        """Columns of corrected.csv: the given, corrected and suggested label, and any of the kind's own.

        `typed` is the input's label column, if it has one.
        """

    @abstractmethod
    def counts(self, corrected: np.ndarray) -> list[np.ndarray]:
        """For each class, the rows that were given it, lost it, gained it, and end with it and are not
        dropped.
        """

    @abstractmethod
    def doubted_tags(self) -> dict[str, int] | None:
        """How many tags seem to be `missing`, and how many `wrong`."""

    @abstractmethod
    def __str__(self) -> str:
        """Words for the set of labels, such as "in 3 classes"."""


def any_in_row(flags: np.ndarray) -> np.ndarray:
    return flags if flags.ndim == 1 else np.max(flags, axis=1)


def by_row(chosen: np.ndarray, values: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """The `values` of the (N,) `chosen` rows, in the type of `otherwise`, which has the other rows'."""
    return np.where(chosen, values.T, otherwise.T).T.astype(otherwise.dtype)


def as_written(confidence: np.ndarray) -> np.ndarray:
    """The values rounded as corrected.csv has them, so that the file explains the decision."""
    return confidence.astype(np.float64).round(4)
