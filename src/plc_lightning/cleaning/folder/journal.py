"""The decisions of a served sitting, written down one by one before anything has learnt from them."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from plc_lightning.cleaning.folder.findings_file import decision_of, plain_decision
from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.data.files.evidence.decisions import Decision, merged
from plc_lightning.errors import require

JOURNAL = "sitting.jsonl"
FORMAT_VERSION = 1


def write_down(folder: Path, findings: Findings, decisions: Sequence[Decision]) -> None:
    """Returns once they are on the disk. Rows go by their ids, which outlast a sorting of the input."""
    lines = [[int(findings.table.row_ids[each.row]), *plain_decision(each)] for each in decisions]
    with (folder / JOURNAL).open("a", encoding="utf-8") as file:
        # The break comes first, so that a line that a kill cut short spoils no other.
        file.write("\n" + json.dumps({"format_version": FORMAT_VERSION, "decisions": lines}))
        file.flush()
        os.fsync(file.fileno())


def with_journal(findings: Findings, folder: Path) -> Findings:
    """The findings with any decisions that a sitting has left in the folder."""
    if not (path := folder / JOURNAL).exists():
        return findings
    rows, found = {code: row for row, code in enumerate(findings.table.row_ids.tolist())}, []
    for line in path.read_bytes().splitlines():
        entry = None
        with suppress(ValueError):  # Cut short, so the page was never told that it is saved.
            entry = json.loads(line)
        if entry:
            require(
                entry["format_version"] <= FORMAT_VERSION, f"{path} is from a later plc-lightning. Upgrade."
            )
            found += [decision_of(rows[code], *rest) for code, *rest in entry["decisions"] if code in rows]
    return replace(findings, decisions=merged(findings.decisions, found))
