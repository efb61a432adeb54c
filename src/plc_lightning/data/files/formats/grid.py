"""From rows of text, as a CSV file or a worksheet has them, to a table: find the header, skip the rest."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.files.cells import check_size, listed, name_key
from plc_lightning.data.files.formats.labelling_tools import tool_of
from plc_lightning.data.files.formats.rows import FileRows, Request
from plc_lightning.data.files.numerals import is_missing, read_numbers
from plc_lightning.errors import InputError, require

HEADER_WITHIN_LINES = 50
TOTAL_WORDS = {"total", "totals", "grand_total", "sum"}


@dataclass(frozen=True)
class Header:
    cells: list[str]
    separator: str
    #: The line on which the header ends, from 1.
    line: int

    @property
    def named(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def spaced(self) -> bool:
        """Whether the file is typed as `a, b, c`."""
        return bool(self.separator) and len(self.cells) > 1 and all(c[:1] == " " for c in self.cells[1:])

    @property
    def names(self) -> list[str]:
        return [cell.lstrip(" ").strip('"') if self.spaced else cell for cell in self.cells]

    def holds(self, names: Sequence[str]) -> bool:
        return not {name_key(cell.strip(' "')) for cell in self.cells}.isdisjoint(map(name_key, names))


def find_header(rows: list[Header], source: object, request: Request) -> Header:
    """The row that names the label column. `rows` are the first lines, split in each way that they may be."""
    rows = sorted((row for row in rows if row.named), key=lambda row: (row.line, -len(row.cells)))
    require(rows, f"{source} is empty. It needs a header and a row for each item.")
    if found := [row for row in rows if row.holds(request.header_names)]:
        # A title may hold the word too, but it stands alone on its line.
        return next((row for row in found if row.named > 1), found[0])
    if request.labels_optional:
        return _first_full_row(rows)
    first = next((row for row in rows if row.named > 1), rows[0])
    raise InputError(
        f"{source} has no column {request.label_names[0]!r}. "
        f"Line {first.line} has {listed(first.cells, 20)}. {request.fix}"
    )


def _first_full_row(rows: list[Header]) -> Header:
    """Of the widest split that most lines share."""
    shapes = Counter((row.separator, len(row.cells)) for row in rows)
    usual = [shape for shape, count in shapes.items() if count > max(shapes.values()) / 2]
    separator, width = max(usual, key=lambda shape: shape[1])
    full = [row for row in rows if row.separator == separator and len(row.cells) == width]
    return next((row for row in full if row.named > width / 2), full[0])


def read_grid(
    header: Header, rows: Iterable[tuple[int, list[str]]], source: object, request: Request, batch_cells: int
) -> FileRows:
    """`rows` are the lines under the header, each with its number.

    Cells become Arrow strings `batch_cells` at a time: as Python objects they take several times the memory.
    """
    width, items = len(header.cells), _items(header, rows, source, request)
    schema = pa.schema([(name, pa.large_string()) for name in header.names])
    lines: list[int] = []
    batches = []
    while True:
        # One flat list: a list for each row would keep the garbage collector busy.
        batch: list[str] = []
        for line, cells in islice(items, max(1, batch_cells // width)):
            lines.append(line)
            batch += cells
        if not batch:
            break
        check_size(len(lines), width, source)
        batches.append(pa.record_batch([batch[place::width] for place in range(width)], schema))
    table = pa.Table.from_batches(batches, schema)
    # Spreadsheets pad a table with columns that have neither a name nor a value.
    table = table.select(
        [
            place
            for place, name in enumerate(header.names)
            if name.strip() or pc.any(pc.not_equal(pc.utf8_trim_whitespace(table[place]), "")).as_py()
        ]
    )
    notes = []
    if units := _units(table, request):
        notes.append(f"Line {lines[0]} was skipped: it holds units ({listed(units, 3)}), not data.")
        table, lines = table.slice(1), lines[1:]
    if _ends_in_total(table, request):
        notes.append(f"Line {lines[-1]} was skipped: it is a total, not data.")
        table, lines = table.slice(0, len(table) - 1), lines[:-1]
    return FileRows(table, np.array(lines, dtype=np.int64), notes=notes)


def _items(
    header: Header, rows: Iterable[tuple[int, list[str]]], source: object, request: Request
) -> Iterator[tuple[int, list[str]]]:
    width = len(header.cells)
    needed = max(place for place, cell in enumerate(header.cells, 1) if cell.strip())
    blank_lines: list[int] = []
    # Mechanical Turk ends its header with columns for the user to fill in, and its rows before them.
    if tool_of(header.names):
        while name_key(header.names[needed - 1]) in ("approve", "reject"):
            needed -= 1
    first: tuple[int, list[str]] | None = None

    def misfit(line: int, cells: list[str]) -> InputError:
        return InputError(
            f"{source}, line {line}, does not have the header's {width} cells, but {len(cells)}: "
            f"{listed(cells)}. Quote any cell that holds {header.separator!r}, complete the row, or remove "
            "it."
        )

    for line, cells in rows:
        if width == 1:
            # In a list of labels, a blank line is an unlabelled row, unless only blank lines follow.
            if not cells:
                blank_lines.append(line)
                continue
            yield from ((blank, [""]) for blank in blank_lines)
            blank_lines.clear()
        elif not any(map(str.strip, cells)) or cells == header.cells:
            continue
        first = first or (line, cells)
        if len(first[1]) < needed:
            # Every row may lack the same last cells, if the label is not among them.
            lacking = replace(header, cells=header.cells[len(cells) :])
            if len(cells) != len(first[1]) or len(cells) < 2 or lacking.holds(request.label_names):
                raise misfit(*first)
        elif len(cells) < needed or any(map(str.strip, cells[width:])):
            raise misfit(line, cells)
        yield line, cells if len(cells) == width else (cells + [""] * width)[:width]


def _units(table: pa.Table, request: Request) -> list[str]:
    """The first row's words above columns of numbers, if it has no number there and no class of the table."""
    if len(table) < 4:
        return []
    units = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        first = column[0].as_py().strip()
        if name_key(name) in map(name_key, request.label_names):
            if first and pc.any(pc.equal(pc.utf8_trim_whitespace(column[1:]), first)).as_py():
                return []
        elif not is_missing(column[:1])[0] and _holds_numbers(column[1:200]):
            if _holds_numbers(column[:1]):
                return []
            units.append(first)
    return units


def _ends_in_total(table: pa.Table, request: Request) -> bool:
    """Whether the last row has no label, but the word Total and then only numbers."""
    last = zip(table.column_names, table.columns, strict=True) if len(table) else ()
    filled = [(name, column[-1:]) for name, column in last if column[-1].as_py().strip()]
    return (
        len(filled) > 1
        and name_key(filled[0][1][0].as_py()).rstrip(":") in TOTAL_WORDS
        and not any(name_key(name) in map(name_key, request.label_names) for name, _ in filled)
        and all(_holds_numbers(cell) for _, cell in filled[1:])
    )


def _holds_numbers(column: pa.ChunkedArray) -> bool:
    return read_numbers(column, "", lambda _: None) is not None
