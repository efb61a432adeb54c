"""Read and check all that the user gave, before any long work."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from plc_lightning.cleaning.rows.classes import Classes
from plc_lightning.cleaning.rows.corrected_table import FAULT_COLUMNS, RESULT_COLUMNS
from plc_lightning.cleaning.rows.labels import Labels
from plc_lightning.cleaning.rows.tags import TAG_COLUMNS, Tags
from plc_lightning.cleaning.source import Source
from plc_lightning.correction.votes import majority
from plc_lightning.data.features.choice import Names, choose_inputs
from plc_lightning.data.features.encoded_columns import ImageColumn, TextColumn
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.row_inputs import RowInputs
from plc_lightning.data.files.cells import as_text, distinct_names, find_column, listed
from plc_lightning.data.files.classes import UNLABELLED, number_classes
from plc_lightning.data.files.evidence.checks import Check, read_checks
from plc_lightning.data.files.evidence.descriptions import read_descriptions
from plc_lightning.data.files.evidence.probabilities import check_against_labels, read_probabilities
from plc_lightning.data.files.evidence.votes import Votes, number_votes, read_votes, votes_in_columns
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.errors import require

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


def prepare(
    source: Source,
    trusted: Path | pd.DataFrame | None,
    image_column: Names,
    text_column: Names,
    ignore_columns: Sequence[str],
    *,
    encoder: str | Path | None = None,
    device: str = "auto",
    votes: Path | pd.DataFrame | None = None,
    annotator_columns: Sequence[str] = (),
    descriptions: Path | pd.DataFrame | Mapping[Any, str] | None = None,
    probs: Any = None,
) -> Job:
    notes: list[str] = []
    tell, table, encoding = partial(tell_user, notes), source.table, source.origin.encoding
    for note in table.notes:
        tell(note)
    voters = [find_column(table.cells.column_names, name, source.name) for name in annotator_columns]
    labels: Labels
    if table.tags is None:
        labels, cast, is_majority = _read_classes(table, _all_votes(source, votes, voters, tell), tell)
        words = labels.names
    else:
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
    inputs = choose_inputs(
        table,
        given,
        tell,
        image_column,
        text_column,
        [*ignore_columns, *voters, *_earlier_results(table)],
        media_only=source.features is not None,
        allow_none=cast is not None or probs is not None,
    )
    pipeline = (
        FeaturePipeline.choose(inputs, encoder, device=device)
        if source.features is None
        else _reader_of_names(inputs, encoder)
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
    )


def tell_user(notes: list[str], note: str) -> None:
    """Now, and later in summary.json."""
    if note not in notes:
        notes.append(note)
        log.warning(note)


def _read_classes(
    table: LabelledTable, votes: pa.Table | None, tell: Callable[[str], None]
) -> tuple[Classes, Votes | None, bool]:
    """With the votes as numbers, and whether the labels are only their majority."""
    own, given = number_classes(table.labels, tell)
    if votes is None:
        return Classes.of(own, given), None, False
    names, numbered = number_votes(votes, own, tell)
    if (given == UNLABELLED).all():
        given = majority(numbered.votes, len(given))
    return Classes.of(names, given), numbered, table.votes is not None or not own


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


def _earlier_results(table: LabelledTable) -> list[str]:
    """In a corrected.csv that is cleaned again, the columns that would give its labels away."""
    cells = table.cells
    if not set(RESULT_COLUMNS) <= set(cells.column_names):
        return []
    given = as_text(cells["given_label"])
    return [
        name
        for name in cells.column_names
        if re.sub(r"_\d+$", "", name) in RESULT_COLUMNS + FAULT_COLUMNS + TAG_COLUMNS
        or as_text(cells[name]).equals(given)
    ]
