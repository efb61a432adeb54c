"""Read a column as numbers, however its author writes them. Arrow parses; this chooses the notation."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions

from plc_lightning.data.files.cells import Column, as_text, is_text, listed

#: What Arrow takes for a missing value, and a spreadsheet's errors, in English and most other languages.
MISSING = pa.array([*(word.lower() for word in ConvertOptions().null_values), "?", ".", "none", "<na>"])
NOT_A_NUMBER = r"^(-+|-?inf(inity)?|#+|#.+[!?]|#n.?[vdb]\.?)$"
#: A column is numeric if this share of its filled cells is.
NUMERIC_SHARE = 0.9
POINT = "point"
#: The decimal mark and the mark between thousands.
NUMBER_FORMS = {POINT: (".", ","), "comma": (",", ".")}
DATE_FORMS = {"ymd": "%Y %m %d", "dmy": "%d %m %Y", "mdy": "%m %d %Y", "dby": "%d %b %Y", "bdy": "%b %d %Y"}
#: Dates are read to the day, unless all fall on one.
MOMENT = "moment"
DAY_SECONDS = 86_400
#: Each notation's key, which runs store, and how a message describes the reading of one cell.
READINGS = {
    POINT: "as {:g}, with a decimal point",
    "comma": "as {:g}, with a decimal comma",
    "ymd": "year first",
    "dmy": "day first",
    "mdy": "month first",
    "dby": "as day and month name",
    "bdy": "as month name and day",
    MOMENT: "as a date and time",
}


class Numbers(NamedTuple):
    #: float64, NaN where a cell is missing.
    values: np.ndarray
    notation: str
    #: Of new rows: the cells that are filled, but cannot be read.
    odd: np.ndarray | None = None


def read_numbers(column: Column, name: str, tell: Callable[[str], None]) -> Numbers | None:
    """The column's numbers or dates, in the notation that fits most cells. None if it holds neither."""
    if (numbers := _cast(column)) is not None:
        form = POINT if not _is_dated(column) else MOMENT if (numbers % DAY_SECONDS > 0).any() else "ymd"
        return Numbers(numbers, form) if np.isfinite(numbers).any() else None
    text = as_text(column)
    if len(text) > 2000 and _is_words(text[:: len(text) // 1000]):
        return None
    filled, readings = ~is_missing(text), _readings(text, [*NUMBER_FORMS, *DATE_FORMS])
    counts = {form: np.isfinite(reading).sum() for form, reading in readings.items()}
    best, *rivals = (form for form in readings if counts[form] == max(counts.values()))
    if not counts[best] or counts[best] < NUMERIC_SHARE * filled.sum():
        return None
    numbers = readings[best]
    for rival in rivals:
        if (unclear := np.abs(numbers - readings[rival]) > 0).any():
            row = int(unclear.argmax())
            reading = READINGS[best].format(numbers[row])
            tell(f"Column {name!r} is ambiguous: {text[row].as_py()!r} was read {reading}.")
    if (odd := filled & np.isnan(numbers)).any():
        examples = listed(text.filter(odd).unique().to_pylist(), 3)
        tell(f"Column {name!r} holds numbers, so its other cells count as missing: {examples}.")
    if best in DATE_FORMS and np.nanmin(numbers) == np.nanmax(numbers):
        return numbers_as(text, MOMENT)
    return Numbers(numbers, best)


def numbers_as(column: Column, form: str) -> Numbers:
    """The numbers in new rows of a column, in the notation that `read_numbers` found."""
    is_written = is_text(column) and form != POINT
    if not is_written and (numbers := _cast(column)) is not None:
        return Numbers(numbers, form)
    text = as_text(column)
    if form == MOMENT:
        day_first, month_first = (
            np.isfinite(each).sum() for each in _readings(text, ["dmy", "mdy"]).values()
        )
        moments = pd.to_datetime(
            text.to_pandas(),
            format="mixed",
            dayfirst=bool(day_first > month_first),
            utc=True,
            errors="coerce",
        )
        return Numbers((moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(), form)
    return Numbers(_readings(text, [form])[form], form)


def fullest_reading(column: Column, forms: Iterable[str], rows: np.ndarray) -> np.ndarray:
    """The column in whichever of `forms` reads most of the flagged `rows`. NaN where equals disagree."""
    readings = np.stack([numbers_as(column, form).values for form in forms])
    counts = np.isfinite(readings[:, rows]).sum(1)
    best = readings[counts == counts.max()]
    least, greatest = np.fmin.reduce(best), np.fmax.reduce(best)
    return np.where(least == greatest, least, np.nan)


def is_missing(text: Column) -> np.ndarray:
    cells = _plain(text)
    missing = pc.or_(pc.is_in(cells, MISSING), pc.match_substring_regex(cells, NOT_A_NUMBER))
    return missing.to_numpy(zero_copy_only=False)


def _cast(column: Column) -> np.ndarray | None:
    kind = column.type
    if _is_dated(column):
        column = column.cast(pa.timestamp("s", getattr(kind, "tz", None)), safe=False).cast(pa.int64())
    elif pa.types.is_boolean(kind) or not (is_text(column) or pa.types.is_primitive(kind)):
        column = as_text(column)
    with suppress(pa.ArrowException):
        # A cast that fails still visits every cell, so try it on a few first.
        column[:100].cast(pa.float64(), safe=False)
        return _finite(column.cast(pa.float64(), safe=False))
    return None


def _is_dated(column: Column) -> bool:
    return pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)


def _is_words(sample: pa.Array) -> bool:
    return not is_missing(sample).all() and read_numbers(sample, "", lambda _: None) is None


def _plain(text: Column) -> Column:
    return pc.utf8_trim_whitespace(pc.utf8_lower(pc.utf8_normalize(text, "NFKC")))


def _readings(text: pa.Array, forms: list[str]) -> dict[str, np.ndarray]:
    figures = days = _plain(text)
    for pattern, replacement in [("−", "-"), (r"\s*[$€£¥%]\s*", ""), (r"^\((.*)\)$|^(.*)-$", r"-\1\2")]:
        figures = pc.replace_substring_regex(figures, pattern, replacement)
    for pattern, replacement in [(r"[t ]\d\d?:\d\d.*", ""), (r"[-/., ]+", " ")]:
        days = pc.replace_substring_regex(days, pattern, replacement)
    days = pc.if_else(pc.match_substring_regex(days, r"^\d{4} | \d{4}$"), days, None)
    return {
        form: _with_marks(figures, *NUMBER_FORMS[form])
        if form in NUMBER_FORMS
        else _finite(pc.strptime(days, DATE_FORMS[form], "s", error_is_null=True).cast(pa.int64()))
        for form in forms
    }


def _with_marks(cells: pa.Array, decimal: str, thousands: str) -> np.ndarray:
    # The groups of three are checked here because pandas' `thousands` reads 1,5 as 15.
    gap = f"[{thousands} ']"
    whole = rf"(\d+|[1-9]\d{{0,2}}({gap}\d{{3}})+)"
    fits = pc.match_substring_regex(cells, rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?$")
    plain = pc.replace_substring_regex(pc.if_else(fits, cells, None), gap, "")
    return _finite(pc.replace_substring(plain, decimal, "."))


def _finite(column: Column) -> np.ndarray:
    numbers = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(numbers), numbers, np.nan)
