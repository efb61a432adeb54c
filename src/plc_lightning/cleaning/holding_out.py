"""Clean a folder again without some of its rows, so that those can score what is trained on the rest."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from plc_lightning.cleaning.folder.as_data import as_intake
from plc_lightning.cleaning.folder.evidence_file import StoredEvidence
from plc_lightning.cleaning.rounds import run_round
from plc_lightning.cleaning.rows.audit import SMALLEST_SAMPLE, SUGGESTED_SAMPLE
from plc_lightning.cleaning.rows.labels import any_in_row
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.correction.folds import linked_rows
from plc_lightning.data.intake.record import Intake
from plc_lightning.errors import require

log = logging.getLogger(__name__)

FOLDS = 4
AUDIT_ROWS = "rows of the audit, which were held out of both cleaning and training"


def how_to_audit(outcome: Outcome) -> str:
    size = min(SUGGESTED_SAMPLE, len(outcome.audit_order))
    return (
        f"Check the audit's {size} rows on its review page (at least {min(size, SMALLEST_SAMPLE)}), and give "
        "them to plc-clean with --trusted."
    )


def share_relabelled(whole: Intake, partial: Intake) -> float:
    """Of the training rows, the share that two cleanings label differently."""
    return float(
        any_in_row(np.asarray(whole.evidence.cleaned != partial.evidence.cleaned))[
            partial.splits == "train"
        ].mean()
    )


def cleaned_without(
    outcome: Outcome, stored: StoredEvidence, folder: Path, scoring: np.ndarray, folds: int | None = None
) -> Iterator[tuple[np.ndarray, Intake]]:
    """The `scoring` rows in parts, each with the folder cleaned without it, its copies and its groups."""
    folds = folds or FOLDS
    parts = [rows for at in range(folds) if len(rows := np.intersect1d(scoring[at::folds], stored.rows))]
    require(parts, "None of the rows that would score has a label and can be read.")
    findings, table = outcome.findings, outcome.findings.table
    together = linked_rows(stored.evidence, len(stored.rows))
    for number, rows in enumerate(parts, 1):
        log.info(
            f"Cleaning and training without {len(rows):,} rows that will score ({number} of {len(parts)})."
        )
        split = np.full(len(table.cells), "train") if table.split is None else table.split.copy()
        split[stored.rows[np.isin(together, together[np.searchsorted(stored.rows, rows)])]] = "test"
        require(
            "train" in split,
            "Every training row is a copy of a row that scores, or is in its group. Score on other rows. If "
            "a group's rows are independent, clean again with --group-column false.",
        )
        anew = replace(findings, table=replace(table, split=split))
        anew, _ = run_round(anew, replace(stored, reusable={}))
        yield rows, as_intake(Outcome(anew, outcome.min_confidence), stored, folder)
