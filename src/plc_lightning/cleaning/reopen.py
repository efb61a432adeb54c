"""Work on a cleaning folder, without the input: another confidence, a further round of checks, an export."""

import logging
import shlex
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from plc_lightning.cleaning.deliver import check_export_path, earlier_findings, set_aside
from plc_lightning.cleaning.earlier_checks import stored_checks
from plc_lightning.cleaning.findings import Findings, Outcome
from plc_lightning.cleaning.origin import Origin
from plc_lightning.cleaning.output.folder import EVIDENCE, FINDINGS, check_folder, claimed, write_folder
from plc_lightning.cleaning.output.saved import load_findings
from plc_lightning.cleaning.output.stored_evidence import StoredEvidence, load_evidence
from plc_lightning.cleaning.rounds import run_round
from plc_lightning.cleaning.trusted import read_checks
from plc_lightning.data.tabular.table_files import LabelledTable
from plc_lightning.errors import InputError, require

log = logging.getLogger(__name__)


def reopen(
    saved: Path,
    out: Path,
    trusted: Path | pd.DataFrame | None,
    export: Path | None,
    min_confidence: float,
    change_test_rows: bool,
) -> Outcome:
    """Write `out`, which may be `saved` itself. `export` is only checked."""
    inputs = [trusted] if isinstance(trusted, Path) else []
    check_folder(out, inputs)
    with claimed(out):
        findings, is_copy = load_findings(saved / FINDINGS), not out.samefile(saved)
        about = findings.about
        check_folder(out, inputs, has_votes=bool(about.annotators))
        if export:
            require(
                about.origin,
                f"{saved} does not record where its input lies. {_again(saved, '--export PATH')}",
            )
            check_export_path(Origin(**about.origin or {}), export, (saved, out), inputs)
        if trusted is not None:
            findings = _further_round(findings, saved, trusted)
        else:
            log.info(f"Deciding again from the saved findings on {about.name}.")
            if is_copy:
                with suppress(InputError):  # Then the copy lacks what the original lacks.
                    findings = replace(findings, stored=_stored(findings, saved))
        if is_copy and (replaced := earlier_findings(out)):
            kept = stored_checks(findings) if replaced.cells.equals(findings.cells) else {}
            lost = {row: check for row, check in stored_checks(replaced).items() if kept.get(row) != check}
            set_aside(replaced, lost, out)
        outcome = Outcome(findings, min_confidence, change_test_rows)
        write_folder(outcome, out)
    return outcome


def _further_round(findings: Findings, saved: Path, trusted: Path | pd.DataFrame) -> Findings:
    about, stored = findings.about, _stored(findings, saved)
    table, has_tags = LabelledTable(findings.cells, about.label_column), findings.tags is not None
    new = read_checks(trusted, table, about.classes, log.warning, has_tags, about.tag_separator)
    log.info(f"A further round on {about.name}, from the stored evidence.")
    return run_round(findings, stored, stored_checks(findings) | new)


def _stored(findings: Findings, saved: Path) -> StoredEvidence:
    again = _again(saved, "--trusted FILE")
    require(
        findings.about.evidence_id and (saved / EVIDENCE).exists(),
        f"{saved} lacks {EVIDENCE}, the features that a further round needs. Folders of the first release "
        f"have none. {again}",
    )
    try:
        return load_evidence(saved / EVIDENCE, findings.about.evidence_id)
    except InputError as error:
        raise InputError(f"{error} {again}") from error


def _again(saved: Path, flag: str) -> str:
    command = f"plc-clean INPUT {flag} --out {shlex.quote(str(saved))}"
    return f"Give the input once more. The folder's checks are kept: {command}"
