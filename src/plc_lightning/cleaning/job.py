"""Read and check all that the user gave, before any long work."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from plc_lightning.cleaning.batches import Learnt
from plc_lightning.cleaning.folder.earlier_rows import EarlierRows
from plc_lightning.cleaning.options import Options
from plc_lightning.cleaning.rows.classes import Classes
from plc_lightning.cleaning.rows.corrected_table import FAULT_COLUMNS, RESULT_COLUMNS
from plc_lightning.cleaning.rows.labels import Labels
from plc_lightning.cleaning.rows.tags import TAG_COLUMNS, Tags
from plc_lightning.cleaning.source import Source
from plc_lightning.cleaning.terminal import tell_user
from plc_lightning.correction.votes import majority
from plc_lightning.data.features.choice import as_names, choose_inputs
from plc_lightning.data.features.encoded_columns import ImageColumn, TextColumn
from plc_lightning.data.features.groups import find_group_column
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.row_inputs import RowInputs
from plc_lightning.data.features.spellings import described_by, spellings_apart
from plc_lightning.data.files.cells import as_text, distinct_names, find_column, listed, matching, visible
from plc_lightning.data.files.classes import UNLABELLED, loose_spelling, number_classes
from plc_lightning.data.files.evidence.abstentions import without_abstentions
from plc_lightning.data.files.evidence.checks import Check, read_checks
from plc_lightning.data.files.evidence.descriptions import read_descriptions
from plc_lightning.data.files.evidence.matching import number_labels, require_shared
from plc_lightning.data.files.evidence.probabilities import check_against_labels, read_probabilities
from plc_lightning.data.files.evidence.votes import Votes, number_votes, read_votes, votes_in_columns
from plc_lightning.data.files.formulas import escape
from plc_lightning.data.files.keys import hash_rows
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.options import FLAGS
from plc_lightning.errors import require, unsaid

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """An input of N rows that has passed every quick check."""

    source: Source
    #: The label column, or where there is none the majority of the votes. Not yet checked or judged.
    labels: Labels
    checks: dict[int, Check]
    #: With stored features, only what the review page shows.
    inputs: RowInputs
    #: Not yet fitted. With stored features, only the encoder that made them, to read the classes' words.
    pipeline: FeaturePipeline
    notes: list[str]
    votes: Votes | None
    #: Whether the given labels come from the votes, and so are no evidence of their own.
    given_is_majority: bool
    #: (N, C) from the user's own model.
    probs: np.ndarray | None
    #: Each class's description or name, to compare the rows with. Empty for tags.
    class_words: list[str]
    has_descriptions: bool
    #: (N,) rows that belong together share a number.
    groups: np.ndarray | None
    #: For a further batch.
    earlier: EarlierRows | None = None


def prepare(source: Source, options: Options, learnt: Learnt | None = None) -> Job:
    trusted, votes, descriptions, probs = options.trusted, options.votes, options.classes, options.pred_probs
    notes: list[str] = []
    tell, table, encoding = partial(tell_user, notes), source.table, source.origin.encoding
    for note in table.notes:
        tell(note)
    named = [
        name for name in options.annotator_columns or () if not matching([table.annotator_column or ""], name)
    ]
    voters = [find_column(table.cells.column_names, name, source.name) for name in named]
    cast_by_name = _all_votes(source, votes, voters, tell) if table.tags is None else None
    table, cast_by_name = without_abstentions(table, cast_by_name, options.abstain, tell, FLAGS)
    source = replace(source, table=table)
    ignored = [*options.ignore_columns, *voters]
    if group := find_group_column(table, options.group_column, [*ignored, *options.keep_columns], FLAGS):
        tell(f"Rows that share a value of {group!r} do not vouch for each other. It is not a feature.")

    def choose(given: np.ndarray, tell: Callable[[str], None]) -> tuple[RowInputs, FeaturePipeline]:
        if learnt and isinstance(learnt.preprocessing, FeaturePipeline):
            return learnt.preprocessing.find(table), learnt.preprocessing
        inputs = choose_inputs(
            table,
            given if table.splits is None else np.where(table.splits == "train", given, UNLABELLED),
            tell,
            options.image_column,
            options.text_column,
            [*ignored, *as_names(group)],
            keep_columns=options.keep_columns,
            media_only=source.features is not None,
            allow_none=any(each is not None for each in (votes, table.votes, probs)) or bool(voters),
        )
        if source.features is not None:
            return inputs, _reader_of_names(inputs, options.encoder)
        return inputs, FeaturePipeline.choose(inputs, options.encoder, device=options.device)

    def describe(rows: np.ndarray) -> tuple[list[np.ndarray], np.ndarray | None]:
        if source.features is not None:
            return [source.features[rows]], None
        inputs, pipeline = choose(number_classes(table.labels, unsaid)[1], unsaid)
        return described_by(pipeline, inputs, options.device)(rows)

    labels: Labels
    if table.tags is None:
        if learnt:
            own, numbers = _as_known_classes(table, learnt.classes, tell)
        else:
            own, numbers = number_classes(table.labels, tell, apart=spellings_apart(table, describe))
        people = learnt.rows.annotators if learnt else []
        labels, cast, is_majority = _with_votes(table, own, numbers, cast_by_name, people, tell)
        labels = replace(labels, refuted=table.refuted)
        words = labels.names
    else:
        require(not learnt, f"{source.name} has several tags a row, and the earlier rows have one label.")
        require(
            votes is None and not voters and probs is None and descriptions is None,
            f"{source.name} has several tags a row. Leave out --votes, --annotator-column, --probs and "
            "--classes, which are for one label a row.",
        )
        labels, cast, is_majority, words = Tags.of(table.tags, source.origin.tag_separator), None, False, []
    checks = {} if trusted is None else read_checks(trusted, table, labels.names, tell, labels.read_cell)
    require(
        len(labels.with_checks(checks, len(labels.names), lambda _: None).names) > 1,
        f"Two or more classes are needed, and {table.label_column!r} has "
        f"{listed(labels.names) or 'no labels'}. If the labels are in another column, name it with "
        "--label-column.",
    )
    given = labels.as_classes(labels.given)
    if probs is not None:
        words, probs = read_probabilities(probs, table, labels.names, encoding, tell)
        labels = replace(labels, names=words)
        check_against_labels(probs, given, tell)
    if descriptions is not None:
        words = read_descriptions(descriptions, table.label_column, labels.names, encoding, tell)
    _tell_of_the_table(table, given, tell)
    inputs, pipeline = choose(given, tell)
    if learnt and isinstance(learnt.preprocessing, FeaturePipeline):
        require(
            not (far := pipeline.far_off(inputs)),
            f"{source.name} has numbers in {listed(far)} that lie far outside the earlier rows'. Put them "
            "in the same units, or clean the batch without --learn-from.",
        )
        pipeline.warn_of_unknown_values(inputs, tell)
    elif learnt and source.features is not None:
        widths = source.features.shape[1], learnt.rows.evidence.embeddings[0].shape[1]
        require(
            widths[0] == widths[1],
            f"The new batch has {widths[0]} features a row, and the earlier rows {widths[1]}. Make them in "
            "the same way.",
        )
    return Job(
        source,
        labels,
        checks,
        inputs,
        pipeline,
        notes,
        cast,
        is_majority,
        probs,
        words,
        descriptions is not None,
        _group_codes(table, group) if group else None,
        learnt.rows if learnt else None,
    )


def _as_known_classes(
    table: LabelledTable, classes: list[str], tell: Callable[[str], None]
) -> tuple[list[str], np.ndarray]:
    typed = table.labels.dictionary_encode()
    spellings = typed.dictionary.to_pylist()
    require_shared([*filter(visible, spellings)], classes, "new batch's labels")
    names, numbers = number_labels(
        map(escape, filter(visible, spellings)), classes, "Labels of the new batch", tell
    )
    return names, np.array([numbers.get(escape(each), UNLABELLED) for each in spellings])[
        typed.indices.to_numpy()
    ]


def _with_votes(
    table: LabelledTable,
    own: list[str],
    given: np.ndarray,
    votes: pa.Table | None,
    earlier_annotators: list[str],
    tell: Callable[[str], None],
) -> tuple[Classes, Votes | None, bool]:
    """With the votes as numbers, and whether the labels are only their majority."""
    if votes is None:
        return Classes.of(own, given), None, False
    names, numbered = number_votes(votes, own, tell)
    people = {
        name: place for place, name in enumerate(dict.fromkeys([*earlier_annotators, *numbered.annotators]))
    }
    numbered.votes[:, 1] = np.array([people[name] for name in numbered.annotators])[numbered.votes[:, 1]]
    if has_none := bool((given == UNLABELLED).all()):
        given = majority(numbered.votes, len(given))
    elif table.votes is not None:
        # The commonest vote may have been one that abstains.
        given = np.where(given == UNLABELLED, majority(numbered.votes, len(given)), given)
    return Classes.of(names, given), Votes([*people], numbered.votes), has_none or table.votes is not None


def _group_codes(table: LabelledTable, column: str) -> np.ndarray:
    """From the cells, so that a later batch's rows join their group. An empty cell stands alone."""
    cells = np.array([*map(loose_spelling, as_text(table.cells[column]).to_pylist())], object)
    return np.where(
        cells == "", hash_rows(table.cells, table.cells.column_names), pd.util.hash_array(cells)
    ).view(np.int64)


def _reader_of_names(inputs: RowInputs, encoder: str | Path | None) -> FeaturePipeline:
    if encoder is None:
        return FeaturePipeline()
    if inputs.images:
        return FeaturePipeline(images=(ImageColumn("", str(encoder), 0),))
    return FeaturePipeline(texts=(TextColumn("", str(encoder)),))


def _all_votes(
    source: Source, file: Path | pd.DataFrame | None, columns: list[str], tell: Callable[[str], None]
) -> pa.Table | None:
    table, parts = source.table, [] if source.table.votes is None else [source.table.votes]
    if file is not None:
        parts.append(read_votes(file, table, source.origin.encoding, tell))
    if columns:
        parts.append(votes_in_columns(table, columns, np.arange(len(table.cells)), table, tell))
    return pa.concat_tables(parts, promote_options="permissive") if parts else None


def _tell_of_the_table(table: LabelledTable, given: np.ndarray, tell: Callable[[str], None]) -> None:
    names = table.cells.column_names
    results = RESULT_COLUMNS + FAULT_COLUMNS + (() if table.tags is None else TAG_COLUMNS)
    renames = zip(names, distinct_names(names, results), strict=True)
    if clashes := [f"{old} → {new}" for old, new in renames if old != new]:
        tell(f"Columns that have the name of a result are renamed in the output: {listed(clashes)}.")
    is_unlabelled = given[-1] == UNLABELLED and not (table.tags and table.tags[-1])
    if is_unlabelled and "total" in as_text(table.cells[0][-1:])[0].as_py().lower()[:12]:
        tell("The last row looks like a total, but counts as an unlabelled row. Remove it if it is one.")
