"""The one reader of a user's data. It checks all that was given, before any long work."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from plc_lightning.correction.model.evidence import Evidence
from plc_lightning.correction.votes import majority
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.stored import StoredFeatures
from plc_lightning.data.files.cells import find_column, listed, matching, visible
from plc_lightning.data.files.classes import UNLABELLED, number_classes
from plc_lightning.data.files.evidence.abstentions import without_abstentions
from plc_lightning.data.files.evidence.checks import number_checks, read_trusted
from plc_lightning.data.files.evidence.decisions import checks_in, merged
from plc_lightning.data.files.evidence.descriptions import read_descriptions
from plc_lightning.data.files.evidence.matching import number_labels, require_shared
from plc_lightning.data.files.evidence.probabilities import check_against_labels, read_probabilities
from plc_lightning.data.files.evidence.votes import number_votes, one_tag_a_line, read_votes, votes_in_columns
from plc_lightning.data.files.formulas import escape
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.origin import IMAGE_FOLDER
from plc_lightning.data.intake.columns import choose_inputs, choose_media
from plc_lightning.data.intake.groups import find_group_column, group_codes
from plc_lightning.data.intake.options import ReadingOptions
from plc_lightning.data.intake.probing import described_by
from plc_lightning.data.intake.record import Intake, Notes, Precedent
from plc_lightning.data.intake.source import Source, open_source
from plc_lightning.data.intake.spellings import spellings_apart
from plc_lightning.errors import require, unsaid


def read_data(data: Any, options: ReadingOptions, like: Precedent | None = None) -> Intake:
    """Read a table, an image folder, a data frame, an array, an open source or a cleaning folder's record.

    Example:
        >>> intake = read_data("reviews.csv", ReadingOptions(encoder="char-ngrams"))
        >>> intake.classes, str(intake.inputs), intake.key_column
        (['bad', 'good'], "the text in 'text'", 'id')
    """
    if isinstance(data, Intake):
        _, votes = _all_votes(replace(data.table, votes=None), options, [], data.notes)
        return _with_evidence(data, options, votes)
    source = data if isinstance(data, Source) else open_source(data, options)
    table, tell = source.table, Notes()
    for note in table.notes:
        tell(note)
    voters = [
        find_column(table.cells.column_names, name, source.name)
        for name in options.annotator_columns or ()
        if not matching([table.annotator_column or ""], name)
    ]
    if like and like.rows and like.rows.tags is not None:
        table = _with_tags_like(table, like.classes or [], tell)
    elif table.tags is not None:
        require(
            not (like and like.classes),
            f"{source.name} has several tags a row, and the other rows have one label.",
        )
    require(
        table.tags is None or options.pred_probs is None,
        f"{source.name} has several tags a row. Leave out {options.option('probs')}, which is for one "
        "label a row.",
    )
    table, votes = _all_votes(table, options, voters, tell)
    options = replace(options, ignore_columns=[*options.ignore_columns, *voters])
    if group := find_group_column(table, options):
        fix = f" If it is one, give {options.option('keep_column', group)}." * (not options.group_column)
        tell(
            f"Rows that share a value of {group!r} stay together: none vouches for another. "
            f"It is no feature.{fix}"
        )
        options = replace(options, ignore_columns=[*options.ignore_columns, group])
    source, is_optional = replace(source, table=table), votes is not None or options.pred_probs is not None
    classes, given = _classes(source, options, like, is_optional, tell)
    evidence = Evidence(
        len(classes),
        # Labels that are only the votes' majority are no evidence of their own.
        given if table.votes is None else np.full_like(given, UNLABELLED),
        embeddings=() if source.features is None else (source.features,),
        groups=group_codes(table, group) if group else None,
        earlier=like.rows if like else None,
    )
    if table.refuted is not None:
        evidence = replace(evidence, given=np.where(table.refuted, UNLABELLED, evidence.given))
    whence: dict[str, Any] = {"name": source.name, "origin": source.origin, "frame": source.frame}
    intake = Intake(table, classes, given, evidence, group_column=group, notes=tell, **whence)
    return _with_inputs(_with_evidence(intake, options, votes), source, options, like, is_optional)


def _with_tags_like(table: LabelledTable, known: list[str], tell: Notes) -> LabelledTable:
    """The table with its tags spelt as the earlier rows' are. If no row has two, they were read as labels."""
    rows = table.tags or [[*filter(None, [visible(each)])] for each in table.labels.to_pylist()]
    names, numbers = number_labels((escape(tag) for row in rows for tag in row), known, "Tags", tell)
    return replace(table, tags=[[*dict.fromkeys(names[numbers[escape(tag)]] for tag in row)] for row in rows])


def _all_votes(
    table: LabelledTable, options: ReadingOptions, voters: list[str], tell: Notes
) -> tuple[LabelledTable, pa.Table | None]:
    """The votes of the table, a file and annotators' columns; and the table, all without abstentions."""
    parts = [] if table.votes is None else [table.votes]
    if options.votes is not None:
        parts.append(read_votes(options.votes, table, options.encoding, tell))
    if voters:
        parts.append(votes_in_columns(table, voters, np.arange(len(table.cells)), table, tell))
    votes = pa.concat_tables(parts, promote_options="permissive") if parts else None
    return without_abstentions(table, votes, options.abstain, tell, options.option)


def _classes(
    source: Source, options: ReadingOptions, like: Precedent | None, is_optional: bool, tell: Notes
) -> tuple[list[str], np.ndarray]:
    """The classes of the label column, and each row's."""
    table = source.table
    if table.tags is not None:
        tags = [*((like and like.classes) or ()), *sorted({tag for row in table.tags for tag in row})]
        return [*dict.fromkeys(tags)], np.full(len(table.cells), UNLABELLED)
    if like and like.classes is not None:
        typed = table.labels.dictionary_encode()
        spellings, kind = typed.dictionary.to_pylist(), f"labels of {source.name}"
        require_shared(filled := [*filter(visible, spellings)], like.classes, kind)
        classes, numbers = number_labels(map(escape, filled), like.classes, f"The {kind}", tell)
        return classes, np.array([numbers.get(escape(each), UNLABELLED) for each in spellings])[typed.indices]

    def describe(rows: np.ndarray) -> tuple[list[np.ndarray], np.ndarray | None]:
        if source.features is not None:
            return [source.features[rows]], None
        labels = number_classes(table.labels, unsaid, options.option)[1]
        inputs = choose_inputs(table, labels, replace(options, asks=False), unsaid, is_optional)
        # A category, such as the source, may only say who typed the label.
        inputs = replace(inputs, categories={}) if inputs.media or inputs.numbers else inputs
        return described_by(inputs.take(rows), options)

    apart = spellings_apart(table, None if source.origin.format == IMAGE_FOLDER else describe)
    return number_classes(table.labels, tell, options.option, apart)


def _with_evidence(intake: Intake, options: ReadingOptions, votes: pa.Table | None) -> Intake:
    """The record with the votes, and with the checks, probabilities and words that `options` name."""
    table, tell, before = intake.table, intake.notes, intake.evidence
    if votes is not None:
        intake = _with_votes(intake, votes)
    classes, evidence, checks = intake.classes, intake.evidence, intake.checks
    files = [] if options.trusted is None else read_trusted(options.trusted, table, classes, tell)
    checks = {**checks, **checks_in(merged((), (each for file in files for each in file.decisions)))}
    named = number_checks(checks, classes, unsaid)[0]
    require(
        len(named) > 1,
        f"Two or more classes are needed, and {table.label_column!r} has {listed(classes) or 'no labels'}. "
        f"If the labels are in another column, name it with {options.option('label_column')}.",
    )
    if options.pred_probs is not None:
        classes, probs = read_probabilities(options.pred_probs, table, classes, options.encoding, tell)
        check_against_labels(probs, intake.given, tell)
        evidence = replace(evidence.with_classes(len(classes)), probs=probs)
    if options.classes is not None:
        words = read_descriptions(options.classes, table.label_column, classes, options.encoding, tell)
        evidence = replace(evidence, descriptions=tuple(words), name_scores=None)
    if evidence is not before or checks != intake.checks:
        # A cleaning folder's beliefs were formed without this.
        evidence = replace(evidence, candidates=None, beliefs=None)
    return replace(intake, classes=classes, evidence=evidence, checks=checks, trusted_files=files)


def _with_votes(intake: Intake, votes: pa.Table) -> Intake:
    """Votes add to any that the record has. Their majority stands in for a label that a row lacks."""
    table = intake.table
    votes = votes if table.tags is None else one_tag_a_line(votes, table.tag_separator)
    classes, numbered = number_votes(votes, intake.classes, intake.notes, table.tags is not None)
    evidence, cast, given = intake.evidence.with_classes(len(classes)), numbered.votes, intake.given
    known = evidence.annotators or (evidence.earlier.annotators if evidence.earlier else ())
    people = {name: place for place, name in enumerate(dict.fromkeys([*known, *numbered.annotators]))}
    cast[:, 1] = np.array([people[name] for name in numbered.annotators])[cast[:, 1]]
    if evidence.votes is not None:
        cast = np.unique(np.vstack([evidence.votes, cast]), axis=0)
    if table.tags is None and (table.votes is not None or (given == UNLABELLED).all()):
        given = np.where(given == UNLABELLED, majority(cast, len(given)), given)
    evidence = replace(evidence, votes=cast, annotators=tuple(people))
    return replace(intake, classes=classes, given=given, evidence=evidence)


def _with_inputs(
    intake: Intake, source: Source, options: ReadingOptions, like: Precedent | None, is_optional: bool
) -> Intake:
    table, form = intake.table, like.form if like else None
    if source.features is not None:
        form = form or StoredFeatures(source.features.shape[1])
        require(
            isinstance(form, StoredFeatures) and form.width == source.features.shape[1],
            f"{source.name} has {source.features.shape[1]:,} features a row, unlike the earlier rows. Make "
            "them in the same way.",
        )
        return replace(intake, inputs=choose_media(table, options, is_optional=True)[0], form=form)
    if isinstance(form, FeaturePipeline):
        return replace(intake, inputs=form.find(table), form=form)
    teaching = np.where(intake.splits == "train", intake.given, UNLABELLED)
    inputs = choose_inputs(table, teaching, options, intake.notes, is_optional, intake.evidence.groups)
    if not options.encodes:
        return replace(intake, inputs=inputs)
    form = FeaturePipeline.choose(inputs, options.encoder, options.option, options.device)
    return replace(intake, inputs=inputs, form=form)
