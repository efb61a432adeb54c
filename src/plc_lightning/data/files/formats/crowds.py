"""Tables that hold votes, on a line each or in lists. They become one row an item, and its votes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.correction.votes import majority
from plc_lightning.data.files.cells import as_text, find_column, listed, matching, name_key
from plc_lightning.data.files.classes import loose_spelling
from plc_lightning.data.files.formats.label_studio import image_finders
from plc_lightning.data.files.formats.labelling_tools import (
    ANNOTATOR_NAME,
    ARGILLA_OWN,
    ITEM_NAMES,
    RESPONSES,
    USER_NAME,
    VOTE_DETAILS,
    Tool,
    named_like,
    squashed,
    tool_of,
)
from plc_lightning.data.files.formats.rows import Request
from plc_lightning.data.files.keys import is_identifier_name
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.tags import read_lists
from plc_lightning.errors import require

#: In a table of no known tool, so many lines must repeat an item, and so few an item and its annotator.
MIN_REPEATS, MAX_REPEATED_PAIRS = 0.05, 0.1
#: Of the lines that repeat an item, this share may spell its content otherwise.
MAX_SLIPS = 0.1
#: Only so many columns are tried as the one that names the items.
MAX_CANDIDATES = 30


def with_votes(table: LabelledTable, named: Sequence[str], request: Request) -> LabelledTable:
    """`named` are the columns that the user gave as annotators'. One of them may say who voted."""
    if not (table.has_labels and len(table.cells)) or table.votes is not None:
        return table
    if table.label_column.endswith(RESPONSES):
        return _from_responses(table)
    names = [name for name in table.cells.column_names if name != table.label_column]
    columns = [find_column(names, name, table.source) for name in named]
    who = [name for name in columns if len(columns) == 1 and _holds_no_labels(table, name)]
    if tool := tool_of(table.cells.column_names):
        return _from_tool(table, tool, names, request)
    if not (
        who := who or ([] if columns else named_like(ANNOTATOR_NAME, names) or named_like(USER_NAME, names))
    ):
        return table
    others = [name for name in names if name != who[0]]
    if found := _find_items(table, others, who[0]):
        key, varying = found
        return _by_item(table, _numbers(table, [key]), key, who[0], [who[0], *varying], "The table")
    if columns:
        return _by_item(table, np.arange(len(table.cells)), None, who[0], who, "The table")
    return table


def _holds_no_labels(table: LabelledTable, column: str) -> bool:
    """Whether it names people. Numbered annotators beside numbered classes are told by the column's name."""
    if read_lists(table.cells[column]) is not None:
        return False
    values, labels = (
        {*map(loose_spelling, as_text(each).unique().to_pylist())} - {""}
        for each in (table.cells[column], table.labels)
    )
    return bool(values and labels) and (
        values.isdisjoint(labels) or (bool(named_like(ANNOTATOR_NAME, [column])) and values != labels)
    )


def _numbers(table: LabelledTable, columns: Sequence[str]) -> np.ndarray:
    """Lines that agree in `columns` share a number, counted as they first stand. Empty ones stand alone."""
    numbers, is_empty = np.zeros(len(table.cells), np.int64), np.ones(len(table.cells), bool)
    for name in columns:
        cells = _plain(table, name)
        numbers, is_empty = (
            pd.factorize(numbers * len(cells) + pd.factorize(cells)[0])[0],
            is_empty & (cells == ""),
        )
    return pd.factorize(np.where(is_empty, -1 - np.arange(len(numbers)), numbers))[0]


def _varying(table: LabelledTable, items: np.ndarray, names: Sequence[str]) -> list[str]:
    """The columns that differ between an item's lines, more often than a retyped cell would explain."""
    slips = MAX_SLIPS * (len(items) - items.max() - 1)
    cells = {name: _plain(table, name) for name in names}
    return [
        name
        for name, each in cells.items()
        if ((each != each[_first_filled(each, items)][items]) & (each != "")).sum() > slips
    ]


def _plain(table: LabelledTable, name: str) -> np.ndarray:
    cells = pc.utf8_trim_whitespace(pc.utf8_normalize(as_text(table.cells[name]), "NFKC"))
    return cells.to_numpy(zero_copy_only=False)


def _first_filled(cells: np.ndarray, items: np.ndarray) -> np.ndarray:
    """A line for each item. A sheet may hold an item's content on only one of them."""
    order = np.argsort(cells == "", kind="stable")
    return order[np.unique(items[order], return_index=True)[1]]


def _find_items(table: LabelledTable, names: list[str], annotator: str) -> tuple[str, list[str]] | None:
    """The column that names the items, and those that differ between an item's lines."""
    lines, people = len(table.cells), _numbers(table, [annotator])
    content = [name for name in names if name not in named_like(VOTE_DETAILS, names)]
    candidates = sorted(content, key=lambda name: not _is_a_name(name))[:MAX_CANDIDATES]
    numbered = {name: _numbers(table, [name]) for name in candidates}
    for name in sorted(candidates, key=lambda name: (not _is_a_name(name), -numbered[name].max())):
        items = numbered[name]
        pairs = len(np.unique(items * lines + people))
        if items.max() + 1 > (1 - MIN_REPEATS) * lines or pairs < (1 - MAX_REPEATED_PAIRS) * lines:
            continue
        varying = _varying(table, items, names)
        # The visits of one patient share an id too, but differ in what describes them.
        differing = [each for each in varying if each in content and not _is_a_name(each)]
        same = [each for each in content if each not in varying and not _is_a_name(each)]
        # People who rate a film are users too, and differ in age or place.
        may_differ = not named_like(USER_NAME, [annotator])
        if not differing or (
            may_differ
            and len(differing) <= len(same)
            and any(_is_text(table, each) for each in same)
            and not any(_is_text(table, each) for each in differing)
        ):
            return name, varying
    return None


def _is_a_name(column: str) -> bool:
    return is_identifier_name(column) or name_key(column) in ITEM_NAMES


def _is_text(table: LabelledTable, name: str) -> bool:
    """Or a file's name. Most of its filled cells are longer than a code or a number."""
    cells = [*filter(None, as_text(table.cells[name][:200]).to_pylist())]
    return (
        sum(len(cell) > 7 and any(map(str.isalpha, cell)) for cell in cells)
        > len(cells) / 2
        < 10 * len(set(cells))
    )


def _from_tool(table: LabelledTable, tool: Tool, names: list[str], request: Request) -> LabelledTable:
    def first_of(wanted: Sequence[str], names: Sequence[str] = names) -> str | None:
        return next((name for each in wanted for name in names if squashed(name) == squashed(each)), None)

    key, status = (
        first_of(tool.item),
        first_of([tool.status] if tool.status else [], table.cells.column_names),
    )
    own = [name for name in named_like(tool.own, names) if name not in (key, table.split_column)]
    content = [name for name in names if name not in own and name != key]
    labels = table.labels.unique().to_pylist()
    is_studio = tool.name == "Label Studio"
    require(
        not any(label.startswith(('{"', "[{")) for label in labels),
        f"{table.source} has whole answers in {table.label_column!r}, written as JSON. "
        + ("Export the project as JSON" if is_studio else "Put each line's one label in a column of its own")
        + f", or name another column with {request.option('label_column')}.",
    )
    if is_studio:
        table = replace(table, images=image_finders(table.cells, content, table.folder, request))
    said = (
        np.full(len(table.cells), "")
        if status is None
        else np.char.lower(np.char.strip(_cells(table, status).astype(str)))
    )
    items, void, refuted = (
        _numbers(table, [key] if key else content),
        np.isin(said, tool.void),
        np.isin(said, tool.refuted),
    )
    # With one question for all items, accepting and rejecting are the classes.
    refuted &= status != table.label_column
    if items.max(initial=-1) + 1 == len(items) and not (void | refuted).any():
        note = f"This is a file of {tool.name}, whose own columns are not features."
        return replace(
            table, not_features=[*own, *filter(None, [key])], key_column=key, notes=[*table.notes, note]
        )
    # Such as the answers to other questions.
    own += _varying(table, items, content)
    return _by_item(
        table, items, key, first_of(tool.annotator), own, f"This file of {tool.name}", void, refuted
    )


def _cells(table: LabelledTable, name: str) -> np.ndarray:
    return as_text(table.cells[name]).to_numpy(zero_copy_only=False)


def _by_item(
    table: LabelledTable,
    items: np.ndarray,
    key: str | None,
    annotator: str | None,
    left_out: Sequence[str],
    what: str,
    void: np.ndarray | None = None,
    refuted: np.ndarray | None = None,
) -> LabelledTable:
    """`void` lines are no votes, and `refuted` ones say that their label is wrong."""
    lists = read_lists(table.cells[table.label_column])
    require(
        lists is None or all(len(each) < 2 for each in lists),
        f"{table.source} has several lines an item, and lists of tags in {table.label_column!r}. Votes are "
        "for one label a line. Join each item's lines into one, with the tags that most annotators chose.",
    )
    labels = (
        _cells(table, table.label_column)
        if lists is None
        else np.array(["".join(each) for each in lists], object)
    )
    nothing, first = np.zeros(len(items), bool), np.unique(items, return_index=True)[1]
    void, refuted = (nothing if each is None else each for each in (void, refuted))
    people = _cells(table, annotator) if annotator else np.full(len(items), "", object)
    counts = ~void & ~refuted & np.array([bool(label.strip()) for label in labels], bool)
    votes = pd.DataFrame(
        {"row": items, "annotator": np.where(people == "", "unnamed", people), "label": labels}
    )[counts]
    given = _commonest(votes, len(first))
    # An item with no vote keeps a label that was found wrong, so that it is shown as one.
    doubted = refuted & (given[items] == "")
    given[items[doubted]] = labels[doubted]

    notes = [*table.notes]
    if len(first) < len(items):
        who = f" by the annotator in {annotator!r}" if annotator else ""
        notes.append(f"{what} has a line for each vote{who}: {len(items):,} lines on {len(first):,} items.")
    if void.any():
        notes.append(f"Lines that were rejected or skipped are no votes ({void.sum():,}).")
    if doubted.any():
        notes.append(f"Labels that were rejected count as wrong ({len(set(items[doubted])):,}).")
    notes.append(f"Left out columns that tell of the votes: {listed(left_out)}.")
    kept = [name for name in table.cells.column_names if name not in left_out]
    lines = {name: _first_filled(_plain(table, name), items) for name in kept}
    cells = pa.table([table.cells[name].take(lines[name]) for name in kept], names=kept)
    is_only_a_name = key is not None and (is_identifier_name(key) or not _is_text(table, key))
    return replace(
        table,
        cells=_with_labels(cells, table.label_column, given),
        votes=pa.Table.from_pandas(votes, preserve_index=False) if annotator and len(votes) else None,
        images={
            name: partial(_taken, find, lines[name]) for name, find in table.images.items() if name in lines
        },
        lines=None if table.lines is None else table.lines[first],
        notes=notes,
        not_features=[str(key)] if is_only_a_name else [],
        key_column=key if is_only_a_name else None,
        annotator_column=annotator,
        items=items,
        refuted=np.isin(np.arange(len(first)), items[doubted]) if doubted.any() else None,
    )


def _taken(find: Callable[[], list[str]], rows: np.ndarray) -> list[str]:
    paths = find()
    return [paths[row] for row in rows]


def _commonest(votes: pd.DataFrame, rows: int) -> np.ndarray:
    """Each row's label, as text. Among equals, the one that stands first in the table."""
    numbers, names = pd.factorize(votes["label"])
    return np.array([*names, ""], object)[majority(np.column_stack([votes["row"], numbers, numbers]), rows)]


def _with_labels(cells: pa.Table, column: str, labels: np.ndarray) -> pa.Table:
    return cells.set_column(cells.column_names.index(column), column, pa.array(labels, pa.large_string()))


def _from_responses(table: LabelledTable) -> LabelledTable:
    column, names = table.label_column, table.cells.column_names

    def lists(suffix: str) -> list[list[str]]:
        found = matching(names, column + suffix)
        return (read_lists(table.cells[found[0]]) if found else None) or [[] for _ in range(len(table.cells))]

    kind = table.cells[column].type
    require(
        not (pa.types.is_nested(kind) and pa.types.is_nested(kind.field(0).type))
        and read_lists(table.cells[column]) is not None,
        f"{table.source} should have each annotator's one label in {column!r}, as a list. For a question "
        "with several labels, give each row the tags that most annotators chose, in a column of another "
        "name.",
    )
    rows = enumerate(zip(lists(""), lists(".users"), lists(".status"), strict=True))
    cast = [
        (row, users[place] if place < len(users) else f"response {place + 1}", label)
        for row, (labels, users, statuses) in rows
        for place, label in enumerate(labels)
        if label and statuses[place : place + 1] in ([], ["submitted"])
    ]
    require(cast, f"{table.source} has no submitted response in {column!r}.")
    votes = pd.DataFrame(cast, columns=["row", "annotator", "label"])
    return replace(
        table,
        cells=_with_labels(table.cells, column, _commonest(votes, len(table.cells))),
        votes=pa.Table.from_pandas(votes),
        notes=[*table.notes, f"The {len(votes):,} submitted responses in {column!r} are votes."],
        not_features=[name for name in named_like(ARGILLA_OWN, names) if name != column],
        items=np.arange(len(table.cells)),
    )
