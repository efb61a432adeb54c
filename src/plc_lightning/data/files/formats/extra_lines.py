"""Lines of a grid that describe its columns and are no items: further header rows, units, and a total."""

import re
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.files.cells import name_key
from plc_lightning.data.files.numerals import is_missing, read_numbers

MAX_HEADER_ROWS, MIN_ITEMS, SAMPLE_ROWS = 5, 3, 200
TOTAL_WORDS = {"total", "totals", "grand_total", "sum"}
#: A unit in brackets, a rule, a type, a role, a hashtag of HXL, or an id of Qualtrics.
_REMARK = re.compile(
    r"""\[[^"']*\]|\(.*\)|<\w+>|:?[-=–—]+:?|#[a-z]\S*( ?\+\w+)*|\{"importid".*|"""
    r"str(ing)?|text|(var)?char|object|int(eger|\d*)|float\d*|double|num(ber|eric)|bool(ean)?|date(time)?|"
    r"categor(y|ical)|nominal|factor|discrete|continuous|class|meta|ignore"
)


def further_header_rows(table: pa.Table, labels: Collection[str]) -> int:
    """How many of the first rows belong to the header. `labels` are the label column's possible keys.

    None of them has a cell like those below it, and the last shows that it describes the columns.
    """
    count = 0
    for row in range(min(MAX_HEADER_ROWS, len(table) - MIN_ITEMS)):
        describes = _describes(table, row, labels)
        if describes is None:
            break
        count = row + 1 if describes else count
    return count


def ends_in_total(table: pa.Table, labels: Collection[str]) -> bool:
    """Whether the last row has no label, but the word Total and then only numbers."""
    last = zip(table.column_names, table.columns, strict=True) if len(table) else ()
    filled = [(name, column[-1:]) for name, column in last if column[-1].as_py().strip()]
    return (
        len(filled) > 1
        and name_key(filled[0][1][0].as_py()).rstrip(":") in TOTAL_WORDS
        and not any(name_key(name) in labels for name, _ in filled)
        and all(_holds_numbers(cell) for _, cell in filled[1:])
    )


def _describes(table: pa.Table, row: int, labels: Collection[str]) -> bool | None:
    """Whether the row plainly describes the columns. None if it has a cell that only an item would have."""
    start = max(row + 1, min(MAX_HEADER_ROWS, len(table) - MIN_ITEMS))
    words, ones, remarks, has_label, lacks_code = 0, 0, [], False, False
    for name, column in zip(table.column_names, table.columns, strict=True):
        own, below = column[row : row + 1], column[start : start + SAMPLE_ROWS]
        if not (cell := own[0].as_py().strip()):
            continue
        is_label, is_gap = name_key(name) in labels, is_missing(own)[0]
        is_named = f"_{name_key(name)}_" in f"_{name_key(cell)}_" and len(name) > 1
        remarks.append(is_named or bool(_REMARK.fullmatch(cell.lower())))
        if is_gap and not is_label:
            continue
        if not is_label and _holds_numbers(below):
            if cell != "1" and _holds_numbers(own):
                return None
            ones, words = ones + (cell == "1"), words + (cell != "1")
            continue
        shapes = {_shape(each) for each in below.to_pylist()}
        if (
            _shape(cell) in shapes
            or pc.any(pc.equal(pc.utf8_trim_whitespace(column[row + 1 :]), cell)).as_py()
        ):
            return None
        has_label |= is_label
        lacks_code |= len(shapes) <= 3 and all("0" in each for each in shapes) and "0" not in _shape(cell)
    if ones:  # The unit of a ratio.
        return words > ones or None
    return bool(words) or (has_label and lacks_code) or (all(remarks) and len(remarks) > (row == 0))


def _shape(cell: str) -> str:
    """The pattern of a cell's letters and digits, which `r17` and `r4` share."""
    return re.sub(r"\d+", "0", cell.strip())


def _holds_numbers(column: pa.ChunkedArray) -> bool:
    return read_numbers(column, "", lambda _: None) is not None
