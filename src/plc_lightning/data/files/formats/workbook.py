"""Excel workbooks, through openpyxl. Cells are read as text, as if the sheet had been saved as CSV."""

import logging
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.worksheet.cell_range import CellRange

from plc_lightning.data.files.cells import cell_text, find_column, listed, matching
from plc_lightning.data.files.formats.grid import HEADER_WITHIN_LINES, Header, find_header, read_grid
from plc_lightning.data.files.formats.rows import Edits, FileRows, Request
from plc_lightning.data.files.formats.workbook_edits import edit_workbook, merged_rows
from plc_lightning.errors import InputError, require

log = logging.getLogger(__name__)

#: A workbook is a zip archive. This much is several million cells, all of which an export holds in memory.
MAX_UNPACKED_BYTES = 300_000_000
#: Empty cells between filled ones count, because they take memory here but none in the file.
MAX_CELLS = 30_000_000
BATCH_CELLS = 1_000_000


def read(path: Path, request: Request) -> FileRows:
    with _opened(path, read_only=True, data_only=True) as book:
        sheet, header = _find_sheet(book, path, request)
        source = f"{path}, sheet {sheet.title!r},"
        rows = read_grid(
            header,
            _rows_under(header, sheet, source, merged_rows(path, _part(sheet))),
            source,
            request,
            BATCH_CELLS,
        )
        if len(book.worksheets) > 1 and request.sheet is None:
            note = f"Only the sheet {sheet.title!r} was read. Name another with {request.option('sheet')}."
            return replace(rows, notes=[*rows.notes, note])
        return rows


def write(path: Path, request: Request, edits: Sequence[Edits], target: Path, name: str) -> None:
    """Write the whole workbook, in which only the cells of the labels and of dropped rows differ."""
    with _opened(path, read_only=True, data_only=True) as book:
        sheet, header = _find_sheet(book, path, request)
    columns = [
        (None if each.is_new else header.cells.index(matching(header.cells, each.column)[0]) + 1, each)
        for each in edits
    ]
    for note in edit_workbook(path, _part(sheet), header.line, columns, target):
        log.warning(f"{name}: {note}")


def _part(sheet: Any) -> str:
    """The sheet's file in the archive."""
    return sheet._worksheet_path


@contextmanager
def _opened(path: Path, **options: bool) -> Iterator[Any]:
    damaged = f"{path} is not a whole .xlsx workbook, or has a password"
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions.
        try:
            # zipfile never unpacks more than the size that an entry states.
            size = sum(item.file_size for item in zipfile.ZipFile(file).infolist())
            require(
                size <= MAX_UNPACKED_BYTES,
                f"{path} unpacks to {size:,} bytes; the limit is {MAX_UNPACKED_BYTES:,}. Save it as CSV.",
            )
            book = openpyxl.load_workbook(file, **options)
        except InputError:
            raise
        except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
            raise InputError(f"{damaged} ({error}). Save the table again.") from error
        try:
            yield book
        except (SyntaxError, zipfile.BadZipFile) as error:  # Sheets are parsed as they are read.
            raise InputError(f"{damaged} ({error}). Save the table again.") from error


def _find_sheet(book: Any, path: Path, request: Request) -> tuple[Any, Header]:
    """The sheet that was named, or else the first one whose header has the label column."""
    sheets = sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
    titles = [sheet.title for sheet in sheets]
    if request.sheet is not None:
        require(
            matching(titles, request.sheet),
            f"{path} has no sheet {request.sheet!r}. Its sheets are {listed(titles, 20)}.",
        )
        sheets = [book[find_column(titles, request.sheet, path)]]
    tops = [(sheet, _top(sheet)) for sheet in sheets]
    tops = [(sheet, top) for sheet, top in tops if any(row.named for row in top)]
    require(tops, f"{path} is empty. It needs a header and a row for each item.")

    def promise(top: list[Header]) -> int:
        # A sheet of notes may have the word on a line of its own.
        return max((min(row.named, 2) for row in top if row.holds(request.header_names)), default=0)

    sheet, top = max(tops, key=lambda pair: promise(pair[1]))
    return sheet, find_header(top, f"{path}, sheet {sheet.title!r},", request)


def _top(sheet: Any) -> list[Header]:
    sheet.reset_dimensions()  # Some programs state a wrong size, which would cut the rows short.
    rows = [_texts(row) for row in islice(sheet.values, HEADER_WITHIN_LINES)]
    width = max(map(len, rows), default=0)
    return [Header(row + [""] * (width - len(row)), "", line) for line, row in enumerate(rows, 1)]


def _rows_under(
    header: Header, sheet: Any, source: str, merged: list[CellRange]
) -> Iterator[tuple[int, list[str]]]:
    width, count = len(header.cells), 0
    starting, shared = defaultdict(list), dict[int, tuple[int, str]]()
    for each in merged:
        starting[each.min_row].append(each)
    for line, values in enumerate(islice(sheet.values, header.line, None), header.line + 1):
        # What stands to the right of the header's last cell is a remark, not a column.
        cells = _texts(values[:width])
        count += max(width, len(values)) if values else 1
        if count > MAX_CELLS:
            raise InputError(f"{source} has more than {MAX_CELLS:,} cells, the limit. Save it as CSV.")
        cells = cells and cells + [""] * (width - len(cells))
        # A cell that is merged over several rows holds for each of them.
        for each in (each for each in starting.pop(line, ()) if each.min_col <= len(cells)):
            shared[each.min_col - 1] = each.max_row, cells[each.min_col - 1]
        shared = {place: each for place, each in shared.items() if each[0] >= line}
        for place, (_, text) in shared.items() if cells else ():
            cells[place] = text
        yield line, cells


def _texts(values: Any) -> list[str]:
    cells = [
        cell_text(value.date() if isinstance(value, datetime) and value.time() == time() else value)
        for value in values
    ]
    while cells and not cells[-1]:
        cells.pop()
    return cells
