"""Tables that hold votes, on a line each or in lists. They become one row an item, and its votes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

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
from plc_lightning.data.files.tag_cells import read_lists
from plc_lightning.errors import require

#: In a table of no known tool, so many lines must repeat an item, and so few an item and its annotator.
MIN_REPEATS, MAX_REPEATED_PAIRS = 0.05, 0.1
#: Of the lines that repeat an item, this share may spell its content otherwise.
MAX_SLIPS = 0.1
#: Only so many columns are tried as the one that names the items.
MAX_CANDIDATES = 30


def with_votes(table: LabelledTable, named: Sequence[str], request: Request) -> LabelledTable:
    """The table with a row an item, and its votes. A column `named` by the user may say who voted."""
    if not (table.has_labels and len(table.cells)) or table.votes is not None:
        return table
    if table.label_column.endswith(RESPONSES):
        return _from_responses(table)
    names = [
        name for name in table.cells.column_names if name not in (table.label_column, *table.not_features)
    ]
    plain = _Plain(table)
    columns = [find_column(names, name, table.source) for name in named]
    who = [name for name in columns if len(columns) == 1 and _holds_no_labels(table, name)]
    if tool := tool_of(table.cells.column_names):
        return _from_tool(plain, tool, names, request)
    if not (
        who := who or ([] if columns else named_like(ANNOTATOR_NAME, names) or named_like(USER_NAME, names))
    ):
        return table
    others = [name for name in names if name != who[0]]
    if found := _find_items(plain, others, who[0]):
        key, varying = found
        return _by_item(table, plain, _numbers(plain, [key]), key, who[0], [who[0], *varying], "The table")
    if columns:
        return _by_item(table, plain, np.arange(len(table.cells)), None, who[0], who, "The table")
    return table


def _holds_no_labels(table: LabelledTable, column: str) -> bool:
    """Whether a column names people. Numbered ones beside numbered classes are told by its name."""
    if read_lists(table.cells[column]) is not None:
        return False
    values, labels = (
        {*map(loose_spelling, as_text(each).unique().to_pylist())} - {""}
        for each in (table.cells[column], table.labels)
    )
    return bool(values and labels) and (
        values.isdisjoint(labels) or (bool(named_like(ANNOTATOR_NAME, [column])) and values != labels)
    )


class _Plain(dict[str, np.ndarray]):
    """A table's columns as they are compared, each made when it is first asked for."""

    def __init__(self, table: LabelledTable) -> None:
        self.table = table

    def __missing__(self, name: str) -> np.ndarray:
        cells = pc.utf8_trim_whitespace(pc.utf8_normalize(as_text(self.table.cells[name]), "NFKC"))
        # As numbers, which take little memory and compare fast. An empty cell is 0.
        codes = cells.dictionary_encode().indices.to_numpy() + 1
        return self.setdefault(name, np.where(pc.equal(cells, "").to_numpy(zero_copy_only=False), 0, codes))


def _numbers(plain: _Plain, columns: Sequence[str]) -> np.ndarray:
    """A number for each line, shared by lines that agree in `columns`. Empty ones stand alone."""
    lines = len(plain.table.cells)
    numbers, is_empty = np.zeros(lines, np.int64), np.ones(lines, bool)
    for name in columns:
        numbers, is_empty = (
            pd.factorize(numbers * (lines + 1) + plain[name])[0],
            is_empty & (plain[name] == 0),
        )
    return pd.factorize(np.where(is_empty, -1 - np.arange(lines), numbers))[0]


def _varying(plain: _Plain, items: np.ndarray, names: Sequence[str]) -> list[str]:
    """The columns that differ between an item's lines, more often than a retyped cell would explain."""
    slips = MAX_SLIPS * (len(items) - items.max() - 1)
    return [
        name
        for name in names
        if (((each := plain[name]) != each[_first_filled(each, items)][items]) & (each != 0)).sum() > slips
    ]


def _first_filled(cells: np.ndarray, items: np.ndarray) -> np.ndarray:
    """A line for each item. A sheet may hold an item's content on only one of them."""
    lines, first = len(cells), np.full(items.max() + 1, 2 * len(cells))
    np.minimum.at(first, items, np.arange(lines) + lines * (cells == 0))
    return first % lines


def _find_items(plain: _Plain, names: list[str], annotator: str) -> tuple[str, list[str]] | None:
    """The column that names the items, and those that differ between an item's lines."""
    lines, people = len(plain.table.cells), _numbers(plain, [annotator])
    details = set(named_like(VOTE_DETAILS, names))
    content = [name for name in names if name not in details]
    describing = [name for name in content if not _is_a_name(name)]
    is_text = cache(partial(_is_text, plain.table))
    # People who rate a film are users too, and differ in age or place.
    may_differ = not named_like(USER_NAME, [annotator])
    candidates = sorted(content, key=lambda name: not _is_a_name(name))[:MAX_CANDIDATES]
    numbered = {name: _numbers(plain, [name]) for name in candidates}
    for name in sorted(candidates, key=lambda name: (not _is_a_name(name), -numbered[name].max())):
        items = numbered[name]
        pairs = len(np.unique(items * lines + people))
        if items.max() + 1 > (1 - MIN_REPEATS) * lines or pairs < (1 - MAX_REPEATED_PAIRS) * lines:
            continue
        varying = _varying(plain, items, names)
        # The visits of one patient share an id too, but differ in what describes them.
        differing, same = set(describing).intersection(varying), set(describing).difference(varying)
        if not differing or (
            may_differ
            and len(differing) <= len(same)
            and any(map(is_text, same))
            and not any(map(is_text, differing))
        ):
            return name, varying
    return None


def _is_a_name(column: str) -> bool:
    return is_identifier_name(column) or name_key(column) in ITEM_NAMES


def _is_text(table: LabelledTable, name: str) -> bool:
    """Whether a column holds texts or file names: most filled cells are longer than a code or a number."""
    cells = [*filter(None, as_text(table.cells[name][:200]).to_pylist())]
    return (
        sum(len(cell) > 7 and any(map(str.isalpha, cell)) for cell in cells)
        > len(cells) / 2
        < 10 * len(set(cells))
    )


def _from_tool(plain: _Plain, tool: Tool, names: list[str], request: Request) -> LabelledTable:
    table = plain.table

    def first_of(wanted: Sequence[str], names: Sequence[str] = names) -> str | None:
        return next((name for each in wanted for name in names if squashed(name) == squashed(each)), None)

    key, status = (
        first_of(tool.item),
        first_of([tool.status] if tool.status else [], table.cells.column_names),
    )
    own = [name for name in named_like(tool.own, names) if name not in (key, table.split_column)]
    content = [name for name in names if name not in own and name != key]
    if tool.name == "Label Studio":
        table = replace(table, images=image_finders(table.cells, content, table.folder, request))
    said = (
        np.full(len(table.cells), "")
        if status is None
        else np.char.lower(np.char.strip(_cells(table, status).astype(str)))
    )
    items, void, refuted = (
        _numbers(plain, [key] if key else content),
        np.isin(said, tool.void),
        np.isin(said, tool.refuted),
    )
    # With one question for all items, accepting and rejecting are the classes.
    refuted &= status != table.label_column
    if items.max(initial=-1) + 1 == len(items) and not (void | refuted).any():
        note = f"This is a file of {tool.name}, whose own columns are not features."
        return replace(
            table,
            not_features=[*table.not_features, *own, *filter(None, [key])],
            key_column=key,
            notes=[*table.notes, note],
        )
    # Such as the answers to other questions.
    own += _varying(plain, items, content)
    return _by_item(
        table, plain, items, key, first_of(tool.annotator), own, f"This file of {tool.name}", void, refuted
    )


def _cells(table: LabelledTable, name: str) -> np.ndarray:
    return as_text(table.cells[name]).to_numpy(zero_copy_only=False)


def _by_item(
    table: LabelledTable,
    plain: _Plain,
    items: np.ndarray,
    key: str | None,
    annotator: str | None,
    left_out: Sequence[str],
    what: str,
    void: np.ndarray | None = None,
    refuted: np.ndarray | None = None,
) -> LabelledTable:
    """The table with a row an item. `void` lines are no votes, and `refuted` ones call their label wrong."""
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
    has_label = np.array([bool(label.strip()) for label in labels], bool)
    counts, refuted = ~void & ~refuted & has_label, refuted & has_label
    # A label that more people reject than accept is no vote.
    pairs = pd.factorize(items * len(items) + pd.factorize(labels)[0])[0]
    counts &= (np.bincount(pairs, counts) >= np.bincount(pairs, refuted))[pairs]
    votes = pd.DataFrame(
        {"row": items, "annotator": np.where(people == "", "unnamed", people), "label": labels}
    )[counts]
    given = _commonest(votes, len(first))
    # An item with no vote keeps a label that was found wrong, so that it is shown as one.
    doubted = refuted & (given[items] == "")
    given[items[doubted]] = labels[doubted]

    notes, left_out = [*table.notes], [*left_out, *table.not_features]
    if len(first) < len(items):
        who = f" by the annotator in {annotator!r}" if annotator else ""
        notes.append(f"{what} has a line for each vote{who}: {len(items):,} lines on {len(first):,} items.")
    if void.any():
        notes.append(f"Lines that were rejected or skipped are no votes ({void.sum():,}).")
    if doubted.any():
        notes.append(f"Labels that were rejected count as wrong ({len(set(items[doubted])):,}).")
    notes.append(f"Left out columns that tell of the votes: {listed(left_out)}.")
    kept = [name for name in table.cells.column_names if name not in left_out]
    lines = {name: _first_filled(plain[name], items) for name in kept}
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
        (row, "".join(users[place : place + 1]) or f"response {place + 1}", label)
        for row, (labels, users, statuses) in rows
        for place, label in enumerate(labels)
        # A response that a program added has no status.
        if label and statuses[place : place + 1] in ([], [""], ["submitted"])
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
