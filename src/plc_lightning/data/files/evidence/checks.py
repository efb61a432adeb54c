"""Read the rows that a person has checked."""

from collections.abc import Callable, Mapping
from enum import Enum
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from plc_lightning.data.files.cells import as_text, listed, matching, name_key, visible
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
from plc_lightning.data.files.evidence.row_numbers import numbered_rows
from plc_lightning.data.files.formats.tables import read_table
from plc_lightning.data.files.formulas import escape, unescape
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.tag_cells import read_lists, read_tags
from plc_lightning.errors import InputError, require

FORMAT = f"A trusted file has a header, a key column and the label column, such as `id,label`. {KEYS}"
#: The second name is for an input whose key or label column is itself called `action`.
ACTION_COLUMNS = ("action", "plc_action")
#: Says yes or no. In a file that lacks it, every check counts as blind.
BLIND_COLUMN = "checked_blind"


class Action(Enum):
    DROP = "drop"
    #: Takes an earlier check back.
    CLEAR = "clear"


class Sighted(tuple[str, ...]):
    """Labels that were chosen with the given and suggested ones in sight. An audit cannot count them."""


#: A row's right label, or all its right tags, as they were typed; or an action.
Check: TypeAlias = tuple[str, ...] | Action


def read_checks(
    source: Path | pd.DataFrame,
    table: LabelledTable,
    classes: list[str],
    tell: Callable[[str], None],
) -> dict[int, Check]:
    """The checks in a trusted file, by row of the input."""
    name = source_name(source, "trusted")
    file = read_table(source, [table.label_column, escape(table.label_column), "label"], fix=FORMAT)
    require(
        file.label_column == "corrected_label" or "corrected_label" not in file.cells.column_names,
        f"{name} has both {file.label_column!r} and 'corrected_label'. Keep only a key column and the "
        f"checked labels, under {file.label_column!r}.",
    )
    others = [column for column in file.cells.column_names if column != file.label_column]
    key = require_key(others, table, name, FORMAT)
    labels = file.labels.to_pylist()
    found: dict[int, Check] = {
        place: _labels_in(label, table, classes) for place, label in enumerate(labels) if visible(label)
    }
    for column in matching(others, BLIND_COLUMN):
        blind = [
            cell.strip().lower() in ("yes", "true", "1") for cell in as_text(file.cells[column]).to_pylist()
        ]
        found |= {
            place: Sighted(each)
            for place, each in found.items()
            if isinstance(each, tuple) and not blind[place]
        }
    found |= _actions(file, [column for column in others if column != key], table, set(found), tell)
    if not found:
        tell(f"{name} holds no labels, so no row is trusted.")
    elif len(found) < len(labels):
        tell(f"Trusted rows that have no label were skipped ({len(labels) - len(found):,}).")
    checks: dict[int, Check] = {}
    places, find = sorted(found), class_finder(classes)

    def meaning(check: Check) -> object:
        if isinstance(check, Action):
            return check
        return {visible(label) if find(label) is None else find(label) for label in check}

    locate = find_rows if own_key(key, table) else numbered_rows
    for place, row in zip(places, locate(file, key, places, table, name).tolist(), strict=True):
        if row in checks and meaning(checks[row]) != meaning(found[place]):
            raise InputError(
                f"{name} gives {as_text(file.cells[key])[place].as_py()!r} two labels, "
                f"{_describe(checks[row])!r} and {_describe(found[place])!r}. Keep one."
            )
        checks[row] = found[place]
    return checks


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
