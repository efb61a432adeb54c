"""A cleaning folder as a data set to train on: its rows, labels, checks, votes and features."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from plc_lightning.cleaning.folder.evidence_file import StoredEvidence
from plc_lightning.cleaning.folder.files import (
    FINDINGS,
    clean_again,
    last_settings,
    outcome_at,
    stored_evidence,
)
from plc_lightning.cleaning.folder.findings_file import load_findings
from plc_lightning.cleaning.rows.classes import Classes
from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.cleaning.rows.origin import IMAGE_FOLDER
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.data.datasets.table_evidence import Cleaned, SpeltEvidence
from plc_lightning.data.files.cells import distinct_names
from plc_lightning.data.files.classes import class_names
from plc_lightning.data.files.formulas import escape
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.errors import InputError, require


def open_for_training(folder: Path) -> tuple[Outcome, StoredEvidence]:
    findings = load_findings(folder / FINDINGS)
    require(
        isinstance(findings.labels, Classes), f"{folder} has lists of tags. Training needs one label a row."
    )
    stored = stored_evidence(findings, folder)
    require(
        stored.evidence.blocks,
        f"{folder} has no features to train on. Clean a table with text, images or other columns.",
    )
    return outcome_at(findings, last_settings(findings, folder) | {"change_test_rows": False}), stored


def read_cleaned(folder: Path) -> Cleaned:
    outcome, stored = open_for_training(folder)
    if stored.preprocessing is None:
        raise InputError(f"{folder} does not record how its features were made. {clean_again(folder)}")
    findings, labels, scores = outcome.findings, outcome.findings.labels, stored.evidence.name_scores
    table = _table(findings, folder)
    is_trained = np.ones(len(table.cells), bool) if table.splits is None else table.splits == "train"
    changed = np.flatnonzero((outcome.held_out != labels.given) & is_trained).tolist()
    corrected = {row: escape(labels.names[outcome.held_out[row]]) for row in changed}
    votes = None
    if findings.crowd is not None:
        row, annotator, vote = findings.crowd.votes.T
        named = pa.array(findings.crowd.annotators).take(annotator), class_names(labels.names, vote)
        votes = pa.table([row, *named], names=["row", "annotator", "label"])

    def of_all_rows(values: np.ndarray) -> np.ndarray:
        result = np.zeros((len(table.cells), *values.shape[1:]), values.dtype)
        result[stored.rows] = values
        return result

    return Cleaned(
        table,
        labels.names,
        SpeltEvidence(labels.checks(), votes, corrected),
        stored.preprocessing,
        [*map(of_all_rows, stored.evidence.embeddings)],
        np.delete(np.arange(len(table.cells)), stored.rows),
        {} if scores is None else dict(zip(labels.names, of_all_rows(scores).T, strict=False)),
    )


def _table(findings: Findings, folder: Path) -> LabelledTable:
    own, origin, cells, split_column = findings.table, findings.origin, findings.table.cells, None
    if own.split is not None:
        split_column = distinct_names(["split"], cells.column_names)[0]
        cells = cells.append_column(split_column, pa.array(own.split.tolist()))
    images = Path(origin.path) if origin and origin.path else Path()
    images = images if origin and origin.format == IMAGE_FOLDER else images.parent
    return LabelledTable(
        cells, own.label_column, split_column, source=str(folder), folder=images, key_column=own.key_column
    )
