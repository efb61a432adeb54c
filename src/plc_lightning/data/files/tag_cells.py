"""Multi-label cells: a list, a list written as text, or tags with a separator that the user states."""

import ast
import json
import re
from collections import Counter
from collections.abc import Callable, Sequence

from plc_lightning.data.files.cells import Column, as_text, cell_text, is_list, is_text, visible
from plc_lightning.data.files.classes import main_spellings

#: As JSON, Python and NumPy print a list's items.
_ITEM = r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|-?\d++|None|null)"""
_LIST = re.compile(rf"\s*\[\s*(?:{_ITEM}[\s,]*)*\]\s*")


def read_lists(column: Column) -> list[list[str]] | None:
    """Each cell's items as they stand, or None if the cells are not lists."""
    if is_list(column):
        return [[*map(cell_text, cell or [])] for cell in column.to_pylist()]
    if not is_text(column):
        return None
    text = as_text(column)
    cells = [cell for cell in text.unique().to_pylist() if cell.strip()]
    if not (cells and all(map(_LIST.fullmatch, cells))):
        return None
    items = {cell: [*map(_item, re.findall(_ITEM, cell))] for cell in cells}
    return [items.get(cell, []) for cell in text.to_pylist()]


def read_tags(column: Column, separator: str | None) -> list[list[str]] | None:
    """Each row's tags, or None if the column holds one label a row."""
    lists = read_lists(column)
    if lists is None and separator is not None:
        lists = [cell.split(separator.strip() or separator) for cell in as_text(column).to_pylist()]
    return None if lists is None else _respelt([*map(_distinct, lists)])


def tags_as_text(tags: Sequence[str], separator: str | None) -> str:
    """The tags as one cell: `a|b`, or without a separator `["a", "b"]`."""
    return separator.join(tags) if separator else json.dumps(list(tags), ensure_ascii=False)


def tag_writer(cells: Sequence[str], separator: str | None) -> Callable[[Sequence[str]], str]:
    """A call that writes tags as `cells` have them."""
    filled = [cell for cell in dict.fromkeys(cells) if cell.strip()]
    if separator and not all(map(_LIST.fullmatch, filled)):
        mark = separator.strip() or separator
        spaced = sum(f"{mark} " in cell for cell in filled) > sum(mark in cell for cell in filled) / 2
        return f"{mark} ".join if spaced else separator.join
    marks = {cell.strip()[1:].lstrip()[0] for cell in filled} - {*"]Nn"}
    if marks and marks.isdisjoint("'\""):
        return lambda tags: f"[{', '.join(tag if tag.isdecimal() else json.dumps(tag) for tag in tags)}]"
    return (lambda tags: repr(list(tags))) if "'" in marks else lambda tags: tags_as_text(tags, None)


def likely_separator(labels: Sequence[str]) -> str | None:
    """A mark with which several of the distinct `labels` join other labels, as `a|b` joins `a` and `b`."""
    known = {label.strip() for label in labels}
    for mark in "|;,#":
        joined = [label for label in known if mark in label]
        if sum(all(part.strip() in known for part in label.split(mark)) for label in joined) >= 2:
            return mark
    return None


def _item(text: str) -> str:
    try:
        return cell_text(json.loads(text) if text[0] in '"n' else ast.literal_eval(text))
    except (ValueError, SyntaxError):
        return text.strip("\"'")


def _distinct(tags: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(visible, tags))))


def _respelt(rows: list[list[str]]) -> list[list[str]]:
    """The rows with each tag in its commonest spelling: `Red` and `red` are one."""
    main = main_spellings(Counter(tag for row in rows for tag in row))
    return [list(dict.fromkeys(main[tag] for tag in row)) for row in rows]
