"""A cleaning folder as the reader's record, to train on, to compare on, or to judge a new batch by."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from plc_lightning.cleaning.folder.evidence_file import StoredEvidence
from plc_lightning.cleaning.folder.files import clean_again
from plc_lightning.cleaning.rows.classes import Classes
from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.cleaning.rows.tag_labels import Tags
from plc_lightning.correction.model.evidence import spread
from plc_lightning.data.features.pipeline import EncodedRows, FeaturePipeline
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.origin import IMAGE_FOLDER, Origin
from plc_lightning.data.intake.groups import find_group_column
from plc_lightning.data.intake.options import MEANINGS, ReadingOptions
from plc_lightning.data.intake.record import Intake
from plc_lightning.errors import InputError


def as_table(findings: Findings, folder: Path) -> LabelledTable:
    """The rows that were cleaned. Their paths start where the input lay."""
    own, origin = findings.table, findings.origin or Origin()
    root = Path(origin.path or "")
    return LabelledTable(
        own.cells,
        own.label_column,
        source=str(folder),
        folder=root if origin.format == IMAGE_FOLDER else root.parent,
        key_column=own.key_column,
        splits=own.split,
    )


def as_intake(outcome: Outcome, stored: StoredEvidence, folder: Path) -> Intake:
    """The record that was cleaned. Its evidence gains what the cleaner found."""
    findings, labels, form = outcome.findings, outcome.findings.labels, stored.preprocessing
    if form is None:
        raise InputError(f"{folder} does not record how its features were made. {clean_again(folder)}")
    own, origin, count = findings.table, findings.origin or Origin(), len(labels.given)
    table = as_table(findings, folder)
    found: dict[str, Any]
    if isinstance(labels, Tags):
        table = replace(table, tags=[*map(list, labels.spelt(labels.given))], tag_separator=labels.separator)
        found = {"cleaned": outcome.held_out}
    else:
        assert isinstance(labels, Classes)
        cleaned = np.where(outcome.held_out != labels.given, outcome.held_out, -1)
        found = {"cleaned": cleaned, "candidates": labels.candidates, "beliefs": labels.beliefs}
    if outcome.audit:
        found["audited"] = np.isin(np.arange(count), outcome.audit_rows)
    arrays: dict[str, Any] = {
        name: spread(each, stored.rows, count, -1 if each.dtype.kind == "i" else 0)
        for name, each in vars(stored.evidence).items()
        if isinstance(each, np.ndarray) and name not in ("votes", "neighbours")
    }
    evidence = replace(
        stored.evidence,
        **arrays,
        embeddings=tuple(spread(each, stored.rows, count, 0) for each in stored.evidence.embeddings),
        neighbours=None,
        votes=findings.crowd.votes if findings.crowd else None,
        annotators=tuple(findings.crowd.annotators if findings.crowd else ()),
        outsiders=tuple(findings.crowd.asked if findings.crowd else ()),
        **found,
    )
    unreadable = dict.fromkeys(
        np.delete(np.arange(count), stored.rows).tolist(), "The cleaner could not read it."
    )
    said = {name: each for name, each in findings.account.options.items() if name in MEANINGS}
    group = None if evidence.groups is None else find_group_column(table, ReadingOptions.of(said, asks=False))
    intake = Intake(
        table,
        labels.names,
        labels.as_classes(labels.given),
        evidence.with_classes(len(labels.names)),
        labels.checks(),
        form=form,
        group_column=group,
        unreadable=unreadable,
        name=own.name,
        origin=origin,
    )
    if not isinstance(form, FeaturePipeline):
        return intake
    inputs = form.find_encoded(table)
    encoded = EncodedRows(inputs, [*evidence.embeddings], [unreadable] * len(evidence.embeddings))
    return replace(intake, inputs=inputs, encoded=encoded)
