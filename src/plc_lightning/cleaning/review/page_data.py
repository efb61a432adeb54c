"""What the page's script reads. It names a row by its place in `rows`, and -1 stands for none."""

from functools import singledispatch
from typing import Any

import numpy as np

from plc_lightning.cleaning.review.content import MAX_AUDITED, audit_rows, page_columns
from plc_lightning.cleaning.review.storage_keys import storage_keys
from plc_lightning.cleaning.rows import audit
from plc_lightning.cleaning.rows.classes import Classes
from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.cleaning.rows.labels import Labels
from plc_lightning.cleaning.rows.outcome import STATUSES, Outcome
from plc_lightning.cleaning.rows.summary import summarise
from plc_lightning.cleaning.rows.tag_labels import Tags
from plc_lightning.data.files.evidence.checks import BLIND_COLUMN
from plc_lightning.data.files.formulas import FORMULA, HARMLESS

NEIGHBOURS = 6
MAX_NOTES = 200


def page_data(outcome: Outcome, rows: np.ndarray, needed: np.ndarray) -> dict[str, Any]:
    """All that the page shows.

    `rows` are its rows, ascending, and `needed` the same, the most needed first.
    """
    findings, summary = outcome.findings, summarise(outcome)
    table, labels, faults = findings.table, findings.labels, findings.faults
    # The last place answers for -1.
    place = np.full(len(labels.given) + 1, -1)
    place[rows] = np.arange(len(rows))

    def held(some: np.ndarray) -> list[int]:
        return place[some][place[some] >= 0].tolist()

    def by_row(values: np.ndarray | None) -> list[Any] | None:
        return None if values is None else values[rows].tolist()

    order, neighbours = audit_rows(findings), findings.display.neighbours
    by_model = outcome.changed & labels.is_labelled & ~outcome.has("trusted")
    return _label_data(labels, outcome, rows) | {
        "summary": {
            name: summary[name]
            for name in ("rows", "judged_by", "min_confidence", "status", "audit", "annotators")
        },
        "changedByModel": int(by_model.sum()),
        "changedByChecks": int((outcome.changed & labels.is_labelled & ~by_model).sum()),
        "notes": (findings.account.notes + findings.account.unreadable)[:MAX_NOTES],
        "classes": labels.names,
        "annotators": findings.crowd.annotators if findings.crowd else [],
        "statuses": STATUSES,
        "columns": page_columns(findings, rows, needed),
        "row": rows.tolist(),
        "status": by_row(outcome.status),
        "blind": held(np.flatnonzero(labels.is_blind)),
        "quality": _rounded(labels.quality[rows]),
        "split": by_row(table.split),
        "neighbours": None if neighbours is None else place[neighbours[rows, :NEIGHBOURS]].tolist(),
        "suspects": held(labels.most_suspect()),
        "audit": {
            "order": held(order[:MAX_AUDITED]),
            "population": len(order),
            "step": audit.STEP,
            "smallest": audit.SMALLEST_SAMPLE,
            "suggested": audit.SUGGESTED_SAMPLE,
            "tail": audit.TAIL,
        },
        "duplicateGroup": faults and by_row(faults.duplicate_group),
        "same": faults and by_row(faults.same),
        "outlierScore": faults and _rounded(faults.outlier_score[rows]),
        "overlaps": faults.overlaps if faults else [],
        "votes": _votes(findings, place),
        "storage": storage_keys(findings, rows),
        "trustedFile": {
            "header": [table.key_column or "row", table.label_column],
            "keys": table.keys(rows) if table.key_column else None,
            "blindColumn": BLIND_COLUMN,
            "formula": FORMULA,
            "harmless": HARMLESS,
        },
    }


@singledispatch
def _label_data(labels: Labels, outcome: Outcome, rows: np.ndarray) -> dict[str, Any]:
    raise NotImplementedError


@_label_data.register
def _classes(labels: Classes, outcome: Outcome, rows: np.ndarray) -> dict[str, Any]:
    """The page's labels and suggestions. A trusted row shows what the model would say without its check."""
    suggested, confidence = labels.without_own_checks()
    both, count = labels.is_labelled & ~labels.dropped, len(labels.names)
    pairs, counts = np.unique(labels.given[both] * count + outcome.corrected[both], return_counts=True)
    return {
        "given": labels.given[rows].tolist(),
        "suggested": suggested[rows].tolist(),
        "corrected": outcome.corrected[rows].tolist(),
        "heldOut": outcome.held_out[rows].tolist(),
        "confidence": _rounded(confidence[rows]),
        "matrix": np.column_stack([*np.divmod(pairs, count), counts]).tolist(),
    }


@_label_data.register
def _tag_sets(tags: Tags, outcome: Outcome, rows: np.ndarray) -> dict[str, Any]:
    """Each distinct set of tags gets a number, so that the page can treat it as it treats a class."""
    given, doubt = tags.given[rows], np.nan_to_num(tags.doubt[rows])
    kinds = {
        "given": given,
        "suggested": given ^ (doubt > 0.5),
        "corrected": outcome.corrected[rows],
        "heldOut": outcome.held_out[rows],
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
    if findings.crowd is None:
        return []
    votes = np.column_stack([place[findings.crowd.votes[:, 0]], findings.crowd.votes[:, 1:]])
    return votes[votes[:, 0] >= 0].ravel().tolist()


def _rounded(values: np.ndarray) -> list[float | None]:
    rounded = values.astype(np.float64).round(4)
    return np.where(np.isfinite(rounded), rounded.astype(object), None).tolist()  # type: ignore[call-overload]
