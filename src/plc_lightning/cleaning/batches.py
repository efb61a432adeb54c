"""What a cleaning folder has learnt, in the form in which a new batch is judged by it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from plc_lightning.cleaning.folder.earlier_rows import EarlierRows, joined
from plc_lightning.cleaning.folder.evidence_file import StoredEvidence
from plc_lightning.cleaning.folder.files import (
    FINDINGS,
    clean_again,
    is_cleaning_folder,
    last_settings,
    stored_evidence,
)
from plc_lightning.cleaning.folder.findings_file import load_findings
from plc_lightning.cleaning.rounds import evidence_of, spread
from plc_lightning.cleaning.rows.classes import Classes
from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.data.features.pipeline import EncodedRows, FeaturePipeline
from plc_lightning.data.features.stored import StoredFeatures
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.errors import InputError, require

#: The options that say how the data is to be read, where the new batch does not say otherwise.
_INHERITED = ("label_column", "annotator_columns", "abstain", "group_column", "encoder", "encoding", "seed")


@dataclass(frozen=True)
class Learnt:
    classes: list[str]
    rows: EarlierRows
    #: Fitted, so that a new row's columns mean what the earlier rows' do.
    preprocessing: FeaturePipeline | StoredFeatures
    options: dict[str, Any]
    settings: dict[str, Any]


def learnt_by(folder: Path, given: dict[str, Any]) -> Learnt:
    """`given` are the options for the new batch."""
    require(is_cleaning_folder(folder), f"--learn-from {folder} is no folder that plc-clean wrote. Name one.")
    findings = load_findings(folder / FINDINGS)
    require(
        isinstance(findings.labels, Classes),
        f"{folder} has lists of tags, and --learn-from is for one label a row. Add the new rows to its "
        "input.",
    )
    stored, options = stored_evidence(findings, folder), findings.account.options
    if stored.preprocessing is None:
        raise InputError(f"{folder} does not record how its features were made. {clean_again(folder)}")
    had = {
        "--features": (isinstance(stored.preprocessing, StoredFeatures), "features"),
        "--probs": (stored.evidence.probs is not None, "pred_probs"),
    }
    for flag, (was_given, name) in had.items():
        require(
            was_given == (name in given),
            f"{folder} was cleaned {'with' if was_given else 'without'} {flag}. Do the same for the new "
            "batch.",
        )
    annotators = (
        findings.crowd.annotators if findings.crowd else stored.earlier.annotators if stored.earlier else []
    )
    evidence = joined(evidence_of(findings.labels, findings.table, stored), stored.earlier)
    return Learnt(
        findings.labels.names,
        EarlierRows(replace(evidence, neighbours=None), annotators),
        _fitted(stored.preprocessing, findings, stored),
        {name: options[name] for name in _INHERITED if name in options},
        last_settings(findings, folder),
    )


def _fitted(
    form: FeaturePipeline | StoredFeatures, findings: Findings, stored: StoredEvidence
) -> FeaturePipeline | StoredFeatures:
    if isinstance(form, StoredFeatures) or form.scaling is not None:
        return form
    table, count = findings.table, len(findings.table.cells)
    inputs = form.find_unencoded(LabelledTable(table.cells, table.label_column))
    gaps = dict.fromkeys(np.delete(np.arange(count), stored.rows).tolist(), "")
    embeddings = [spread(each, stored.rows, count, 0) for each in stored.evidence.embeddings]
    return form.fit(EncodedRows(inputs, embeddings, [gaps] * len(embeddings)), np.arange(count))
