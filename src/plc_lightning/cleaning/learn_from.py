"""What a cleaning folder has learnt, in the form in which a new batch is judged by it."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plc_lightning.cleaning.folder.as_data import as_intake
from plc_lightning.cleaning.folder.files import (
    FINDINGS,
    is_cleaning_folder,
    last_settings,
    outcome_at,
    stored_evidence,
)
from plc_lightning.cleaning.folder.findings_file import load_findings
from plc_lightning.cleaning.rounds import evidence_of
from plc_lightning.correction.model.earlier import joined
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.stored import StoredFeatures
from plc_lightning.data.features.unusual_values import far_off, warn_of_unknown_values
from plc_lightning.data.files.cells import listed
from plc_lightning.data.intake.record import Intake, Precedent
from plc_lightning.errors import require

#: The options that say how the data is to be read, where the new batch does not say otherwise.
_INHERITED = (
    "label_column",
    "annotator_columns",
    "abstain",
    "group_column",
    "encoder",
    "encoding",
    "tag_separator",
    "seed",
)


class Learnt(NamedTuple):
    precedent: Precedent
    options: dict[str, Any]
    settings: dict[str, Any]


def learnt_by(folder: Path, given: dict[str, Any]) -> Learnt:
    """What `folder` passes on to a new batch whose own options are `given`."""
    require(is_cleaning_folder(folder), f"--learn-from {folder} is no folder that plc-clean wrote. Name one.")
    findings = load_findings(folder / FINDINGS)
    stored, options = stored_evidence(findings, folder), findings.account.options
    intake = as_intake(outcome_at(findings, {}), stored, folder)
    had = {
        "--features": (isinstance(intake.form, StoredFeatures), "features"),
        "--probs": (intake.evidence.probs is not None, "pred_probs"),
    }
    for flag, (was_given, name) in had.items():
        require(
            was_given == (name in given),
            f"{folder} was cleaned {'with' if was_given else 'without'} {flag}. Do the same for the "
            "new batch.",
        )
    rows = joined(replace(evidence_of(findings, stored), neighbours=None, audited=None))
    return Learnt(
        Precedent(intake.classes, intake.fitted(np.arange(len(intake.given))).form, rows),
        {name: options[name] for name in _INHERITED if name in options},
        last_settings(findings, folder),
    )


def check_batch(batch: Intake) -> None:
    """Refuse numbers in other units than the earlier rows', and tell of other values that those lack."""
    if isinstance(batch.form, FeaturePipeline):
        require(
            not (far := far_off(batch.form.numbers, batch.inputs)),
            f"{batch.name} has numbers in {listed(far)} that lie far outside the earlier rows'. Put them in "
            "the same units, or clean the batch without --learn-from.",
        )
        warn_of_unknown_values(batch.form.numbers, batch.form.categories, batch.inputs, batch.notes)
