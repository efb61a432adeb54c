"""The first round: encode the rows, look for faults of the data set, and estimate the labels."""

import logging
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from plc_lightning.cleaning.faults.copy_groups import rank_copies
from plc_lightning.cleaning.folder.earlier_rows import joined, with_classes
from plc_lightning.cleaning.folder.evidence_file import StoredEvidence
from plc_lightning.cleaning.job import Job
from plc_lightning.cleaning.options import Options
from plc_lightning.cleaning.review import make_thumbnails, rows_by_need
from plc_lightning.cleaning.rounds import run_round, spread
from plc_lightning.cleaning.rows.findings import Account, Crowd, Display, Faults, Findings, Table
from plc_lightning.cleaning.rows.origin import IMAGE_FOLDER
from plc_lightning.cleaning.terminal import tell_user
from plc_lightning.correction.model.evidence import Evidence
from plc_lightning.data.features.choice import other_columns
from plc_lightning.data.features.stored import StoredFeatures
from plc_lightning.data.files.classes import UNLABELLED
from plc_lightning.data.files.keys import best_key

log = logging.getLogger(__name__)

SHOWN_NEIGHBOURS = 10


def examine(job: Job, options: Options, pictures: bool) -> tuple[Findings, StoredEvidence]:
    table, count = job.source.table, len(job.labels.given)
    log.info(f"{count:,} rows {job.labels}, judged by {_judged_by(job)}.")
    stored, unreadable = _gather_evidence(job, options.device)
    if unreadable:
        log.warning(
            "\n  ".join(
                [f"Rows that cannot be read keep their labels ({len(unreadable):,}):", *unreadable[:20]]
            )
        )
    faults, display = None, _display(job)
    if stored.evidence.blocks:
        faults, stored = _find_faults(job, stored)
        nearest = stored.rows[np.asarray(stored.evidence.neighbours)[:, :SHOWN_NEIGHBOURS]]
        display = replace(display, neighbours=spread(nearest, stored.rows, count, -1))
    # A file's name need not be valid UTF-8.
    unreadable = [fault.encode(errors="backslashreplace").decode() for fault in unreadable]
    key = best_key(table, next(iter(job.inputs.images), None))
    findings = Findings(
        Table(job.source.name, table.cells, table.label_column, key, table.splits),
        job.labels,
        display,
        Account(
            _judged_by(job), job.notes, unreadable, options.seed, stored.checksum(), options.remembered()
        ),
        job.source.origin,
        faults,
        Crowd(job.votes.annotators, job.votes.votes) if job.votes else None,
    )
    findings, stored = run_round(findings, stored, job.checks)
    if pictures and job.inputs.images:
        thumbnails = make_thumbnails(next(iter(job.inputs.images.values())), rows_by_need(findings).tolist())
        findings = replace(findings, display=replace(findings.display, thumbnails=thumbnails))
    return findings, stored


def _gather_evidence(job: Job, device: str) -> tuple[StoredEvidence, list[str]]:
    """Of the readable rows; and what is wrong with each of the others."""
    given, unreadable = job.labels.as_classes(job.labels.given), {}
    if (refuted := job.source.table.refuted) is not None:
        given = np.where(refuted, UNLABELLED, given)
    if job.source.features is None:
        encoded = job.pipeline.encode(job.inputs, device)
        fitted = job.pipeline if job.earlier else job.pipeline.fit(encoded, np.arange(len(given)))
        embeddings, columns = fitted.blocks(encoded)
        unreadable = encoded.unreadable(has_other_evidence=job.votes is not None or job.probs is not None)
    else:
        embeddings, columns = [job.source.features], None
    rows = np.delete(np.arange(len(given)), list(unreadable))

    def readable(array: Any) -> Any:
        return array[rows] if array is not None and unreadable else array

    evidence = Evidence(
        len(job.labels.names),
        np.full(len(rows), UNLABELLED) if job.given_is_majority else given[rows],
        embeddings=tuple(map(readable, embeddings)),
        columns=readable(columns),
        probs=readable(job.probs),
        groups=readable(job.groups),
        name_scores=None if job.earlier else readable(_name_scores(job, embeddings, device)),
        votes=_votes_on(rows, job.votes.votes) if job.votes else None,
    )
    form = job.pipeline if job.source.features is None else StoredFeatures(job.source.features.shape[1])
    earlier = job.earlier
    if earlier:
        # The words for the classes may be others now, so all rows are compared with them anew.
        scores = _name_scores(job, [*joined(evidence, earlier).embeddings], device)
        own, old = (None, None) if scores is None else np.split(scores, [len(rows)])
        evidence = replace(evidence, name_scores=own)
        known = with_classes(earlier.evidence, evidence.num_classes)
        earlier = replace(earlier, evidence=replace(known, name_scores=old))
    return StoredEvidence(rows, evidence, form, earlier=earlier), list(unreadable.values())


def _name_scores(job: Job, embeddings: list[np.ndarray], device: str) -> np.ndarray | None:
    if (scores := job.pipeline.name_scores(embeddings, job.class_words, device)) is not None:
        return scores
    if job.has_descriptions:
        if job.source.features is not None:
            fix = "Name the text or image-text encoder that made the features with --encoder."
        elif job.inputs.images:
            fix = "For images, name an encoder that also reads text, such as google/siglip-base-patch16-224."
        else:
            fix = "They need words for two or more classes, and text or images to be compared with."
        tell_user(job.notes, f"The classes' descriptions are not used. {fix}")
    return None


def _display(job: Job) -> Display:
    inputs, table = job.inputs, job.source.table
    shows: Literal["image", "text", "columns"] = (
        "image" if inputs.images else "text" if inputs.texts else "columns"
    )
    used = set(inputs.plain_columns or other_columns(table))
    shown = inputs.media[:1] or [name for name in table.cells.column_names if name in used]
    return Display(shows, shown, list(inputs.images), list(inputs.texts))


def _judged_by(job: Job) -> str:
    if job.source.features is not None:
        parts = [f"the {job.source.features.shape[1]:,} features that were given"]
    else:
        parts = ["the images" if job.source.origin.format == IMAGE_FOLDER else str(job.inputs)]
    if job.votes:
        parts.append(f"{len(job.votes.votes):,} votes of {len(job.votes.annotators):,} annotators")
    if job.probs is not None:
        parts.append("the probabilities that were given")
    if job.earlier:
        parts.append(f"{len(job.earlier.evidence.given):,} earlier rows")
    return " and ".join(filter(None, parts))


def _votes_on(rows: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """With each vote's row given as its place in `rows`."""
    kept = votes[np.isin(votes[:, 0], rows)]
    return np.column_stack([np.searchsorted(rows, kept[:, 0]), kept[:, 1:]])


def _find_faults(job: Job, stored: StoredEvidence) -> tuple[Faults, StoredEvidence]:
    """The evidence gains the rows' copies and neighbours."""
    # Late: a refusal and a further round should not wait for these.
    from plc_lightning.cleaning.faults.outliers import find_outliers
    from plc_lightning.cleaning.faults.overlap import overlapping_classes
    from plc_lightning.correction.equal_rows import equal_features
    from plc_lightning.correction.graph import graph_of_features
    from plc_lightning.data.features.copies import find_copies

    rows, labels, splits = stored.rows, job.labels, job.source.table.splits
    columns, classes = stored.evidence.columns, labels.as_classes(labels.given)
    embeddings = job.pipeline.one_a_column(stored.evidence.embeddings)
    graph = graph_of_features(embeddings, columns)
    texts, images = (
        [[cells[row] for row in rows] for cells in each.values()]
        for each in (job.inputs.texts, job.inputs.images)
    )
    copies = find_copies(graph, embeddings, columns, texts, images)
    groups = rank_copies(copies, labels.given[rows], None if splits is None else splits[rows])
    # An outlier is not corrected, so held-out labels must not say which rows are.
    teaching = classes if splits is None else np.where(splits == "train", classes, UNLABELLED)
    outliers = find_outliers(graph, embeddings, columns, teaching[rows], copies)
    overlaps = overlapping_classes(graph, classes[rows], len(labels.names), copies)
    same = equal_features(stored.evidence.blocks)
    faults = Faults(
        spread(groups.group, rows, len(classes), -1),
        spread(outliers.score, rows, len(classes), np.nan),
        spread(outliers.marked, rows, len(classes), False),
        [*map(list, overlaps)],
        None if same is None else spread(same, rows, len(classes), -1),
    )
    evidence = replace(stored.evidence, copies=copies, neighbours=graph.indices.astype(np.int32))
    return faults, replace(stored, evidence=evidence)
