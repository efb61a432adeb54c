"""Open a cleaning folder for a model to be trained on it."""

import shlex
from dataclasses import replace
from pathlib import Path

from plc_lightning.cleaning.folder.as_data import as_intake
from plc_lightning.cleaning.folder.evidence_file import StoredEvidence
from plc_lightning.cleaning.folder.files import FINDINGS, last_settings, outcome_at, stored_evidence
from plc_lightning.cleaning.folder.findings_file import load_findings
from plc_lightning.cleaning.folder.journal import with_journal
from plc_lightning.cleaning.rounds import run_round
from plc_lightning.cleaning.rows.classes import Classes
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.data.intake.record import Intake
from plc_lightning.errors import require


def open_for_training(folder: Path) -> tuple[Outcome, StoredEvidence]:
    findings = load_findings(folder / FINDINGS)
    require(
        len(with_journal(findings, folder).decisions) == len(findings.decisions),
        f"{folder} has decisions still to learn from. First run: plc-clean {shlex.quote(str(folder))}",
    )
    stored = stored_evidence(findings, folder)
    require(
        stored.evidence.blocks,
        f"{folder} has no features to train on. Clean a table with text, images or other columns.",
    )
    return outcome_at(findings, last_settings(findings, folder) | {"change_test_rows": False}), stored


def read_cleaned(folder: Path) -> Intake:
    return cleaned_record(*open_for_training(folder), folder)


def cleaned_record(outcome: Outcome, stored: StoredEvidence, folder: Path) -> Intake:
    """The folder's record, with the cleaner's beliefs."""
    intake = as_intake(outcome, stored, folder)
    if intake.evidence.beliefs is not None or intake.table.tags is not None:
        return intake
    # Folders before format 4 kept the terms that the beliefs follow from, but not the beliefs.
    again = run_round(outcome.findings, stored)[0].labels
    assert isinstance(again, Classes)
    return replace(
        intake, evidence=replace(intake.evidence, candidates=again.candidates, beliefs=again.beliefs)
    )
