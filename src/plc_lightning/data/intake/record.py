"""The one record of a user's data, which cleaning, training and `plc-compare` all work from."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from plc_lightning.correction.model.evidence import Evidence
from plc_lightning.data.features.pipeline import EncodedRows, FeaturePipeline
from plc_lightning.data.features.row_inputs import RowInputs
from plc_lightning.data.features.stored import StoredFeatures
from plc_lightning.data.files.evidence.checks import TrustedFile, number_checks
from plc_lightning.data.files.evidence.decisions import Action, Check
from plc_lightning.data.files.keys import best_key
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.origin import Origin

log = logging.getLogger(__name__)


class Notes(list[str]):
    """What the user has been told of their data. Calling it tells them, unless they have heard it."""

    def __call__(self, note: str) -> None:
        if note not in self:
            self.append(note)
            log.warning(note)


@dataclass(frozen=True)
class Precedent:
    """How other rows were read, so that these get the same classes, columns and encoders."""

    #: For either, None chooses anew.
    classes: list[str] | None
    form: FeaturePipeline | StoredFeatures | None = None
    #: The evidence of those rows, if they are to teach.
    rows: Evidence | None = None


@dataclass(frozen=True)
class Intake:
    """N rows that have passed every quick check. `with_features` then takes the slow step."""

    table: LabelledTable
    #: The input's classes or tags, then those that only votes or probabilities name.
    classes: list[str]
    #: (N,) the label column, or where there is none the majority of the votes. -1 for none, and for tags.
    given: np.ndarray
    #: Of all rows, without the checks. An unreadable row's features mean nothing.
    evidence: Evidence
    checks: Mapping[int, Check] = field(default_factory=dict)
    #: With stored features, only the images and texts that are there to be shown.
    inputs: RowInputs = field(default_factory=RowInputs)
    #: How the inputs become features. It is fitted only if a precedent's was.
    form: FeaturePipeline | StoredFeatures = field(default_factory=FeaturePipeline)
    group_column: str | None = None
    #: What the encoders gave, once they have run.
    encoded: EncodedRows | None = None
    #: By row, why it cannot be used.
    unreadable: dict[int, str] = field(default_factory=dict)
    name: str = "data"
    origin: Origin = field(default_factory=Origin)
    #: The data frame that the user gave, so that its index and types can be handed back.
    frame: pd.DataFrame | None = None
    notes: Notes = field(default_factory=Notes)
    #: Where the checks came from, if not from a cleaning folder.
    trusted_files: list[TrustedFile] = field(default_factory=list)

    @property
    def readable(self) -> np.ndarray:
        return np.delete(np.arange(len(self.given)), list(self.unreadable))

    @property
    def dropped(self) -> np.ndarray:
        """(N,) bool: the rows that a check has dropped."""
        rows = [row for row, check in self.checks.items() if check is Action.DROP]
        return np.isin(np.arange(len(self.given)), rows)

    @property
    def splits(self) -> np.ndarray:
        """(N,) the user's own splits. Without any, all rows train."""
        return np.full(len(self.given), "train") if self.table.splits is None else self.table.splits

    @property
    def key_column(self) -> str | None:
        return best_key(self.table, next(iter(self.inputs.of_kind("image")), None))

    def with_numbered_checks(self) -> Self:
        """The record with its checks in the evidence, and with the classes that only they name."""
        classes, numbered = number_checks(self.checks, self.classes, self.notes)
        checked = np.full(len(self.given), -1)
        checked[list(numbered)] = [numbers[0] for numbers in numbered.values()]
        evidence = self.evidence.with_classes(len(classes))
        return replace(
            self, classes=classes, evidence=replace(evidence, checked=checked if numbered else None)
        )

    def fitted(self, rows: np.ndarray) -> Self:
        """The record with a pipeline that is fitted to `rows`, and with its features."""
        if not isinstance(self.form, FeaturePipeline) or self.encoded is None:
            return self
        form = self.form if self.form.scaling is not None else self.form.fit(self.encoded, rows)
        embeddings, columns = form.blocks(self.encoded)
        return replace(
            self, form=form, evidence=replace(self.evidence, embeddings=tuple(embeddings), columns=columns)
        )
