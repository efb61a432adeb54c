"""The decisions of a served sitting, written down one by one before anything has learnt from them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from plc_lightning.cleaning.folder.findings_file import decision_of, plain_decision
from plc_lightning.cleaning.folder.line_files import append_lines, read_lines
from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.data.files.evidence.decisions import Decision, merged

JOURNAL = "sitting.jsonl"
FORMAT_VERSION = 1


def write_down(folder: Path, findings: Findings, decisions: Sequence[Decision]) -> None:
    """Returns once they are on the disk. Rows go by their ids, which outlast a sorting of the input."""
    lines = [[int(findings.table.row_ids[each.row]), *plain_decision(each)] for each in decisions]
    append_lines(folder / JOURNAL, [{"decisions": lines}], FORMAT_VERSION)


def with_journal(findings: Findings, folder: Path) -> Findings:
    """The findings with any decisions that a sitting has left in the folder."""
    if not (path := folder / JOURNAL).exists():
        return findings
    rows, found = {code: row for row, code in enumerate(findings.table.row_ids.tolist())}, []
    for entry in read_lines(path, FORMAT_VERSION):
        found += [decision_of(rows[code], *rest) for code, *rest in entry["decisions"] if code in rows]
    return replace(findings, decisions=merged(findings.decisions, found))
