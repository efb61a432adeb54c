"""One round: estimate the labels from the evidence and the checks so far."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from plc_lightning.cleaning.estimator.evidence import Evidence
from plc_lightning.cleaning.findings import Findings, Tags
from plc_lightning.cleaning.job import tell_user
from plc_lightning.cleaning.output.stored_evidence import StoredEvidence
from plc_lightning.cleaning.trusted import Check, Checks
from plc_lightning.data.tabular.cells import listed
from plc_lightning.data.tabular.classes import UNLABELLED
from plc_lightning.errors import require

MAX_INFORMATIVE = 200


def run_round(findings: Findings, stored: StoredEvidence, checks: Mapping[int, Check]) -> Findings:
    """`findings` with new estimates. `checks` are all that count, those of earlier rounds too."""
    notes = list(findings.about.notes)
    classes, has_tags = findings.about.classes[: stored.evidence.num_classes], findings.tags is not None
    numbered = Checks.number(checks, len(findings.given), classes, partial(tell_user, notes), has_tags)
    about = replace(findings.about, classes=numbered.classes, notes=notes)
    findings = replace(findings, about=about, dropped=numbered.dropped, stored=stored)
    if findings.tags is not None:
        return _estimate_tags(findings, findings.tags.given[:, : len(classes)], stored, numbered)
    findings = _estimate_classes(replace(findings, checked=numbered.checked), stored)
    if findings.judged[stored.rows].mean() < 0.5:
        column = about.label_column
        tell_user(notes, f"Most rows are in classes too small to judge. Is {column!r} the labels' column?")
    return findings


def spread(values: np.ndarray, rows: np.ndarray, count: int, blank: Any) -> np.ndarray:
    """The `values` of some `rows`, among `count` rows of which the others are `blank`."""
    result = np.full((count, *values.shape[1:]), blank, values.dtype)
    result[rows] = values
    return result


def _estimate_classes(findings: Findings, stored: StoredEvidence) -> Findings:
    # Late: a refusal, or another confidence for a saved folder, should not wait for its libraries.
    from plc_lightning.cleaning.estimator.estimate import estimate_labels

    rows, count, classes = stored.rows, len(findings.given), len(findings.about.classes)
    given, checked = findings.given[rows], findings.checked[rows]
    evidence = replace(_with_classes(stored.evidence, classes), checked=checked)
    labels = given if evidence.votes is None else np.concatenate([given, evidence.votes[:, 2]])
    require(
        len(np.setdiff1d(np.concatenate([labels, checked]), [UNLABELLED])) > 1,
        "The readable rows have fewer than two classes, so nothing can be judged. Add rows of another class.",
    )
    earlier = stored.reusable if stored.reusable and stored.reusable_classes == classes else None
    found = estimate_labels(evidence, seed=findings.about.seed, earlier=earlier)
    # A class that only the checks name has no given labels to go unchecked.
    in_input = np.intersect1d(np.array(found.unrecognised, int), labels)
    if unrecognised := [findings.about.classes[each] for each in in_input]:
        tell_user(
            findings.about.notes,
            f"The features hardly tell {listed(unrecognised)} from the other classes, so those labels go "
            "unchecked, and their confidence means little. Try other columns, another encoder, or more rows.",
        )
    informative = rows[found.most_informative]
    return replace(
        findings,
        suggested=spread(found.suggested, rows, count, UNLABELLED),
        confidence=spread(found.confidence, rows, count, np.nan),
        label_quality=spread(found.label_quality, rows, count, np.nan),
        judged=spread(found.judged, rows, count, False),
        held_out_suggested=spread(found.held_out_suggested, rows, count, UNLABELLED),
        held_out_confidence=spread(found.held_out_confidence, rows, count, np.nan),
        most_informative=informative[~np.asarray(findings.dropped)[informative]],
        neighbours=(
            spread(rows[found.neighbours], rows, count, -1) if found.neighbours.size else findings.neighbours
        ),
        annotator_counts=found.annotator_counts,
        stored=replace(stored, reusable=found.reusable, reusable_classes=classes),
    )


def _with_classes(evidence: Evidence, classes: int) -> Evidence:
    """Neither the user's model nor the encoder has heard of a class that only a check names."""

    def widened(array: np.ndarray | None, blank: float) -> np.ndarray | None:
        return None if array is None else np.pad(array, [(0, 0), (0, added)], constant_values=blank)

    if not (added := classes - evidence.num_classes):
        return evidence
    probs, scores = widened(evidence.probs, 0), widened(evidence.name_scores, np.nan)
    return replace(evidence, num_classes=classes, probs=probs, name_scores=scores)


def _estimate_tags(findings: Findings, given: np.ndarray, stored: StoredEvidence, checks: Checks) -> Findings:
    from plc_lightning.cleaning.faults.neighbours import Neighbours, find_neighbours
    from plc_lightning.cleaning.faults.tags import judge_tags

    rows, count, evidence = stored.rows, len(given), stored.evidence
    given = np.pad(given, [(0, 0), (0, len(checks.classes) - given.shape[1])])
    embeddings, columns = evidence.embeddings, evidence.columns
    near = Neighbours(**stored.reusable) if stored.reusable else find_neighbours(embeddings, columns)
    found = judge_tags(
        given[rows],
        embeddings,
        columns,
        near,
        evidence.copies,
        checks.checked[rows],
        seed=findings.about.seed,
    )
    probability = spread(found.probability, rows, count, np.nan)
    # Of a disputed row, the confidence in its surest change; of any other, in its least sure tag.
    doubt = np.where(given, 1 - probability, probability).max(1)
    confidence = np.maximum(doubt, 1 - doubt)
    is_open = (checks.checked < 0).all(1) & ~checks.dropped & ~np.isnan(confidence)
    order = np.argsort(confidence, kind="stable")
    return replace(
        findings,
        tags=Tags(given, checks.checked, probability),
        confidence=confidence,
        label_quality=spread(found.label_quality, rows, count, np.nan),
        judged=spread(np.ones(len(rows), bool), rows, count, False),
        most_informative=order[is_open[order]][:MAX_INFORMATIVE],
    )
