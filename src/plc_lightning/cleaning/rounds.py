"""One round: estimate the labels from the evidence and the checks so far."""

from dataclasses import replace
from functools import singledispatch
from typing import Any

import numpy as np

from plc_lightning.cleaning.folder.evidence_file import StoredEvidence
from plc_lightning.cleaning.rows.classes import Classes
from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.cleaning.rows.labels import Labels, by_row
from plc_lightning.cleaning.rows.tag_labels import Tags
from plc_lightning.correction.model.earlier import joined
from plc_lightning.correction.model.evidence import Estimate, Evidence, spread
from plc_lightning.data.files.cells import listed
from plc_lightning.data.files.classes import UNLABELLED
from plc_lightning.data.files.evidence.decisions import checks_in
from plc_lightning.data.intake.record import Notes
from plc_lightning.errors import require

Round = tuple[Findings, StoredEvidence]


def run_round(findings: Findings, stored: StoredEvidence) -> Round:
    """The findings with the checks of their log, and with new estimates."""
    tell = Notes(findings.account.notes)
    labels = findings.labels.with_audit_answers(findings.decisions)
    labels = labels.with_checks(checks_in(findings.decisions), stored.evidence.num_classes, tell)
    return _estimate(
        labels, replace(findings, labels=labels, account=replace(findings.account, notes=tell)), stored, tell
    )


@singledispatch
def _estimate(labels: Labels, findings: Findings, stored: StoredEvidence, tell: Notes) -> Round:
    """Judge the labels. The estimators are imported late, so that a refusal does not wait for them."""
    raise NotImplementedError


@_estimate.register
def _estimate_classes(labels: Classes, findings: Findings, stored: StoredEvidence, tell: Notes) -> Round:
    from plc_lightning.correction.model.estimate import estimate_labels

    rows, classes, evidence = stored.rows, len(labels.names), evidence_of(findings, stored)
    given, checked = labels.given[rows], labels.checked[rows]
    whole = joined(
        replace(
            evidence, embeddings=(), earlier=evidence.earlier and replace(evidence.earlier, embeddings=())
        )
    )
    used = np.concatenate([whole.given, [] if whole.votes is None else whole.votes[:, 2]])
    require(
        len(np.setdiff1d(np.concatenate([used, checked]), [UNLABELLED])) > 1,
        "The readable rows have fewer than two classes, so nothing can be judged. Add rows of another class.",
    )
    dropped = np.flatnonzero(labels.dropped)
    is_current = stored.reusable_classes == classes and np.array_equal(
        stored.reusable.get("dropped", []), dropped
    )
    earlier = stored.reusable if stored.reusable and is_current else None
    found = estimate_labels(evidence, seed=findings.account.seed, earlier=earlier)
    if labels.refuted is not None:
        found = _without_refuted(found, np.where(labels.refuted[rows], given, UNLABELLED), checked)
    if scattered := [labels.names[each] for each in found.scattered]:
        tell(
            f"Only the checked rows get the new classes {listed(scattered)}: the features do not set them "
            "apart from other rows. If a name is a slip, respell it. If not, check more rows of that class."
        )
    if unrecognised := [labels.names[each] for each in found.unrecognised]:
        tell(
            f"The features hardly tell {listed(unrecognised)} from any other class, so the results for "
            "those labels mean little. Try other columns, another encoder, or more rows."
        )
    if found.judged.mean() < 0.5:
        column = findings.table.label_column
        tell(f"Most rows are in classes too small to judge. Is {column!r} the labels' column?")

    def of_all_rows(values: np.ndarray, blank: Any) -> np.ndarray:
        return spread(values, rows, len(labels.given), blank)

    display = findings.display
    labels = replace(
        labels,
        suggested=of_all_rows(found.suggested, UNLABELLED),
        confidence=of_all_rows(found.confidence, np.nan),
        quality=of_all_rows(found.label_quality, np.nan),
        judged=of_all_rows(found.judged, False),
        held_out_suggested=of_all_rows(found.held_out_suggested, UNLABELLED),
        held_out_confidence=of_all_rows(found.held_out_confidence, np.nan),
        candidates=None if found.candidates is None else of_all_rows(found.candidates.astype(np.int16), 0),
        beliefs=None if found.probs is None else of_all_rows(found.probs, 0),
        unchecked_quality=None
        if found.unchecked_quality is None
        else of_all_rows(found.unchecked_quality, 1),
    )
    if found.neighbours.size:
        display = replace(display, neighbours=of_all_rows(rows[found.neighbours], -1))
    disputed = None if found.disputed is None else rows[found.disputed]
    crowd = findings.crowd and replace(findings.crowd, counts=found.annotator_counts, disputed=disputed)
    reusable = found.reusable and found.reusable | ({"dropped": dropped} if len(dropped) else {})
    stored = replace(stored, reusable=reusable, reusable_classes=classes)
    return replace(findings, labels=labels, display=display, crowd=crowd), stored


def _without_refuted(found: Estimate, wrong: np.ndarray, checked: np.ndarray) -> Estimate:
    """Where a row's class is known not to be `wrong`, the likeliest of the others is suggested."""
    assert found.candidates is not None and found.probs is not None
    probs = np.where(found.candidates == wrong[:, None], 0, found.probs + 1e-9)
    best = np.take_along_axis(found.candidates, probs.argmax(1)[:, None], 1)[:, 0]
    is_open = (wrong != UNLABELLED) & (checked == UNLABELLED)
    return replace(
        found,
        suggested=np.where(is_open, best, found.suggested),
        confidence=np.where(is_open, probs.max(1) / probs.sum(1), found.confidence),
        label_quality=np.where(wrong != UNLABELLED, checked == wrong, found.label_quality),
        judged=found.judged | is_open,
        probs=probs / probs.sum(1, keepdims=True).clip(min=1e-12),
    )


def evidence_of(findings: Findings, stored: StoredEvidence) -> Evidence:
    """The stored evidence with the checks and votes so far. Dropped rows teach no more than held-out ones."""
    labels, crowd, rows = findings.labels, findings.crowd, stored.rows
    held_out = labels.dropped | ~findings.table.trains
    evidence = replace(
        stored.evidence.with_classes(len(labels.names)),
        held_out=held_out[rows] if held_out.any() else None,
        checked=labels.checked[rows],
        tags=labels.given[rows] if isinstance(labels, Tags) else None,
    )
    if crowd is None:
        return evidence
    votes = Evidence(given=labels.dropped, votes=crowd.votes).take(rows).votes
    people = {"annotators": tuple(crowd.annotators), "outsiders": tuple(crowd.asked)}
    return replace(evidence, votes=votes, audited=labels.is_blind[rows], **people)  # type: ignore[arg-type]


@_estimate.register
def _estimate_tags(labels: Tags, findings: Findings, stored: StoredEvidence, tell: Notes) -> Round:
    from plc_lightning.cleaning.estimator.tag_answers import tag_counts
    from plc_lightning.cleaning.estimator.tag_model import estimate_tags

    rows, count, seed = stored.rows, len(labels.given), findings.account.seed
    whole = joined(evidence_of(findings, stored))
    assert whole.tags is not None
    found = estimate_tags(whole, whole.tags, seed)
    held_out = spread(found[: len(rows)], rows, count, np.nan)
    labels = replace(
        labels, held_out=held_out, probability=by_row(labels.is_checked, labels.checked, held_out)
    )
    # Of a disputed row, the confidence in its surest change; of any other, in its least sure tag.
    worst = labels.doubt.max(1)
    confidence, judged = np.maximum(worst, 1 - worst), ~np.isnan(worst)
    labels = replace(labels, confidence=confidence, quality=(1 - labels.doubt).prod(1), judged=judged)
    if crowd := findings.crowd:
        counts = tag_counts(crowd.votes, labels.probability, len(crowd.annotators))
        asked, answers = labels.answers(crowd.votes)
        differs = (answers != labels.given[asked[:, 0]]).any(1)
        crowd = replace(crowd, counts=counts, disputed=np.unique(asked[differs, 0]))
    return replace(findings, labels=labels, crowd=crowd), stored
