"""Checks, votes and earlier corrections for the rows of a user's training table."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch

from plc_lightning.correction.label_evidence import LabelEvidence
from plc_lightning.correction.votes import majority
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.stored import StoredFeatures
from plc_lightning.data.files.classes import UNLABELLED
from plc_lightning.data.files.evidence.checks import Action, Check, read_checks
from plc_lightning.data.files.evidence.matching import number_labels, require_shared
from plc_lightning.data.files.evidence.votes import number_votes, read_votes
from plc_lightning.data.files.labelled_table import LabelledTable

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SpeltEvidence:
    """With the labels as they were typed. The keys are rows."""

    checks: Mapping[int, Check] = field(default_factory=dict)
    #: One vote a line: `row`, `annotator`, `label`.
    votes: pa.Table | None = None
    corrected: Mapping[int, str] = field(default_factory=dict)

    def with_files(
        self, table: LabelledTable, trusted: Path | None, votes: Path | None, encoding: str
    ) -> "SpeltEvidence":
        """A file's checks take the place of earlier ones on the same rows, and its votes that of all."""
        classes = [label for label in table.labels.unique().to_pylist() if label]
        checks = {} if trusted is None else read_checks(trusted, table, classes, log.warning)
        cast = self.votes if votes is None else read_votes(votes, table, encoding, log.warning)
        return replace(self, checks={**self.checks, **checks}, votes=cast)


@dataclass(frozen=True)
class Cleaned:
    """What a cleaning folder brings."""

    table: LabelledTable
    classes: list[str]
    evidence: SpeltEvidence
    #: Not fitted.
    preprocessing: FeaturePipeline | StoredFeatures
    #: (rows, dimensions) for each of the pipeline's `media`, or the user's own features.
    embeddings: list[np.ndarray]
    unreadable: np.ndarray
    #: By class, how well each row matches its name or description.
    name_scores: dict[str, np.ndarray]


@dataclass(frozen=True)
class RowEvidence:
    """With the labels as numbers. The arrays have an item for each row of each file, but for `votes`."""

    checked: np.ndarray
    corrected: np.ndarray
    dropped: np.ndarray
    #: (V, 3): row, annotator, class.
    votes: np.ndarray

    @classmethod
    def of(cls, spelt: SpeltEvidence, classes: list[str], rows: int) -> tuple[list[str], "RowEvidence"]:
        """And the classes, with any that only votes or checks name at the end."""
        votes = np.empty((0, 3), np.int64)
        if spelt.votes is not None:
            classes, numbered = number_votes(spelt.votes, classes, log.warning)
            votes = numbered.votes
        checks = {row: check[0] for row, check in sorted(spelt.checks.items()) if isinstance(check, tuple)}
        if classes:
            require_shared([*dict.fromkeys(checks.values())], classes, "checked labels")
        arrays = np.full((2, rows), UNLABELLED)
        for array, labels in zip(arrays, (checks, spelt.corrected), strict=True):
            classes, numbers = number_labels(labels.values(), classes, "Trusted labels", log.warning)
            array[list(labels)] = [numbers[label] for label in labels.values()]
        dropped = np.isin(
            np.arange(rows), [row for row, check in spelt.checks.items() if check is Action.DROP]
        )
        return classes, cls(arrays[0], arrays[1], dropped, votes)

    def filled(self, given: np.ndarray) -> np.ndarray:
        """A row without a label takes its votes' majority, or its check, or the cleaner's suggestion."""
        for known in (majority(self.votes, len(given)), self.checked, self.corrected):
            given = np.where(given == UNLABELLED, known, given)
        return given

    def of_rows(self, rows: np.ndarray) -> LabelEvidence:
        """Of these rows alone, which are in order. What is known of the others must not teach."""
        votes = self.votes[np.isin(self.votes[:, 0], rows)]
        votes[:, 0] = np.searchsorted(rows, votes[:, 0])
        checked, cleaned = (
            torch.from_numpy(each[rows]) if (each[rows] != UNLABELLED).any() else None
            for each in (self.checked, self.corrected)
        )
        return LabelEvidence(checked, torch.from_numpy(votes) if len(votes) else None, cleaned)
