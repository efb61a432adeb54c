"""Several annotators' labels: one vote a line, or one column an annotator."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.files.arrays import read_array
from plc_lightning.data.files.cells import as_text, listed, matching, name_key, visible
from plc_lightning.data.files.classes import UNLABELLED, loose_spelling, number_classes
from plc_lightning.data.files.evidence.matching import (
    KEYS,
    find_rows,
    header_names,
    key_column,
    number_labels,
    require_key,
    require_shared,
    source_name,
)
from plc_lightning.data.files.formats.tables import read_table
from plc_lightning.data.files.keys import is_identifier_name
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.tag_cells import read_lists, read_tags
from plc_lightning.errors import InputError, require

FORMAT = (
    "A file of votes has a header, a key column, `annotator` and `label`, with one vote a line; or a key "
    f"column and one column for each annotator. {KEYS}"
)
ANNOTATOR = re.compile(r"(annotator|worker|rater|labell?er|coder|reviewer|user)_?(id|name)?")
#: How R, pandas and databases write a gap.
GAPS = ("NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "<NA>")
MAX_VOTES = 20_000_000
#: Annotators × classes × classes: each annotator's confusions are kept whole.
MAX_CONFUSION_CELLS = 50_000_000


@dataclass(frozen=True)
class Votes:
    annotators: list[str]
    #: (V, 3) one vote a line: row, annotator, class.
    votes: np.ndarray


def read_votes(
    source: Path | pd.DataFrame | np.ndarray, table: LabelledTable, encoding: str, tell: Callable[[str], None]
) -> pa.Table:
    """The votes in a file, one a line: `row` of the input, `annotator`, `label`."""
    source = pd.DataFrame(source) if isinstance(source, np.ndarray) else source
    name = source_name(source, "votes")
    if isinstance(source, Path) and source.suffix == ".npy":
        array = read_array(source)
        require(
            array.ndim == 2, f"{name} has shape {array.shape}. Give a row an item, and a column an annotator."
        )
        source = pd.DataFrame(array)
    file = read_table(
        source,
        [table.label_column, "label", "vote", "answer"],
        encoding,
        FORMAT,
        labels_optional=True,
        header_names=[*header_names(table), "annotator"],
    )
    require(len(file.cells), f"{name} has a header but no votes.")
    columns = [column for column in file.cells.column_names if column != file.label_column]
    annotators = [column for column in columns if ANNOTATOR.fullmatch(name_key(column))]
    if annotators and file.has_labels:
        require(
            table.tags is not None or all(len(each) == 1 for each in read_lists(file.labels) or ()),
            f"The votes in {name} are lists of tags, but the input has no tags in {table.label_column!r}. "
            "If they are in another column, name it with --label-column.",
        )
        return _one_vote_a_line(file, (matching(annotators, "annotator") or annotators)[0], table, name)
    require(not matching(columns, "annotator"), f"{name} has no column 'label'. {FORMAT}")
    return _one_column_an_annotator(file, table, name, tell)


def votes_in_columns(
    file: LabelledTable,
    columns: Sequence[str],
    rows: np.ndarray,
    table: LabelledTable,
    tell: Callable[[str], None],
) -> pa.Table:
    """The votes of a file with a column an annotator. `rows` gives the input's row for each of the file's."""
    gaps = pa.array(sorted(set(GAPS) - set(table.labels.unique().to_pylist())), pa.large_string())
    parts, seen = [], set()
    for column, labels in _annotators_labels(file, columns, table.tags is not None):
        is_gap = pc.is_in(_trimmed(labels), gaps)
        seen |= set(labels.filter(is_gap).unique().to_pylist())
        cast = pc.and_not(pc.not_equal(_trimmed(labels), ""), is_gap)
        parts.append(_as_votes(rows, pa.repeat(column, len(rows)), labels).filter(cast))
    if seen:
        tell(f"In the annotators' columns, {listed(sorted(seen))} counts as no vote.")
    return pa.concat_tables(parts)


def _annotators_labels(
    file: LabelledTable, columns: Sequence[str], are_tags: bool
) -> Iterator[tuple[str, pa.Array]]:
    """Each annotator's labels.

    In a column of lists that are not tags, such as WRENCH's `weak_labels`, each place is an annotator.
    """
    for column in columns:
        if are_tags or (lists := read_lists(file.cells[column])) is None:
            yield column, as_text(file.cells[column])
            continue
        for place in range(max(map(len, lists), default=1) or 1):
            yield (
                f"{column} {place}",
                pa.array(["".join(each[place : place + 1]) for each in lists], pa.large_string()),
            )


def one_tag_a_line(votes: pa.Table, separator: str | None) -> pa.Table:
    """Votes whose labels are lists of tags, with a line for each tag. An empty list has one empty line."""
    labels = as_text(votes["label"]).dictionary_encode()
    typed = labels.dictionary
    lists = [
        (read_tags(typed[at : at + 1], separator) or [[each.as_py()]])[0] for at, each in enumerate(typed)
    ]
    tags = pa.array([each or [""] for each in lists], pa.list_(pa.large_string())).take(labels.indices)
    return (
        votes.take(pc.list_parent_indices(tags)).drop_columns("label").append_column("label", tags.flatten())
    )


def number_votes(
    votes: pa.Table, classes: list[str], tell: Callable[[str], None], are_tags: bool = False
) -> tuple[list[str], Votes]:
    """The classes, with any that only the votes name at the end, and the votes as numbers."""
    require(len(votes), f"There are no votes: every annotator's label is empty. {FORMAT}")
    require(len(votes) <= MAX_VOTES, f"There are more than {MAX_VOTES:,} votes, the limit. Split the data.")
    labels = as_text(votes["label"])
    if classes:
        typed = labels.dictionary_encode()
        spellings = typed.dictionary.to_pylist()
        require_shared(filled := [*filter(None, spellings)], classes, "votes")
        classes, numbers = number_labels(filled, classes, "Votes", tell)
        voted = np.array([numbers.get(label, UNLABELLED) for label in spellings])[typed.indices.to_numpy()]
    else:
        classes, voted = number_classes(labels, tell)
    names, annotators = _number_annotators(as_text(votes["annotator"]), tell)
    require(
        len(names) * len(classes) ** 2 <= MAX_CONFUSION_CELLS,
        f"{len(names):,} annotators × {len(classes):,} classes × {len(classes):,} classes is over the limit, "
        f"{MAX_CONFUSION_CELLS:,}. Give annotators who have few votes one name, or merge rare classes.",
    )
    lines = np.unique(np.column_stack([votes["row"].to_numpy(), annotators, voted]), axis=0)
    if len(lines) < len(votes):
        tell(f"Votes that an annotator repeated count once ({len(votes) - len(lines):,}).")
    return classes, Votes(names, lines[(lines[:, 2] != UNLABELLED) | are_tags])


def _number_annotators(cells: pa.Array, tell: Callable[[str], None]) -> tuple[list[str], np.ndarray]:
    typed = cells.dictionary_encode()
    spellings = [visible(name) for name in typed.dictionary.to_pylist()]
    numbers, names = pd.factorize(np.array(spellings, dtype=object), sort=True)
    uses = Counter(map(loose_spelling, names))
    if alike := sorted((name for name in names if uses[loose_spelling(name)] > 1), key=loose_spelling):
        tell(
            f"These annotators' names look alike but count as different: {listed(alike)}. Respell any slips."
        )
    return names.tolist(), numbers[typed.indices.to_numpy()]


def _one_vote_a_line(file: LabelledTable, annotator: str, table: LabelledTable, name: str) -> pa.Table:
    others = [column for column in file.cells.column_names if column not in (file.label_column, annotator)]
    places = np.flatnonzero(pc.not_equal(_trimmed(file.labels), ""))
    rows = find_rows(file, require_key(others, table, name, FORMAT), places, table, name)
    names = as_text(file.cells[annotator]).take(places)
    if (unsigned := places[np.array(pc.equal(_trimmed(names), ""), bool)]).size:
        raise InputError(f"{name}, {file.place(unsigned[0])}, has a vote but no {annotator!r}. Fill it in.")
    return _as_votes(rows, names, file.labels.take(places))


def _one_column_an_annotator(
    file: LabelledTable, table: LabelledTable, name: str, tell: Callable[[str], None]
) -> pa.Table:
    columns, count = file.cells.column_names, len(file.cells)
    key = key_column(columns, table)
    if key is None and count == len(table.cells) and not any(map(_names_rows, columns)):
        rows = np.arange(count)
    else:
        key = require_key(columns, table, name, FORMAT)
        rows = find_rows(file, key, np.arange(count), table, name)
        require(
            len(np.unique(rows)) == count,
            f"{name} repeats values of {key!r}, but has no column 'annotator'. {FORMAT}",
        )
    own = table.cells.column_names
    columns = [column for column in columns if column != key and column.strip() and not matching(own, column)]
    require(
        columns,
        f"{name} has no column that the input lacks. If the annotators' columns are in the input, name each "
        f"with --annotator-column. {FORMAT}",
    )
    if remarks := _not_votes(file, columns, table):
        tell(f"Columns of {name} that share no label with the others are not votes: {listed(remarks)}.")
    return votes_in_columns(file, [each for each in columns if each not in remarks], rows, table, tell)


def _names_rows(column: str) -> bool:
    # `annotator_id` is no key, and a data frame's numbered columns are annotators.
    return bool(column.strip()) and is_identifier_name(column) and not ANNOTATOR.match(name_key(column))


def _not_votes(file: LabelledTable, columns: list[str], table: LabelledTable) -> list[str]:
    """Columns of remarks or times, in which there is no label that another column has."""
    texts = [*(as_text(file.cells[column]) for column in columns), table.labels]
    labels = [{loose_spelling(cell) for cell in text.unique().to_pylist()} - {""} for text in texts]
    uses = pd.Series([label for each in labels for label in each], dtype=object).value_counts()
    shared = set(uses.index[uses > 1])
    pairs = zip(columns, labels, strict=False)
    return [column for column, each in pairs if each and shared and each.isdisjoint(shared)]


def _as_votes(rows: np.ndarray, annotators: pa.Array, labels: pa.Array) -> pa.Table:
    return pa.table({"row": rows, "annotator": annotators, "label": labels})


def _trimmed(text: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(text)
