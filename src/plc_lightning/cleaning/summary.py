"""The content of summary.json. What was not looked for is None."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from plc_lightning.cleaning.audit import SUGGESTED_SAMPLE
from plc_lightning.data.tabular.classes import UNLABELLED

if TYPE_CHECKING:
    from plc_lightning.cleaning.findings import Findings
    from plc_lightning.cleaning.outcome import Outcome

UNAUDITED = (
    "This counts only the errors that the data itself betrays. A mistake that is made consistently looks "
    "right, so the true number may be far higher. To measure it, check the audit's random sample."
)
MAX_CONFUSIONS = 3


def summarise(outcome: "Outcome", status: dict[str, int]) -> dict[str, Any]:
    findings, about, audit = outcome.findings, outcome.findings.about, outcome.audit
    waiting = outcome.audit_order[~outcome.has("trusted")[outcome.audit_order]]
    return {
        "input": about.name,
        "label_column": about.label_column,
        "judged_by": about.judged_by,
        "min_confidence": outcome.min_confidence,
        "change_test_rows": outcome.change_test_rows,
        "rows": len(findings.given),
        "changed": int(outcome.changed.sum()),
        "caveat": None if audit else UNAUDITED,
        "audit": asdict(audit) if audit else None,
        "status": status,
        "classes": _classes(outcome),
        "duplicates": _duplicates(findings),
        "outliers": None if findings.outlier is None else status["outlier"],
        "overlapping_classes": [
            {"labels": [about.classes[first], about.classes[second]], "overlap": round(overlap, 4)}
            for first, second, overlap in about.overlaps
        ],
        "tags": _tags(findings),
        "annotators": annotator_summary(findings),
        "notes": about.notes,
        "unreadable": about.unreadable,
        "to_check": {
            "key": about.key_column or "row",
            "audit": findings.keys(waiting[:SUGGESTED_SAMPLE]),
            "most_informative": findings.keys(
                [] if findings.most_informative is None else findings.most_informative[:SUGGESTED_SAMPLE]
            ),
        },
    }


def _classes(outcome: "Outcome") -> list[dict[str, Any]]:
    findings, classes = outcome.findings, outcome.findings.about.classes
    if findings.tags is not None and outcome.corrected_tags is not None:
        given, final = findings.tags.given, outcome.corrected_tags
        counts = [tags.sum(0) for tags in (given, given & ~final, final & ~given, final[~outcome.dropped])]
    else:
        given, final, changed = findings.given, outcome.corrected, outcome.changed
        counts = [
            np.bincount(labels[labels != UNLABELLED], minlength=len(classes))
            for labels in (given, given[changed], final[changed], final[~outcome.dropped])
        ]
    return [
        dict(zip(("label", "given", "lost", "gained", "final"), row, strict=True))
        for row in zip(classes, *(count.tolist() for count in counts), strict=True)
    ]


def _duplicates(findings: "Findings") -> dict[str, int] | None:
    if findings.duplicate_group is None:
        return None
    rows = np.flatnonzero(findings.duplicate_group >= 0)
    groups = findings.duplicate_group[rows]

    def mixed(values: Any) -> int:
        return int((pd.Series(values).groupby(groups).nunique() > 1).sum())

    if findings.tags is None:
        labels: Any = np.where(findings.given[rows] == UNLABELLED, np.nan, findings.given[rows])
    else:
        labels = [tags.tobytes() for tags in findings.tags.given[rows]]
    return {
        "groups": len(np.unique(groups)),
        "rows": len(rows),
        "groups_whose_labels_disagree": mixed(labels),
        "groups_across_splits": 0 if findings.split is None else mixed(findings.split[rows]),
    }


def _tags(findings: "Findings") -> dict[str, int] | None:
    if (tags := findings.tags) is None:
        return None
    return {
        "missing": int((~tags.given & (tags.probability > 0.5)).sum()),
        "wrong": int((tags.given & (tags.probability < 0.5)).sum()),
    }


def annotator_summary(findings: "Findings") -> list[dict[str, Any]]:
    """Each annotator's votes, the share of them that is probably right, and the commonest confusions."""
    if findings.annotator_counts is None or findings.votes is None:
        return []
    names, classes = findings.about.annotators, findings.about.classes
    votes = np.bincount(findings.votes[:, 1], minlength=len(names)).tolist()
    result = []
    for name, cast, counts in zip(names, votes, findings.annotator_counts, strict=False):
        mistakes = counts - np.diag(counts.diagonal())
        pairs = np.argwhere(mistakes >= 0.5)
        commonest = pairs[np.argsort(-mistakes[tuple(pairs.T)], kind="stable")[:MAX_CONFUSIONS]]
        confusions = [
            {"true": classes[true], "voted": classes[voted], "votes": round(float(mistakes[true, voted]), 1)}
            for true, voted in commonest
        ]
        quality = round(float(counts.trace() / counts.sum()), 4) if counts.sum() else None
        result.append({"annotator": name, "votes": cast, "quality": quality, "confusions": confusions})
    return result
