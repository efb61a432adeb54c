"""Work on a cleaning folder, without the input: another confidence, a further round of checks, an export."""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from plc_lightning.cleaning.asking.votes import with_answers
from plc_lightning.cleaning.checking import with_files
from plc_lightning.cleaning.folder.answers_file import Answer, copy_answers, read_answers
from plc_lightning.cleaning.folder.earlier_checks import (
    earlier_findings,
    place_rows,
    readable_findings,
    set_aside,
)
from plc_lightning.cleaning.folder.export import check_export
from plc_lightning.cleaning.folder.files import (
    FINDINGS,
    check_folder,
    claimed,
    clean_again,
    files_among,
    in_place_of,
    last_settings,
    outcome_at,
    stored_evidence,
    write_folder,
)
from plc_lightning.cleaning.folder.findings_file import load_findings
from plc_lightning.cleaning.folder.journal import with_journal
from plc_lightning.cleaning.rounds import Round, run_round
from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.cleaning.rows.tag_labels import Tags
from plc_lightning.data.files.evidence.checks import read_trusted
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.errors import InputError

log = logging.getLogger(__name__)


def reopen(
    saved: Path,
    out: Path,
    trusted: Any,
    export: Path | None,
    settings: dict[str, Any],
) -> Outcome:
    """Write `out`, which may be `saved` itself. `export` is only checked. `settings` replace the folder's."""
    inputs = files_among([trusted])
    check_folder(out, inputs)
    with claimed(out):
        findings, is_copy = load_findings(saved / FINDINGS), not out.samefile(saved)
        answers = read_answers(saved)
        check_folder(out, inputs, has_votes=bool(findings.crowd or answers))
        if export:
            if findings.origin is None:
                raise InputError(
                    f"{saved} does not record where its input lies. {clean_again(saved, '--export PATH')}"
                )
            check_export(findings.origin, export, inputs, (saved, out))
        if is_copy and (other := readable_findings(out)):
            place_rows(other, LabelledTable(findings.table.cells, findings.table.label_column), out)
        stored, learnt, before = None, len(findings.decisions), outcome_at(findings, {}).audit
        findings = with_journal(findings, saved)
        if (
            trusted is not None
            or len(findings.decisions) > learnt
            or len(answers) != findings.account.answers
        ):
            findings, stored = _further_round(findings, saved, trusted, answers)
        else:
            log.info(f"Deciding again from the saved findings on {findings.table.name}.")
            if is_copy:
                with suppress(InputError):  # Then the copy lacks what the original lacks.
                    stored = stored_evidence(findings, saved)
        replaced = earlier_findings(out) if is_copy else findings
        if is_copy and replaced:
            kept = set(findings.decisions if replaced.table.cells.equals(findings.table.cells) else ())
            rows = {each.row for each in replaced.decisions if each not in kept}
            set_aside(replaced, tuple(each for each in replaced.decisions if each.row in rows), out)
        outcome = outcome_at(
            in_place_of(replaced, findings, settings), last_settings(findings, saved) | settings
        )
        if is_copy:
            copy_answers(saved, out)
        write_folder(outcome, out, stored)
    if before and (size := len(outcome.audit_sample)) < before.sample_size:
        log.warning(
            f"An answer of the audit was cleared or dropped, so only {size} of its {before.sample_size} rows "
            "count until you answer the next one."
        )
    return outcome


def _further_round(findings: Findings, saved: Path, trusted: Any, answers: list[Answer]) -> Round:
    table, labels, stored = (
        findings.table,
        findings.labels,
        stored_evidence(findings, saved, "--trusted FILE"),
    )
    own = LabelledTable(table.cells, table.label_column)
    if isinstance(labels, Tags):
        own = replace(own, tags=[], tag_separator=labels.separator)
    files = [] if trusted is None else read_trusted(trusted, own, labels.names, log.warning)
    log.info(f"A further round on {table.name}, from the stored evidence.")
    if len(answers) != findings.account.answers:
        findings = with_answers(findings, stored, answers, saved)
    return run_round(with_files(findings, files), stored)
