"""Read the rows that a person has checked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from plc_lightning.cleaning.readers.matching import (
    KEYS,
    ROW,
    class_finder,
    find_rows,
    number_labels,
    require_key,
    source_name,
)
from plc_lightning.data.tabular.cells import as_text, listed, matching, name_key, visible
from plc_lightning.data.tabular.classes import UNLABELLED
from plc_lightning.data.tabular.formulas import escape, unescape
from plc_lightning.data.tabular.keys import best_key
from plc_lightning.data.tabular.table_files import LabelledTable, read_table
from plc_lightning.data.tabular.tags import read_tags
from plc_lightning.errors import InputError, require

__all__ = ["FORMAT", "ROW", "Action", "Check", "Checks", "best_key", "read_checks", "read_trusted"]

FORMAT = f"A trusted file has a header, a key column and the label column, such as `id,label`. {KEYS}"
#: The second name is for an input whose key or label column is itself called `action`.
ACTION_COLUMNS = ("action", "plc_action")


class Action(Enum):
    DROP = "drop"
    #: Takes an earlier check back.
    CLEAR = "clear"


#: A row's right label, or all its right tags, as they were typed; or an action.
Check: TypeAlias = tuple[str, ...] | Action


@dataclass(frozen=True)
class Checks:
    """The checks of N rows, in class numbers."""

    #: The input's C classes, then those that only a check names.
    classes: list[str]
    #: (N,) UNLABELLED for an unchecked row. For tags (N, C): 1 or 0, and -1 throughout an unchecked row.
    checked: np.ndarray
    dropped: np.ndarray

    @classmethod
    def number(
        cls,
        checks: Mapping[int, Check],
        rows: int,
        classes: list[str],
        tell: Callable[[str], None],
        tags: bool,
    ) -> "Checks":
        labels = {row: check for row, check in sorted(checks.items()) if isinstance(check, tuple)}
        typed = (label for check in labels.values() for label in check)
        classes, numbers = number_labels(typed, classes, "Trusted labels", tell)
        checked = np.full((rows, len(classes)), -1, np.int8) if tags else np.full(rows, UNLABELLED)
        for row, check in labels.items():
            found = [numbers[label] for label in check]
            checked[row] = np.isin(range(len(classes)), found) if tags else found[0]
        dropped = np.zeros(rows, bool)
        dropped[[row for row, check in checks.items() if check is Action.DROP]] = True
        return cls(classes, checked, dropped)


def read_checks(
    source: Path | pd.DataFrame,
    table: LabelledTable,
    classes: list[str],
    tell: Callable[[str], None],
    tags: bool = False,
    tag_separator: str | None = None,
) -> dict[int, Check]:
    """By row of the input. With `tags`, a label cell holds all the row's tags."""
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
        place: _tags(label, tag_separator) if tags else (label,)
        for place, label in enumerate(labels)
        if visible(label)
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

    for place, row in zip(places, find_rows(file, key, places, table, name).tolist(), strict=True):
        if row in checks and meaning(checks[row]) != meaning(found[place]):
            raise InputError(
                f"{name} gives {as_text(file.cells[key])[place].as_py()!r} two labels, "
                f"{_describe(checks[row])!r} and {_describe(found[place])!r}. Keep one."
            )
        checks[row] = found[place]
    return checks


def read_trusted(
    source: Path | pd.DataFrame, table: LabelledTable, classes: list[str], tell: Callable[[str], None]
) -> tuple[list[str], np.ndarray]:
    """The classes, with any that are new at the end, and each row's checked class or UNLABELLED."""
    checks = Checks.number(read_checks(source, table, classes, tell), len(table.cells), classes, tell, False)
    return checks.classes, checks.checked


def _tags(cell: str, separator: str | None) -> tuple[str, ...]:
    tags = read_tags(pa.array([unescape(cell)]), separator)
    return (cell,) if tags is None else tuple(map(escape, tags[0]))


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
