"""What the page's script reads. It names a row by its place in `rows`, and -1 stands for none."""

from typing import Any

import numpy as np

from plc_lightning.cleaning import audit
from plc_lightning.cleaning.findings import STATUSES, Findings, Outcome, Tags
from plc_lightning.cleaning.review.content import MAX_AUDITED, audit_rows, page_columns
from plc_lightning.cleaning.review.storage_keys import storage_keys
from plc_lightning.data.tabular.classes import UNLABELLED
from plc_lightning.data.tabular.formulas import FORMULA, HARMLESS

NEIGHBOURS = 6
MAX_NOTES = 200


def page_data(outcome: Outcome, rows: np.ndarray, needed: np.ndarray) -> dict[str, Any]:
    """`rows` are the rows that the page holds, ascending, and `needed` the same, the most needed first."""
    findings, about, summary = outcome.findings, outcome.findings.about, outcome.summary()
    # The last place answers for -1.
    place = np.full(len(findings.given) + 1, -1)
    place[rows] = np.arange(len(rows))

    def held(some: np.ndarray | None) -> list[int]:
        return [] if some is None else place[some][place[some] >= 0].tolist()

    def by_row(values: np.ndarray | None) -> list[Any] | None:
        return None if values is None else values[rows].tolist()

    order, neighbours = audit_rows(findings), findings.neighbours
    by_model = outcome.changed & outcome.labelled & ~outcome.has("trusted")
    labels = _classes(outcome, rows) if findings.tags is None else _tag_sets(outcome, findings.tags, rows)
    return labels | {
        "summary": {
            name: summary[name]
            for name in ("rows", "judged_by", "min_confidence", "status", "audit", "annotators")
        },
        "changedByModel": int(by_model.sum()),
        "changedByChecks": int((outcome.changed & outcome.labelled & ~by_model).sum()),
        "notes": (about.notes + about.unreadable)[:MAX_NOTES],
        "classes": about.classes,
        "annotators": about.annotators,
        "statuses": STATUSES,
        "columns": page_columns(findings, rows, needed),
        "row": rows.tolist(),
        "status": by_row(outcome.status),
        "quality": _rounded(findings.label_quality[rows]),
        "split": by_row(findings.split),
        "neighbours": None if neighbours is None else place[neighbours[rows, :NEIGHBOURS]].tolist(),
        "suspects": held(findings.most_suspect()),
        "informative": held(findings.most_informative),
        "audit": {
            "order": held(order[:MAX_AUDITED]),
            "population": len(order),
            "step": audit.STEP,
            "smallest": audit.SMALLEST_SAMPLE,
            "suggested": audit.SUGGESTED_SAMPLE,
            "tail": audit.TAIL,
        },
        "duplicateGroup": by_row(findings.duplicate_group),
        "outlierScore": None if findings.outlier_score is None else _rounded(findings.outlier_score[rows]),
        "overlaps": [[int(first), int(second), float(share)] for first, second, share in about.overlaps],
        "votes": _votes(findings, place),
        "storage": storage_keys(findings, rows),
        "trustedFile": {
            "header": [about.key_column or "row", about.label_column],
            "keys": findings.keys(rows) if about.key_column else None,
            "formula": FORMULA,
            "harmless": HARMLESS,
        },
    }


def _classes(outcome: Outcome, rows: np.ndarray) -> dict[str, Any]:
    """A trusted row shows what the model would have suggested without its check."""
    findings = outcome.findings
    suggested, confidence = findings.suggested, findings.confidence
    if findings.held_out_suggested is not None and findings.held_out_confidence is not None:
        trusted = outcome.has("trusted")
        suggested = np.where(trusted, findings.held_out_suggested, suggested)
        confidence = np.where(trusted, findings.held_out_confidence, confidence)
    both, count = (findings.given != UNLABELLED) & ~outcome.dropped, len(findings.about.classes)
    pairs, counts = np.unique(findings.given[both] * count + outcome.corrected[both], return_counts=True)
    return {
        "given": findings.given[rows].tolist(),
        "suggested": suggested[rows].tolist(),
        "corrected": outcome.corrected[rows].tolist(),
        "heldOut": outcome.held_out[rows].tolist(),
        "confidence": _rounded(confidence[rows]),
        "matrix": np.column_stack([*np.divmod(pairs, count), counts]).tolist(),
    }


def _tag_sets(outcome: Outcome, tags: Tags, rows: np.ndarray) -> dict[str, Any]:
    """Each distinct set of tags gets a number, so that the page can treat it as it treats a class."""
    assert outcome.corrected_tags is not None and outcome.held_out_tags is not None
    given, probability = tags.given[rows], tags.probability[rows]
    doubt = np.nan_to_num(np.where(given, 1 - probability, probability))
    kinds = {
        "given": given,
        "suggested": given ^ (doubt > 0.5),
        "corrected": outcome.corrected_tags[rows],
        "heldOut": outcome.held_out_tags[rows],
    }
    numbers: dict[tuple[int, ...], int] = {}
    result: dict[str, Any] = {
        kind: [numbers.setdefault(tuple(row.nonzero()[0].tolist()), len(numbers)) for row in sets]
        for kind, sets in kinds.items()
    }
    doubted = np.nonzero(doubt > 0.25)
    return result | {
        "tagSets": list(numbers),
        "tagDoubts": list(zip(*(each.tolist() for each in doubted), _rounded(doubt[doubted]), strict=True)),
        "confidence": _rounded(outcome.confidence[rows]),
        "matrix": [],
    }


def _votes(findings: Findings, place: np.ndarray) -> list[int]:
    """Row, annotator and class of each vote, in one flat list."""
    if findings.votes is None:
        return []
    votes = np.column_stack([place[findings.votes[:, 0]], findings.votes[:, 1:]])
    return votes[votes[:, 0] >= 0].ravel().tolist()


def _rounded(values: np.ndarray) -> list[float | None]:
    rounded = values.astype(np.float64).round(4)
    return np.where(np.isfinite(rounded), rounded.astype(object), None).tolist()  # type: ignore[call-overload]
