"""Read and check all that the user gave, before any long work. Nothing here loads torch."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from plc_lightning.cleaning.faults.tag_cells import parse_tags
from plc_lightning.cleaning.readers.descriptions import read_descriptions
from plc_lightning.cleaning.readers.probabilities import check_against_labels, read_probabilities
from plc_lightning.cleaning.readers.votes import Votes, number_votes, read_votes, votes_in_columns
from plc_lightning.cleaning.results import FAULT_COLUMNS, RESULT_COLUMNS, TAG_COLUMNS
from plc_lightning.cleaning.source import Source
from plc_lightning.cleaning.trusted import Check, Checks, read_checks
from plc_lightning.data.tabular.cells import as_text, distinct_names, find_column, listed
from plc_lightning.data.tabular.classes import UNLABELLED, number_classes
from plc_lightning.data.tabular.table_files import LabelledTable
from plc_lightning.data.tabular.table_inputs import RowInputs, choose_all_inputs
from plc_lightning.errors import require

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """An input of N rows that has passed every quick check."""

    source: Source
    #: The C classes, or tags, without those that only a check names.
    classes: list[str]
    #: (N,) the label column, or where there is none the majority of the votes.
    given: np.ndarray
    checks: dict[int, Check]
    #: With stored features, only what the review page shows.
    inputs: RowInputs
    notes: list[str]
    votes: Votes | None = None
    #: Whether `given` comes from the votes, and so is no evidence of its own.
    given_is_majority: bool = False
    #: (N, C) from the user's own model.
    probs: np.ndarray | None = None
    #: The words for each class, where the user gave some.
    descriptions: list[str] | None = None
    #: (N, C) bool, for multi-label data.
    tags: np.ndarray | None = None

    @property
    def checked(self) -> np.ndarray:
        tags = self.tags is not None
        return Checks.number(self.checks, len(self.given), self.classes, lambda _: None, tags).checked


def prepare(
    source: Source,
    trusted: Path | pd.DataFrame | None,
    image_column: str | Sequence[str] | None,
    text_column: str | Sequence[str] | None,
    ignore_columns: Sequence[str],
    *,
    votes: Path | pd.DataFrame | None = None,
    annotator_columns: Sequence[str] = (),
    descriptions: Path | pd.DataFrame | Mapping[Any, str] | None = None,
    probs: Any = None,
) -> Job:
    notes: list[str] = []
    tell, table, encoding = partial(tell_user, notes), source.table, source.origin.encoding
    for note in source.notes:
        tell(note)
    voters = [find_column(table.cells.column_names, name, source.name) for name in annotator_columns]
    tags, cast, is_majority = None, None, False
    if source.tags is None:
        cast = _all_votes(source, votes, voters, tell)
        classes, given = number_classes(table.labels, tell)
    else:
        require(
            votes is None and not voters and probs is None and descriptions is None,
            f"{source.name} has several tags a row. Leave out --votes, --annotator-column, --probs and "
            "--classes, which are for one label a row.",
        )
        (classes, tags), given = parse_tags(source.tags), np.full(len(table.cells), UNLABELLED)
    numbered = None
    if cast is not None:
        is_majority = source.votes is not None or not classes
        classes, numbered = number_votes(cast, classes, tell)
        given = numbered.majority(len(given)) if (given == UNLABELLED).all() else given
    checks = {}
    if trusted is not None:
        checks = read_checks(trusted, table, classes, tell, tags is not None, source.origin.tag_separator)
    require(
        len(Checks.number(checks, len(given), classes, lambda _: None, tags is not None).classes) > 1,
        f"Two or more classes are needed, and {table.label_column!r} has {listed(classes) or 'no labels'}. "
        "If the labels are in another column, name it with --label-column.",
    )
    if probs is not None:
        classes, probs = read_probabilities(probs, table, classes, encoding, tell)
        check_against_labels(probs, given, tell)
    words = None
    if descriptions is not None:
        words = read_descriptions(descriptions, table.label_column, classes, encoding, tell)
    _tell_of_the_table(table, given, tell)
    inputs = choose_all_inputs(
        table,
        given,
        source.folder,
        tell,
        as_names(image_column),
        as_names(text_column),
        [*ignore_columns, *voters, *_earlier_results(table)],
        media_only=source.features is not None,
        allow_none=cast is not None or probs is not None,
    )
    return Job(source, classes, given, checks, inputs, notes, numbered, is_majority, probs, words, tags)


def tell_user(notes: list[str], note: str) -> None:
    """Now, and later in summary.json."""
    if note not in notes:
        notes.append(note)
        log.warning(note)


def as_names(names: str | Sequence[str] | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else [str(name) for name in names]


def _all_votes(
    source: Source, file: Path | pd.DataFrame | None, columns: list[str], tell: Callable[[str], None]
) -> pa.Table | None:
    table, parts = source.table, [] if source.votes is None else [source.votes]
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
