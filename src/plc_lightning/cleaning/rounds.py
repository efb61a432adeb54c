"""One round: estimate the labels from the evidence and the checks so far."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial, singledispatch
from typing import Any

import numpy as np

from plc_lightning.cleaning.folder.earlier_rows import joined, of_new_rows, with_classes
from plc_lightning.cleaning.folder.evidence_file import StoredEvidence
from plc_lightning.cleaning.rows.classes import Classes
from plc_lightning.cleaning.rows.findings import Findings, Table
from plc_lightning.cleaning.rows.labels import Labels, by_row
from plc_lightning.cleaning.rows.tags import Tags
from plc_lightning.cleaning.terminal import tell_user
from plc_lightning.correction.model.evidence import Estimate, Evidence
from plc_lightning.data.files.cells import listed
from plc_lightning.data.files.classes import UNLABELLED
from plc_lightning.data.files.evidence.checks import Check
from plc_lightning.errors import require

Round = tuple[Findings, StoredEvidence]


def run_round(findings: Findings, stored: StoredEvidence, checks: Mapping[int, Check]) -> Round:
    """`findings` with new estimates. `checks` are all that count, those of earlier rounds too."""
    account = replace(findings.account, notes=list(findings.account.notes))
    labels = findings.labels.with_checks(
        checks, stored.evidence.num_classes, partial(tell_user, account.notes)
    )
    return _estimate(labels, replace(findings, account=account), stored)


def spread(values: np.ndarray, rows: np.ndarray, count: int, blank: Any) -> np.ndarray:
    """The `values` of some `rows`, among `count` rows of which the others are `blank`."""
    result = np.full((count, *values.shape[1:]), blank, values.dtype)
    result[rows] = values
    return result


@singledispatch
def _estimate(labels: Labels, findings: Findings, stored: StoredEvidence) -> Round:
    """The estimators are imported late: a refusal, or another confidence, should not wait for them."""
    raise NotImplementedError


@_estimate.register
def _estimate_classes(labels: Classes, findings: Findings, stored: StoredEvidence) -> Round:
    from plc_lightning.cleaning.estimator.progressive import correct_progressively
    from plc_lightning.correction.model.estimate import estimate_labels

    rows, classes, tell = stored.rows, len(labels.names), partial(tell_user, findings.account.notes)
    given, checked = labels.given[rows], labels.checked[rows]
    evidence = joined(evidence_of(labels, findings.table, stored), stored.earlier)
    used = np.concatenate([evidence.given, [] if evidence.votes is None else evidence.votes[:, 2]])
    require(
        len(np.setdiff1d(np.concatenate([used, checked]), [UNLABELLED])) > 1,
        "The readable rows have fewer than two classes, so nothing can be judged. Add rows of another class.",
    )
    earlier = stored.reusable if stored.reusable and stored.reusable_classes == classes else None
    found = estimate_labels(
        evidence, seed=findings.account.seed, earlier=earlier, progressive=correct_progressively
    )
    found = of_new_rows(found, len(rows))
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
    )
    if found.neighbours.size:
        display = replace(display, neighbours=of_all_rows(rows[found.neighbours], -1))
    crowd = findings.crowd and replace(findings.crowd, counts=found.annotator_counts)
    stored = replace(stored, reusable=found.reusable, reusable_classes=classes)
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
    )


def evidence_of(labels: Labels, table: Table, stored: StoredEvidence) -> Evidence:
    """With the checks so far, for one class a row."""
    evidence = with_classes(_with_splits(stored, table), len(labels.names))
    return replace(evidence, checked=labels.checked[stored.rows])


def _with_splits(stored: StoredEvidence, table: Table) -> Evidence:
    return replace(
        stored.evidence, held_out=None if table.split is None else table.split[stored.rows] != "train"
    )


@_estimate.register
def _estimate_tags(labels: Tags, findings: Findings, stored: StoredEvidence) -> Round:
    from plc_lightning.cleaning.estimator.tags import estimate_tags

    rows, count = stored.rows, len(labels.given)
    best = by_row(labels.is_checked, labels.checked, labels.given)[rows]
    found = by_row(
        labels.is_checked[rows],
        best,
        estimate_tags(_with_splits(stored, findings.table), best, findings.account.seed),
    )
    labels = replace(labels, probability=spread(found, rows, count, np.nan))
    # Of a disputed row, the confidence in its surest change; of any other, in its least sure tag.
    worst = labels.doubt.max(1)
    confidence, judged = np.maximum(worst, 1 - worst), ~np.isnan(worst)
    labels = replace(labels, confidence=confidence, quality=(1 - labels.doubt).prod(1), judged=judged)
    return replace(findings, labels=labels), stored
