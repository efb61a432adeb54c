"""Read a column as numbers, however its author writes them."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.tabular.cells import Column, as_text, is_text, listed

MISSING = r"^(|-+|\?|\.|na|n/a|nan|null|none|<na>|-?inf|-?infinity|#.+)$"
#: A column is numeric if this share of its filled cells is.
NUMERIC_SHARE = 0.9
DATE_FORMS = {
    "year first": "%Y %m %d",
    "day first": "%d %m %Y",
    "month first": "%m %d %Y",
    "as day and month name": "%d %b %Y",
    "as month name and day": "%b %d %Y",
}


def as_numbers(column: Column, name: str, tell: Callable[[str], None]) -> np.ndarray | None:
    """float64, NaN where a cell is missing; None if the column does not hold numbers. Dates count."""
    kind = column.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        column = column.cast(pa.timestamp("s", getattr(kind, "tz", None)), safe=False).cast(pa.int64())
    elif pa.types.is_boolean(kind) or not (is_text(column) or pa.types.is_primitive(kind)):
        return as_numbers(as_text(column), name, tell)
    try:
        # A cast that fails still visits every cell, so try it on a few first.
        column[:100].cast(pa.float64(), safe=False)
        numbers = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except pa.ArrowException:
        return _parse(as_text(column), name, tell)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _parse(text: pa.Array, name: str, tell: Callable[[str], None]) -> np.ndarray | None:
    if len(text) > 2000 and _parse(text[:: len(text) // 1000], name, lambda _: None) is None:
        return None
    cells = pc.utf8_trim_whitespace(pc.utf8_lower(pc.utf8_normalize(text, "NFKC")))
    filled = ~pc.match_substring_regex(cells, MISSING).to_numpy(zero_copy_only=False)
    figures = cells
    for pattern, replacement in [("−", "-"), (r"\s*[$€£¥%]\s*", ""), (r"^\((.*)\)$|^(.*)-$", r"-\1\2")]:
        figures = pc.replace_substring_regex(figures, pattern, replacement)
    # Each key is how a message describes the reading of one cell.
    readings = {
        "as {:g}, with a decimal point": _with_mark(figures, ".", ","),
        "as {:g}, with a decimal comma": _with_mark(figures, ",", "."),
        **_dates(cells),
    }
    counts = {how: np.isfinite(reading).sum() for how, reading in readings.items()}
    best, *rivals = (how for how in readings if counts[how] == max(counts.values()))
    if counts[best] < NUMERIC_SHARE * filled.sum():
        return None
    numbers = readings[best]
    for rival in rivals:
        if (unclear := np.abs(numbers - readings[rival]) > 0).any():
            row = int(unclear.argmax())
            how = best.format(numbers[row])
            tell(f"Column {name!r} is ambiguous: {text[row].as_py()!r} was read {how}.")
    if (odd := filled & np.isnan(numbers)).any():
        examples = listed(text.filter(odd).unique().to_pylist(), 3)
        tell(f"Column {name!r} holds numbers, so its other cells count as missing: {examples}.")
    return numbers


def _with_mark(cells: pa.Array, decimal: str, thousands: str) -> np.ndarray:
    gap = f"[{thousands} ']"
    whole = rf"(\d+|[1-9]\d{{0,2}}({gap}\d{{3}})+)"
    fits = pc.match_substring_regex(cells, rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?$")
    plain = pc.replace_substring(pc.replace_substring_regex(cells.filter(fits), gap, ""), decimal, ".")
    numbers = np.full(len(cells), np.nan)
    numbers[fits.to_numpy(zero_copy_only=False)] = plain.cast(pa.float64()).to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _dates(cells: pa.Array) -> dict[str, np.ndarray]:
    """In seconds, to the day."""
    days = pc.replace_substring_regex(cells, r"[t ]\d\d?:\d\d.*", "")
    days = pc.replace_substring_regex(days, r"[-/., ]+", " ")
    days = pc.if_else(pc.match_substring_regex(days, r"^\d{4} | \d{4}$"), days, None)
    return {
        how: pc.strptime(days, form, "s", error_is_null=True)
        .cast(pa.int64())
        .cast(pa.float64(), safe=False)
        .to_numpy(zero_copy_only=False)
        for how, form in DATE_FORMS.items()
    }
