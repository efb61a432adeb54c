"""The names and cells of a user's table, whatever it was read from."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.errors import InputError, require

MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
#: Of JSON, in which a key that one row has becomes a cell of every row.
MAX_RECORD_CELLS = 100_000_000

Column: TypeAlias = pa.Array | pa.ChunkedArray


def check_size(rows: int, columns: int, source: object) -> None:
    require(rows <= MAX_ROWS, f"{source} has more than {MAX_ROWS:,} rows, the limit. Split it into parts.")
    require(
        columns <= MAX_COLUMNS,
        f"{source} has {columns:,} columns; the limit is {MAX_COLUMNS:,}. Leave some out.",
    )


def listed(names: Iterable[object], most: int = 8) -> str:
    """The first few names, quoted, for a message."""
    names = list(names)
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(str(name)[:80]) for name in names[:most]) + more


def name_key(name: str) -> str:
    """The form in which column names are compared: `Image ID` is `image_id`."""
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def matching(names: Sequence[str], wanted: str) -> list[str]:
    return [name for name in names if name == wanted] or [
        name for name in names if name_key(name) == name_key(wanted)
    ]


def find_column(names: Sequence[str], wanted: str, source: object, fix: str = "Name one of those.") -> str:
    found = matching(names, wanted)
    if not found:
        raise InputError(f"{source} has no column {wanted!r}. Its columns are {listed(names, 20)}. {fix}")
    require(len(found) == 1, f"{source} has several columns like {wanted!r}: {listed(found)}. Rename one.")
    return found[0]


def distinct_names(names: Sequence[str], reserved: Iterable[str] = ()) -> list[str]:
    """The names, with `_2`, `_3`, … added to any that is reserved or repeats an earlier one."""
    taken, others, result = set(reserved), set(names), []
    for name in names:
        candidate, number = name, 1
        while candidate in taken or (number > 1 and candidate in others):
            number += 1
            candidate = f"{name}_{number}"
        taken.add(candidate)
        result.append(candidate)
    return result


def from_series(series: pd.Series) -> Column:
    """The column in its own type, or as text where it mixes types: `7` beside `"007"` or `True`."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy()
        return from_series(pd.Series(series.cat.categories)).take(pa.array(codes, mask=codes < 0))
    is_mixed = series.dtype == object and pd.api.types.infer_dtype(series).startswith("mixed")
    if is_mixed and all(isinstance(cell, list | tuple | set | np.ndarray) for cell in series.dropna()):
        lists = [cell if pd.api.types.is_list_like(cell) else None for cell in series]
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            column = pa.array(lists)
            if not pa.types.is_struct(column.type.value_type):
                return column
        return pa.array([None if cell is None else [*map(cell_text, cell)] for cell in lists])
    if not is_mixed:
        # Arrow has no plain type for complex numbers, whole numbers past 64 bits, intervals and the like.
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            column = pa.array(series, from_pandas=True)
            if not isinstance(column.type, pa.BaseExtensionType):
                return column
    return pa.array([cell_text(cell) for cell in series], pa.large_string())


def from_records(records: Sequence[dict[str, Any]], source: object) -> pa.Table:
    """A column for every key that any record has. A string among lists is a list of one."""
    names = list(dict.fromkeys(chain.from_iterable(records)))
    check_size(len(records), len(names), source)
    require(
        len(records) * len(names) <= MAX_RECORD_CELLS,
        f"{source} has {len(records):,} rows and {len(names):,} different keys; the limit is "
        f"{MAX_RECORD_CELLS:,} cells. Leave some keys out.",
    )
    columns = []
    for name in names:
        cells = [record.get(name) for record in records]
        if any(isinstance(cell, list) for cell in cells):
            cells = [[cell] if isinstance(cell, str) else cell for cell in cells]
        columns.append(from_series(pd.Series(cells, dtype=object)))
    return pa.table(columns, names=[*map(cell_text, names)])


def as_text(column: Column) -> pa.Array:
    """Every cell as a string. A missing cell is empty, and a whole number has no `.0`."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return as_text(column.cast(kind.value_type))
    if pa.types.is_floating(kind):
        numbers = column.to_numpy(zero_copy_only=False)
        whole = (numbers == np.trunc(numbers)) & (np.abs(numbers) < np.float64(2**63))
        digits = pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(pa.string())
        column = pc.if_else(whole, digits, pa.array(numbers, from_pandas=True).cast(pa.string()))
    elif pa.types.is_boolean(kind):
        column = pc.if_else(column, "True", "False")
    elif not (is_text(column) or pa.types.is_integer(kind) or pa.types.is_null(kind)):
        column = pa.array([cell_text(cell) for cell in column.to_pylist()], pa.large_string())
    text = column.cast(pa.large_string()).fill_null("")
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def is_text(column: Column) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def is_list(column: Column) -> bool:
    return isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def visible(text: str) -> str:
    """The text without the differences that a reader cannot see: outer spaces and Unicode composition."""
    return unicodedata.normalize("NFC", text.strip())


def cell_text(cell: Any) -> str:
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return ""
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return str(cell).encode(errors="backslashreplace").decode()
