"""One class a row."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.cleaning.rows.labels import Labels, Proposal, as_written
from plc_lightning.data.files.cells import as_text
from plc_lightning.data.files.classes import UNLABELLED, class_names
from plc_lightning.data.files.formats.rows import Label


@dataclass(frozen=True, kw_only=True)
class Classes(Labels):
    """Labels with one class a row. Values are (N,): a place in `names`, or UNLABELLED."""

    #: UNLABELLED for a row that could not be read.
    suggested: np.ndarray
    #: `suggested` and `confidence` as they would be without the row's own check. None where unknown.
    held_out_suggested: np.ndarray | None = None
    held_out_confidence: np.ndarray | None = None
    #: (N,) bool: a person has said that the given label is wrong, without giving another.
    refuted: np.ndarray | None = None
    #: (N, K) each: the classes that were weighed for a row, and their probabilities, for training.
    candidates: np.ndarray | None = None
    beliefs: np.ndarray | None = None

    @classmethod
    def of(cls, names: list[str], given: np.ndarray) -> Self:
        blank = np.full(len(given), UNLABELLED)
        return cls(names=names, given=given, checked=blank, suggested=blank, **cls._unjudged(len(given)))

    def _with_numbered_checks(self, checks: Mapping[int, list[int]], known: int) -> Self:
        checked = np.full(len(self.given), UNLABELLED)
        checked[list(checks)] = [numbers[0] for numbers in checks.values()]
        return replace(self, checked=checked)

    @property
    def is_labelled(self) -> np.ndarray:
        return self.given != UNLABELLED

    @property
    def knows_held_out(self) -> bool:
        return self.held_out_suggested is not None

    def without_own_checks(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's suggestion, and the confidence in it."""
        if self.held_out_suggested is None or self.held_out_confidence is None:
            return self.suggested, self.confidence
        suggested = np.where(self.is_checked, self.held_out_suggested, self.suggested)
        return suggested, np.where(self.is_checked, self.held_out_confidence, self.confidence)

    def proposal(self, min_confidence: float) -> Proposal:
        suggested, confidence = self.without_own_checks()
        confident = as_written(confidence) >= min_confidence
        if self.refuted is not None:
            confident |= self.refuted
        return Proposal(suggested, suggested == UNLABELLED, suggested != self.given, confident)

    def is_sure(self, least: float) -> np.ndarray:
        return self.without_own_checks()[1] >= least

    def may_be_outlier(self) -> np.ndarray:
        # A check may have named the class that a row was lacking.
        return np.isin(self.suggested, self.given)

    def as_classes(self, values: np.ndarray) -> np.ndarray:
        return values

    def answers(self, votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return votes[:, :2], votes[:, 2]

    @property
    def answer_names(self) -> list[str]:
        return self.names

    def spelt(self, values: np.ndarray) -> list[Label]:
        return class_names(self.names, values).to_pylist()

    def write_cell(self, check: tuple[str, ...]) -> str:
        return check[0]

    def result_cells(self, typed: pa.ChunkedArray | None, corrected: np.ndarray) -> dict[str, pa.Array]:
        given = class_names(self.names, self.given)
        if typed is not None:
            # An empty column of labels gives way to the majority of the votes.
            given = pc.if_else(pc.equal(as_text(typed), ""), given, as_text(typed))
        return {
            "given_label": given,
            "corrected_label": class_names(self.names, corrected),
            "suggested_label": class_names(self.names, self.suggested),
        }

    def counts(self, corrected: np.ndarray) -> list[np.ndarray]:
        changed = corrected != self.given
        counted = (self.given, self.given[changed], corrected[changed], corrected[~self.dropped])
        return [np.bincount(each[each != UNLABELLED], minlength=len(self.names)) for each in counted]

    def doubted_tags(self) -> None:
        return None

    def __str__(self) -> str:
        return f"in {len(self.names):,} classes"
