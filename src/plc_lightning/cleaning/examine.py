"""The first round: encode the rows, look for faults of the data set, and estimate the labels."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from plc_lightning.cleaning.asking.votes import with_answers
from plc_lightning.cleaning.checking import with_files
from plc_lightning.cleaning.faults.copy_groups import rank_copies
from plc_lightning.cleaning.folder.answers_file import read_answers
from plc_lightning.cleaning.folder.evidence_file import StoredEvidence
from plc_lightning.cleaning.review import make_thumbnails, rows_by_need
from plc_lightning.cleaning.rounds import run_round
from plc_lightning.cleaning.rows.classes import Classes
from plc_lightning.cleaning.rows.corrected_table import FAULT_COLUMNS, RESULT_COLUMNS
from plc_lightning.cleaning.rows.findings import Account, Crowd, Display, Faults, Findings, Table
from plc_lightning.cleaning.rows.labels import Labels
from plc_lightning.cleaning.rows.tag_labels import TAG_COLUMNS, Tags
from plc_lightning.correction.model.evidence import Evidence, spread
from plc_lightning.data.features.stored import StoredFeatures
from plc_lightning.data.files.cells import as_text, distinct_names, listed
from plc_lightning.data.files.classes import UNLABELLED
from plc_lightning.data.files.evidence.decisions import Log, checks_in
from plc_lightning.data.files.origin import IMAGE_FOLDER
from plc_lightning.data.intake.columns import other_columns
from plc_lightning.data.intake.encoding import copies_among, first_embeddings, with_features
from plc_lightning.data.intake.options import ReadingOptions
from plc_lightning.data.intake.record import Intake
from plc_lightning.data.media.image import ImageColumn

log = logging.getLogger(__name__)

SHOWN_NEIGHBOURS = 10


def labels_of(intake: Intake) -> Labels:
    """The input's labels, not yet checked or judged."""
    if intake.table.tags is not None:
        return Tags.of(intake.table.tags, intake.table.tag_separator, intake.classes)
    return replace(Classes.of(intake.classes, intake.given), refuted=intake.table.refuted)


def examine(
    intake: Intake,
    labels: Labels,
    options: ReadingOptions,
    remembered: dict[str, Any],
    carried: Log,
    folder: Path | None,
) -> tuple[Findings, StoredEvidence]:
    """The findings on a record. `remembered` are the options that a later command should use too.

    `carried` are the decisions that the `folder` already has. Its answers count as votes.
    """
    table, count = intake.table, len(intake.given)
    _tell_of_the_table(intake)
    seed, own = (
        remembered.get("seed", 0),
        Table(intake.name, table.cells, table.label_column, intake.key_column, table.splits),
    )
    findings = Findings(
        own, labels, _display(intake), Account("", seed=seed), intake.origin, decisions=carried
    )
    findings = with_files(findings, intake.trusted_files)
    intake = replace(intake, checks=checks_in(findings.decisions))
    log.info(f"{count:,} rows {labels}, judged by {_judged_by(intake)}.")
    intake = with_features(intake, options)
    if unreadable := [*intake.unreadable.values()]:
        log.warning(
            "\n  ".join(
                [f"Rows that cannot be read keep their labels ({len(unreadable):,}):", *unreadable[:20]]
            )
        )
    rows, votes = intake.readable, intake.evidence.votes
    faults, display, evidence = None, findings.display, intake.evidence.take(rows)
    if evidence.blocks:
        faults, evidence = _find_faults(intake, labels, evidence)
        nearest = rows[np.asarray(evidence.neighbours)[:, :SHOWN_NEIGHBOURS]]
        display = replace(display, neighbours=spread(nearest, rows, count, -1))
    stored = StoredEvidence(rows, evidence, intake.form)
    # A file's name need not be valid UTF-8.
    unreadable = [fault.encode(errors="backslashreplace").decode() for fault in unreadable]
    findings = replace(
        findings,
        display=display,
        account=Account(
            _judged_by(intake),
            intake.notes,
            unreadable,
            seed,
            stored.checksum(),
            remembered,
            descriptions=[*evidence.descriptions],
        ),
        faults=faults,
        crowd=None if votes is None else Crowd([*evidence.annotators], votes),
    )
    if folder and (answers := read_answers(folder)):
        findings = with_answers(findings, stored, answers, folder)
    findings, stored = run_round(findings, stored)
    if folder and (images := intake.inputs.of_kind("image")):
        thumbnails = make_thumbnails(next(iter(images.values())), rows_by_need(findings).tolist())
        findings = replace(findings, display=replace(findings.display, thumbnails=thumbnails))
    return findings, stored


def _tell_of_the_table(intake: Intake) -> None:
    table, names = intake.table, intake.table.cells.column_names
    results = RESULT_COLUMNS + FAULT_COLUMNS + (() if table.tags is None else TAG_COLUMNS)
    renames = zip(names, distinct_names(names, results), strict=True)
    if clashes := [f"{old} → {new}" for old, new in renames if old != new]:
        intake.notes(f"Columns that have the name of a result are renamed in the output: {listed(clashes)}.")
    is_unlabelled = intake.given[-1] == UNLABELLED and not (table.tags and table.tags[-1])
    if is_unlabelled and "total" in as_text(table.cells[0][-1:])[0].as_py().lower()[:12]:
        intake.notes(
            "The last row looks like a total, but counts as an unlabelled row. Remove it if it is one."
        )


def _display(intake: Intake) -> Display:
    inputs, table = intake.inputs, intake.table
    images, texts = [*inputs.of_kind("image")], [*inputs.of_kind("text")]
    used = set(inputs.plain_columns or other_columns(table))
    shown = [*inputs.media][:1] or [name for name in table.cells.column_names if name in used]
    checksums = _checksums(inputs.of_kind("image")[images[0]]) if images else None
    shows: Any = "image" if images else "text" if texts else "columns"
    return Display(shows, shown, images, texts, checksums=checksums)


def _checksums(paths: Sequence[str]) -> np.ndarray:
    found = np.zeros(len(paths), np.uint32)
    found[[*map(os.path.isfile, paths)]] = np.frombuffer(ImageColumn.content(paths), "<u4")
    return found


def _judged_by(intake: Intake) -> str:
    evidence = intake.evidence
    if isinstance(intake.form, StoredFeatures):
        parts = [f"the {intake.form.width:,} features that were given"]
    else:
        parts = ["the images" if intake.origin.format == IMAGE_FOLDER else str(intake.inputs)]
    if evidence.votes is not None:
        votes, people = len(np.unique(evidence.votes[:, :2], axis=0)), len(evidence.annotators)
        parts.append(f"{votes:,} votes of {people:,} annotator{'s' * (people > 1)}")
    if evidence.probs is not None:
        parts.append("the probabilities that were given")
    if evidence.earlier:
        parts.append(f"{len(evidence.earlier.given):,} earlier rows")
    return " and ".join(filter(None, parts))


def _find_faults(intake: Intake, labels: Labels, evidence: Evidence) -> tuple[Faults, Evidence]:
    """The faults, and the `evidence` of the readable rows with their copies and neighbours."""
    # Late: a refusal and a further round should not wait for these.
    from plc_lightning.cleaning.faults.outliers import find_outliers
    from plc_lightning.cleaning.faults.overlap import overlapping_classes
    from plc_lightning.correction.equal_rows import equal_features

    rows, classes, splits = intake.readable, intake.given, intake.table.splits
    copies, graph = copies_among([intake], rows)
    assert graph is not None
    evidence = replace(evidence, copies=copies, neighbours=graph.indices.astype(np.int32))
    copies = np.asarray(evidence.same_cases)
    groups = rank_copies(copies, labels.given[rows], None if splits is None else splits[rows])
    # An outlier is not corrected, so held-out labels must not say which rows are.
    teaching = np.where(intake.splits == "train", classes, UNLABELLED)
    embeddings = first_embeddings(replace(intake, evidence=evidence))
    outliers = find_outliers(graph, embeddings, evidence.columns, teaching[rows], copies)
    overlaps = overlapping_classes(graph, classes[rows], len(labels.names), copies)
    same = equal_features(evidence.blocks)
    faults = Faults(
        spread(groups.group, rows, len(classes), -1),
        spread(outliers.score, rows, len(classes), np.nan),
        spread(outliers.marked, rows, len(classes), False),
        [*map(list, overlaps)],
        None if same is None else spread(same, rows, len(classes), -1),
    )
    return faults, evidence
