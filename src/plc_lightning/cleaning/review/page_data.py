"""What the page's script reads. It names a row by its place in `rows`, and -1 stands for none."""

from functools import singledispatch
from typing import Any

import numpy as np

from plc_lightning.cleaning.review.content import MAX_AUDITED, audit_rows, page_columns
from plc_lightning.cleaning.review.storage_keys import content_codes, storage_keys
from plc_lightning.cleaning.rows import audit
from plc_lightning.cleaning.rows.classes import Classes
from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.cleaning.rows.forecast import in_words
from plc_lightning.cleaning.rows.labels import Labels
from plc_lightning.cleaning.rows.outcome import STATUSES, Outcome
from plc_lightning.cleaning.rows.queue import rows_to_check
from plc_lightning.cleaning.rows.summary import summarise
from plc_lightning.cleaning.rows.tag_labels import Tags
from plc_lightning.cleaning.rows.team import contradicted, shares
from plc_lightning.data.files.evidence.checks import trusted_header
from plc_lightning.data.files.evidence.decisions import Action, disagreements, latest_by_row, standing
from plc_lightning.data.files.formulas import FORMULA, HARMLESS, unescape

NEIGHBOURS = 6
MAX_NOTES = 200
#: For each reviewer.
QUEUED_ROWS = 500


def page_data(outcome: Outcome, rows: np.ndarray, needed: np.ndarray) -> dict[str, Any]:
    """All that the page shows.

    `rows` are its rows, ascending, and `needed` the same, the most needed first.
    """
    findings = outcome.findings
    table, faults, place = findings.table, findings.faults, _places(findings, rows)

    def by_row(values: np.ndarray | None) -> list[Any] | None:
        return None if values is None else values[rows].tolist()

    order, neighbours, codes = audit_rows(findings), findings.display.neighbours, content_codes(findings)
    return round_data(outcome, rows) | {
        "annotators": findings.crowd.annotators if findings.crowd else [],
        "reviewers": findings.account.reviewers,
        "shares": by_row(shares(findings, order) if findings.account.reviewers else None),
        "statuses": STATUSES,
        "columns": page_columns(findings, rows, needed),
        "row": rows.tolist(),
        "split": by_row(table.split),
        "neighbours": None if neighbours is None else place[neighbours[rows, :NEIGHBOURS]].tolist(),
        "audit": {
            "order": _held(place, order[:MAX_AUDITED]),
            "smallest": audit.SMALLEST_SAMPLE,
            "suggested": audit.SUGGESTED_SAMPLE,
        },
        "duplicateGroup": faults and by_row(faults.duplicate_group),
        "same": faults and by_row(faults.same),
        "outlierScore": faults and _rounded(faults.outlier_score[rows]),
        "overlaps": faults.overlaps if faults else [],
        **_votes(findings, place),
        "storage": storage_keys(findings, rows),
        "trustedFile": {
            "header": trusted_header(table.key_column or "row", table.label_column),
            "keys": table.keys(rows) if table.key_column else None,
            "codes": codes and [codes[row] for row in rows],
            "formula": FORMULA,
            "harmless": HARMLESS,
        },
    }


def round_data(outcome: Outcome, rows: np.ndarray) -> dict[str, Any]:
    """The part that checks change."""
    findings, summary = outcome.findings, summarise(outcome)
    labels, place = findings.labels, _places(findings, rows)
    by_model = outcome.changed & labels.is_labelled & ~outcome.has("trusted")
    shown = ("rows", "judged_by", "min_confidence", "status", "audit", "annotators", "forecast", "team")
    queue = rows_to_check(outcome, QUEUED_ROWS * max(1, len(findings.account.reviewers)))
    return _label_data(labels, outcome, rows) | {
        "summary": {name: summary[name] for name in shown},
        "forecastText": summary["forecast"] and in_words(summary["forecast"]),
        "changedByModel": int(by_model.sum()),
        "changedByChecks": int((outcome.changed & labels.is_labelled & ~by_model).sum()),
        "notes": (findings.account.notes + findings.account.unreadable)[:MAX_NOTES],
        "classes": labels.names,
        "status": outcome.status[rows].tolist(),
        "asked": _held(place, np.flatnonzero(labels.is_asked)),
        "quality": _rounded(labels.quality[rows]),
        "suspects": _held(place, labels.most_suspect()),
        "queue": _held(place, queue),
        "toSettle": _held(place, [*disagreements(findings.decisions), *contradicted(findings)]),
        "log": _last_words(findings, place),
        "stamps": sorted({each.time for each in findings.decisions}),
    }


def _places(findings: Findings, rows: np.ndarray) -> np.ndarray:
    # The last place answers for -1.
    place = np.full(len(findings.labels.given) + 1, -1)
    place[rows] = np.arange(len(rows))
    return place


def _held(place: np.ndarray, rows: Any) -> list[int]:
    places = place[np.asarray(rows, np.int64)]
    return places[places >= 0].tolist()


def _last_words(findings: Findings, place: np.ndarray) -> list[list[Any]]:
    return [
        [
            *(int(place[row]), each in standing(own)),
            each.check.value if isinstance(each.check, Action) else [*map(unescape, each.check)],
            *each[2:],
        ]
        for row, own in latest_by_row(findings.decisions).items()
        for each in own
        if place[row] >= 0
    ]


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
        "confidence": _rounded(confidence[rows]),
        "matrix": np.column_stack([*np.divmod(pairs, count), counts]).tolist(),
    }


@_label_data.register
def _tag_sets(tags: Tags, outcome: Outcome, rows: np.ndarray) -> dict[str, Any]:
    """Each distinct set of tags gets a number, so that the page can treat it as it treats a class."""
    given, doubt = tags.given[rows], np.nan_to_num(tags.without_own_checks().doubt[rows])
    kinds = {
        "given": given,
        "suggested": given ^ (doubt > 0.5),
        "corrected": outcome.corrected[rows],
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


def _votes(findings: Findings, place: np.ndarray) -> dict[str, list[Any]]:
    """The distinct answers; and each vote's row, annotator and answer, in one flat list."""
    if findings.crowd is None:
        return {"votes": [], "answers": []}
    asked, values = findings.labels.answers(findings.crowd.votes[place[findings.crowd.votes[:, 0]] >= 0])
    answers, numbers = np.unique(values, axis=0, return_inverse=True)
    votes = np.column_stack([place[asked[:, 0]], asked[:, 1], numbers])
    return {"votes": votes.ravel().tolist(), "answers": findings.labels.spelt(answers)}


def _rounded(values: np.ndarray) -> list[float | None]:
    rounded = values.astype(np.float64).round(4)
    return np.where(np.isfinite(rounded), rounded.astype(object), None).tolist()  # type: ignore[call-overload]
