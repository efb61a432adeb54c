"""Read the rows that a person has checked."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from plc_lightning.data.files.cells import as_text, listed, matching, name_key, visible
from plc_lightning.data.files.evidence.decisions import LONG_AGO, Action, Blind, Check, Decision, read_time
from plc_lightning.data.files.evidence.matching import (
    KEYS,
    class_finder,
    find_rows,
    number_labels,
    own_key,
    require_key,
    require_shared,
    source_name,
)
from plc_lightning.data.files.evidence.row_numbers import ROW_CODE, numbered_rows
from plc_lightning.data.files.formats.tables import read_table
from plc_lightning.data.files.formulas import escape, unescape
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.tag_cells import read_lists, read_tags
from plc_lightning.errors import InputError, require

FORMAT = f"A trusted file has a header, a key column and the label column, such as `id,label`. {KEYS}"
#: The second name is for an input whose key or label column is itself called `action`.
ACTION_COLUMNS = ("action", "plc_action")
#: What the review page adds: how a decision was made, by whom, when, and against which others.
BLIND_COLUMN, REVIEWER_COLUMN, TIME_COLUMN, REPLACES_COLUMN = (
    "checked_blind",
    "reviewer",
    "saved_at",
    "replaces",
)
_BEFORE_A_DATE = re.compile(r"\s+(?=\d{4}-)")
_BLIND: dict[str, Blind] = {"yes": "yes", "true": "yes", "1": "yes", "shown": "shown"}


class TrustedFile(NamedTuple):
    name: str
    decisions: list[Decision]
    #: By row, what the page made of its content.
    codes: dict[int, str]


def trusted_header(key: str, label: str) -> list[str]:
    """The columns of the files that we write. Ours give way to the user's, if they have the same name."""
    ours = ("action", ROW_CODE, BLIND_COLUMN, REVIEWER_COLUMN, TIME_COLUMN, REPLACES_COLUMN)
    return [key, label, *("plc_" * (each in (name_key(key), name_key(label))) + each for each in ours)]


def read_trusted(
    sources: Any, table: LabelledTable, classes: list[str], tell: Callable[[str], None]
) -> list[TrustedFile]:
    """One trusted file or several, with labels spelt as the classes are. Of several, each is a reviewer's."""
    sources = sources if isinstance(sources, list) else [sources]
    stems = [each.stem if isinstance(each, Path) else f"table {at}" for at, each in enumerate(sources, 1)]
    names = stems if len(set(stems)) == len(stems) else [f"{each} {at}" for at, each in enumerate(stems, 1)]
    files = [
        read_decisions(source, table, classes, tell, name * (len(sources) > 1))
        for source, name in zip(sources, names, strict=True)
    ]
    typed = [
        *dict.fromkeys(
            each.check
            for each in sorted((each for file in files for each in file.decisions), key=lambda each: each.row)
        )
    ]
    classes, numbered = number_checks(dict(enumerate(typed)), classes, tell)
    spelt = {
        typed[at]: tuple(sorted({escape(classes[each]) for each in own})) for at, own in numbered.items()
    }
    return [
        file._replace(
            decisions=[each._replace(check=spelt.get(each.check, each.check)) for each in file.decisions]
        )
        for file in files
    ]


def read_decisions(
    source: Path | pd.DataFrame,
    table: LabelledTable,
    classes: list[str],
    tell: Callable[[str], None],
    reviewer: str = "",
) -> TrustedFile:
    """The lines of a trusted file, in its order. Those that name no reviewer are this `reviewer`'s."""
    name = source_name(source, "trusted")
    file = read_table(source, [table.label_column, escape(table.label_column), "label"], fix=FORMAT)
    require(
        file.label_column == "corrected_label" or "corrected_label" not in file.cells.column_names,
        f"{name} has both {file.label_column!r} and 'corrected_label'. Keep only a key column and the "
        f"checked labels, under {file.label_column!r}.",
    )
    others = [column for column in file.cells.column_names if column != file.label_column]
    key = require_key(others, table, name, FORMAT)
    others.remove(key)
    labels = file.labels.to_pylist()
    found: dict[int, Check] = {
        place: _labels_in(label, table, classes) for place, label in enumerate(labels) if visible(label)
    }
    found |= _actions(file, others, table, set(found), tell)
    if not found:
        tell(f"{name} holds no labels, so no row is trusted.")
    elif len(found) < len(labels):
        tell(f"Trusted rows that have no label were skipped ({len(labels) - len(found):,}).")

    def cells(wanted: str) -> list[str]:
        # A saved copy of the input may have a column of that name, about something else.
        is_copy = matching(table.cells.column_names, wanted) and not matching(others, BLIND_COLUMN)
        columns = [] if is_copy else matching(others, f"plc_{wanted}") or matching(others, wanted)
        return (
            [unescape(each.strip()) for each in as_text(file.cells[columns[0]]).to_pylist()]
            if columns
            else [""] * len(labels)
        )

    def time_in(cell: str, place: int) -> str:
        try:
            return cell and read_time(cell)
        except ValueError:
            raise InputError(
                f"{name}, {file.place(place)}, has {cell!r} where the review page wrote a time such as "
                f"{LONG_AGO}. Download it again, or empty the columns {TIME_COLUMN} and {REPLACES_COLUMN}."
            ) from None

    blind, people, times, replaces, codes = map(
        cells, (BLIND_COLUMN, REVIEWER_COLUMN, TIME_COLUMN, REPLACES_COLUMN, ROW_CODE)
    )
    unsaid: Blind = "no" if matching(others, BLIND_COLUMN) else ""
    places, find = sorted(found), class_finder(classes)

    def meaning(check: Check) -> object:
        if isinstance(check, Action):
            return check
        return {visible(label) if find(label) is None else find(label) for label in check}

    locate = find_rows if own_key(key, table) else numbered_rows
    rows = locate(file, key, places, table, name).tolist()
    decisions: dict[tuple[int, str], Decision] = {}
    for place, row in zip(places, rows, strict=True):
        time, overruled = (
            time_in(times[place], place),
            tuple(time_in(each, place) for each in _BEFORE_A_DATE.split(replaces[place]) if each),
        )
        who = people[place] if time else people[place] or reviewer
        new = Decision(row, found[place], _BLIND.get(blind[place].lower(), unsaid), who, time, overruled)
        if meaning((old := decisions.setdefault((row, who), new)).check) != meaning(new.check):
            raise InputError(
                f"{name} gives {as_text(file.cells[key])[place].as_py()!r} two labels, "
                f"{_describe(old.check)!r} and {_describe(new.check)!r}. Keep one."
            )
    by_row = {row: codes[place].lower() for place, row in zip(places, rows, strict=True) if codes[place]}
    return TrustedFile(name, [*decisions.values()], by_row if own_key(key, table) else {})


def number_checks(
    checks: Mapping[int, Check], classes: list[str], tell: Callable[[str], None]
) -> tuple[list[str], dict[int, list[int]]]:
    """The classes, with any that only checks name at the end, and by row its checked labels' numbers."""
    labels = {row: check for row, check in sorted(checks.items()) if isinstance(check, tuple)}
    typed = [*dict.fromkeys(label for check in labels.values() for label in check)]
    # Checks may well bring new classes, but not as numbers beside names.
    if classes and all(map(str.isdecimal, typed)) != all(map(str.isdecimal, classes)):
        require_shared(typed, classes, "checked labels")
    classes, numbers = number_labels(typed, classes, "Trusted labels", tell)
    return classes, {row: [numbers[label] for label in check] for row, check in labels.items()}


def _labels_in(cell: str, table: LabelledTable, classes: list[str]) -> tuple[str, ...]:
    if table.tags is not None:
        tags = read_tags(pa.array([unescape(cell)]), table.tag_separator)
        return (cell,) if tags is None else tuple(map(escape, tags[0]))
    # The input may have its labels as lists of one.
    lists = read_lists(pa.array([cell])) if cell.startswith("[") and cell not in classes else None
    return (lists[0][0],) if lists and len(lists[0]) == 1 else (cell,)


def _actions(
    file: LabelledTable,
    columns: list[str],
    table: LabelledTable,
    labelled: set[int],
    tell: Callable[[str], None],
) -> dict[int, Action]:
    words, actions = {action.value: action for action in Action}, {}
    for column in (column for column in columns if name_key(column) in ACTION_COLUMNS):
        # A copy of the input's own column of that name says nothing about a row that has a label.
        is_copy = bool(matching(table.cells.column_names, column))
        cells = [cell.strip().casefold() for cell in as_text(file.cells[column]).to_pylist()]
        for place, cell in enumerate(cells):
            if cell in words and not (is_copy and place in labelled):
                actions[place] = words[cell]
        if not is_copy and (unknown := sorted(set(cells) - {"", *words})):
            tell(f"Unknown actions were ignored: {listed(unknown)}. Write 'drop' or 'clear', or nothing.")
    return actions


def _describe(check: Check) -> str:
    return check.value if isinstance(check, Action) else ", ".join(check)
