"""The first round: encode the rows, look for faults of the data set, and estimate the labels."""

import logging
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from plc_lightning.cleaning.encode import encode_rows
from plc_lightning.cleaning.estimator.evidence import Evidence
from plc_lightning.cleaning.findings import About, Findings, Tags
from plc_lightning.cleaning.job import Job, prepare, tell_user
from plc_lightning.cleaning.output.stored_evidence import StoredEvidence
from plc_lightning.cleaning.review import make_thumbnails, rows_by_need
from plc_lightning.cleaning.rounds import run_round, spread
from plc_lightning.data.tabular.classes import UNLABELLED
from plc_lightning.data.tabular.keys import best_key
from plc_lightning.data.tabular.table_inputs import other_columns

__all__ = ["Job", "examine", "prepare"]

log = logging.getLogger(__name__)

SHOWN_NEIGHBOURS = 10


def examine(
    job: Job, encoder: str | Path | None, seed: int, pictures: bool, device: str = "auto"
) -> Findings:
    about, count = _about(job, seed), len(job.given)
    kind = "in {:,} classes" if job.tags is None else "with {:,} tags"
    log.info(f"{count:,} rows {kind.format(len(job.classes))}, judged by {about.judged_by}.")
    encoded = encode_rows(job, encoder, device, partial(tell_user, about.notes))
    if faults := list(encoded.unreadable.values()):
        log.warning(
            "\n  ".join([f"Rows that cannot be read keep their labels ({len(faults):,}):", *faults[:20]])
        )
    rows = np.delete(np.arange(count), list(encoded.unreadable))

    def readable(array: Any) -> Any:
        return array if array is None or len(rows) == count else array[rows]

    evidence = Evidence(
        len(job.classes),
        np.full(len(rows), UNLABELLED) if job.given_is_majority else job.given[rows],
        embeddings=tuple(map(readable, encoded.embeddings)),
        columns=readable(encoded.columns),
        probs=readable(job.probs),
        name_scores=readable(encoded.name_scores),
        votes=None if job.votes is None else _votes_on(rows, job.votes.votes),
    )
    blank = np.full(count, UNLABELLED)
    findings = Findings(
        # A file's name need not be valid UTF-8.
        replace(about, unreadable=[fault.encode(errors="backslashreplace").decode() for fault in faults]),
        job.source.table.cells,
        job.given,
        checked=blank,
        suggested=blank,
        confidence=np.full(count, np.nan),
        label_quality=np.full(count, np.nan),
        judged=np.zeros(count, bool),
        thumbnails={},
        split=job.source.splits,
        votes=None if job.votes is None else job.votes.votes,
        tags=None
        if job.tags is None
        else Tags(job.tags, np.full(job.tags.shape, -1), job.tags.astype(float)),
    )
    stored = StoredEvidence(rows, evidence)
    if evidence.embeddings or evidence.columns is not None:
        findings, stored = _find_faults(job, findings, stored, device)
    about = replace(findings.about, evidence_id=stored.checksum())
    findings = run_round(replace(findings, about=about), stored, job.checks)
    if pictures and job.inputs.images:
        thumbnails = make_thumbnails(job.inputs.images[0].paths, rows_by_need(findings).tolist())
        return replace(findings, thumbnails=thumbnails)
    return findings


def _about(job: Job, seed: int) -> About:
    source, inputs, table = job.source, job.inputs, job.source.table
    if inputs.media:
        shows, shown = "image" if inputs.images else "text", [inputs.media[0].column]
    else:
        used = set(inputs.columns.features.names if inputs.columns else other_columns(table))
        shows, shown = "columns", [name for name in table.cells.column_names if name in used]
    return About(
        name=source.name,
        classes=job.classes,
        label_column=table.label_column,
        key_column=best_key(table, inputs.images[0].column if inputs.images else None),
        shows=shows,
        shown_columns=shown,
        judged_by=_judged_by(job),
        notes=list(job.notes),
        unreadable=[],
        image_columns=[images.column for images in inputs.images],
        text_columns=[texts.column for texts in inputs.texts],
        annotators=job.votes.annotators if job.votes else [],
        tag_separator=source.origin.tag_separator,
        origin=asdict(source.origin),
        seed=seed,
    )


def _judged_by(job: Job) -> str:
    if job.source.features is not None:
        parts = [f"the {job.source.features.shape[1]:,} features that were given"]
    else:
        parts = ["the images"] if job.source.images else [str(part) for part in job.inputs.parts]
    if job.votes:
        parts.append(f"{len(job.votes.votes):,} votes of {len(job.votes.annotators):,} annotators")
    if job.probs is not None:
        parts.append("the probabilities that were given")
    return " and ".join(parts)


def _votes_on(rows: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """With each vote's row given as its place in `rows`."""
    kept = votes[np.isin(votes[:, 0], rows)]
    return np.column_stack([np.searchsorted(rows, kept[:, 0]), kept[:, 1:]])


def _find_faults(
    job: Job, findings: Findings, stored: StoredEvidence, device: str
) -> tuple[Findings, StoredEvidence]:
    """Duplicates, outliers and overlapping classes. No check changes them, so they are looked for once."""
    # Late: a refusal and a further round should not wait for these.
    from plc_lightning.cleaning.faults.copies import find_copies, rank_copies
    from plc_lightning.cleaning.faults.neighbours import find_neighbours
    from plc_lightning.cleaning.faults.outliers import find_outliers
    from plc_lightning.cleaning.faults.overlap import overlapping_classes

    rows, count = stored.rows, len(job.given)
    embeddings, columns, given = stored.evidence.embeddings, stored.evidence.columns, job.given[stored.rows]
    near = find_neighbours(embeddings, columns)
    texts = [each.texts.take(rows).to_pylist() for each in job.inputs.texts]
    images = [[each.paths[row] for row in rows] for each in job.inputs.images]
    copies = find_copies(near, embeddings, columns, texts, images)
    splits = None if findings.split is None else findings.split[rows]
    groups = rank_copies(copies, given if job.tags is None else job.tags[rows], splits)
    outliers = find_outliers(near, embeddings, columns, given if job.tags is None else None, copies)
    overlaps = overlapping_classes(near, given, len(job.classes), copies) if job.tags is None else []
    findings = replace(
        findings,
        about=replace(findings.about, overlaps=[[int(a), int(b), float(share)] for a, b, share in overlaps]),
        neighbours=spread(rows[near.indices[:, :SHOWN_NEIGHBOURS]], rows, count, -1),
        duplicate_group=spread(groups.group, rows, count, -1),
        outlier_score=spread(outliers.score, rows, count, np.nan),
        outlier=spread(outliers.marked, rows, count, False),
    )
    reusable = {} if job.tags is None else near._asdict()
    return findings, StoredEvidence(rows, replace(stored.evidence, copies=copies), reusable)
