"""The content of summary.json. What was not looked for is None."""

from dataclasses import asdict
from typing import Any

import numpy as np

from plc_lightning.cleaning.faults.copy_groups import rank_copies
from plc_lightning.cleaning.rows.audit import SUGGESTED_SAMPLE
from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.cleaning.rows.forecast import forecast
from plc_lightning.cleaning.rows.labels import any_in_row
from plc_lightning.cleaning.rows.outcome import STATUSES, Outcome
from plc_lightning.cleaning.rows.queue import rows_to_check
from plc_lightning.cleaning.rows.team import team_summary
from plc_lightning.cleaning.rows.wrong_labels import wrong_labels

FORMAT_VERSION = 4
UNAUDITED = (
    "This counts only the errors that the data itself betrays. A mistake that is made consistently looks "
    "right, so the true number may be far higher. To measure it, check the audit's random sample."
)
MAX_CONFUSIONS = 3


def summarise(outcome: Outcome) -> dict[str, Any]:
    findings, audit = outcome.findings, outcome.audit
    table, labels, faults = findings.table, findings.labels, findings.faults
    status = {name: int(outcome.has(name).sum()) for name in STATUSES}
    waiting = outcome.audit_order[~labels.is_asked[outcome.audit_order]]
    counts = zip(labels.names, *(each.tolist() for each in labels.counts(outcome.corrected)), strict=True)
    return {
        "format_version": FORMAT_VERSION,
        "input": table.name,
        "label_column": table.label_column,
        "judged_by": findings.account.judged_by,
        "min_confidence": outcome.min_confidence,
        "change_test_rows": outcome.change_test_rows,
        "rows": len(labels.given),
        "changed": int(outcome.changed.sum()),
        "caveat": None if audit else UNAUDITED,
        "audit": asdict(audit) if audit else None,
        "wrong_labels": wrong_labels(outcome),
        "forecast": forecast(outcome),
        "team": team_summary(findings),
        "status": status,
        "classes": [
            dict(zip(("label", "given", "lost", "gained", "final"), row, strict=True)) for row in counts
        ],
        "duplicates": _duplicates(findings),
        "outliers": faults and status["outlier"],
        "overlapping_classes": [
            {"labels": [labels.names[first], labels.names[second]], "overlap": round(overlap, 4)}
            for first, second, overlap in (faults.overlaps if faults else [])
        ],
        "tags": labels.doubted_tags(),
        "annotators": annotator_summary(findings),
        "notes": findings.account.notes,
        "unreadable": findings.account.unreadable,
        "to_check": {
            "key": table.key_column or "row",
            "audit": table.keys(waiting[:SUGGESTED_SAMPLE]),
            "next": table.keys(rows_to_check(outcome)),
        },
    }


def _duplicates(findings: Findings) -> dict[str, int] | None:
    if findings.faults is None:
        return None
    groups = rank_copies(findings.faults.duplicate_group, findings.labels.given, findings.table.split)
    return {
        "groups": len(groups.disagree),
        "rows": int((groups.group >= 0).sum()),
        "groups_whose_labels_disagree": int(groups.disagree.sum()),
        "groups_across_splits": int(groups.leaks.sum()),
    }


def annotator_summary(findings: Findings) -> list[dict[str, Any]]:
    """Each annotator's votes, how many are probably right and agree with checks, and their confusions."""
    crowd, labels = findings.crowd, findings.labels
    if crowd is None or crowd.counts is None:
        return []
    classes, (asked, answers) = labels.answer_names, labels.answers(crowd.votes)
    is_checked, agrees = labels.is_checked[asked[:, 0]], ~any_in_row(answers != labels.checked[asked[:, 0]])
    tallies = (
        np.bincount(asked[each, 1], minlength=len(crowd.annotators)).tolist()
        for each in (slice(None), is_checked, is_checked & agrees)
    )
    result = []
    for name, counts, cast, checked, agreed in zip(crowd.annotators, crowd.counts, *tallies, strict=False):
        if not cast:
            continue  # Of an earlier batch.
        mistakes = counts - np.diag(counts.diagonal())
        pairs = np.argwhere(mistakes >= 0.5)
        commonest = pairs[np.argsort(-mistakes[tuple(pairs.T)], kind="stable")[:MAX_CONFUSIONS]]
        confusions = [
            {"true": classes[true], "voted": classes[voted], "votes": round(float(mistakes[true, voted]), 1)}
            for true, voted in commonest
        ]
        quality = round(float(counts.trace() / counts.sum()), 4) if counts.sum() else None
        result.append(
            {
                "annotator": name,
                "votes": cast,
                "quality": quality,
                "checked": checked,
                "agreed": agreed,
                "confusions": confusions,
            }
        )
    return result
