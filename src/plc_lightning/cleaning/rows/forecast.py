"""How many labels are probably still wrong, and how many the next checks should mend."""

from typing import Any

import numpy as np

from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.cleaning.rows.queue import rows_to_check

#: A check mends its own row, and teaches the model about others. On real noise that adds about a quarter.
WITH_TEACHING = 1.25
#: The history keeps a point for every so many checks, however often the model learns.
CHECKS_APART = 20


def forecast(outcome: Outcome) -> dict[str, Any] | None:
    """None before any check: the model cannot see a consistent mistake, so its figure would mislead."""
    if not (checks := int(outcome.findings.labels.is_checked.sum())):
        return None
    points = progress(outcome) or [[checks, round(outcome.doubts.sum())]]
    rows, wrong = rows_to_check(outcome), points[-1][1]
    return {
        "still_wrong": wrong,
        "is_audited": outcome.audit is not None,
        "next_checks": len(rows),
        "next_mends": min(wrong, round(WITH_TEACHING * outcome.doubts[rows].sum())),
        "progress": points,
    }


def progress(outcome: Outcome) -> list[list[int]]:
    """[checks, wrong labels]: as given, after each round, and now. An audit bounds the model's count."""
    audit, rows = outcome.audit, len(outcome.audit_order)
    if audit is None:
        return []
    checks, wrong = int(outcome.findings.labels.is_checked.sum()), outcome.doubts.sum()
    points = [[0, round(audit.before.rate * rows)]]
    for point in outcome.findings.account.progress:
        if points[-1][0] + CHECKS_APART <= point[0] < checks:
            points.append(point)
    return [*points, [checks, round(np.clip(wrong, audit.after.low * rows, audit.after.high * rows))]]


def in_words(found: dict[str, Any]) -> str:
    about = "about" if found["is_audited"] else "at least"
    wrong = f"By the model, {about} {found['still_wrong']:,} labels are probably still wrong."
    more = f" The next {found['next_checks']:,} checks should mend about {found['next_mends']:,}."
    return wrong + more * bool(found["next_checks"])
