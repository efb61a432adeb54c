"""CSV and TSV files as people save them. Every cell stays the text that was typed."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from plc_lightning.data.files.cells import matching
from plc_lightning.data.files.formats.grid import HEADER_WITHIN_LINES, Header, find_header, read_grid
from plc_lightning.data.files.formats.rows import Edits, FileRows, Request
from plc_lightning.data.files.formats.text_files import format_suffix, reading, write_text
from plc_lightning.errors import InputError

SEPARATORS = ",;\t|"
MAX_CELL_LENGTH = 2**26
BATCH_CELLS = 1_000_000


def read(path: Path, request: Request) -> FileRows:
    header, quoted = _layout(path, request)
    with reading(path, request) as file:
        return read_grid(header, _records(file, path, header, quoted), path, request, BATCH_CELLS)


def write(path: Path, request: Request, edits: Edits, target: Path, name: str) -> None:
    """Only the labels' characters change: quotes, spaces, line ends and titles stay as they were."""
    header, quoted = _layout(path, request)
    with reading(path, request) as file:
        lines = list(file)
    assert edits.lines is not None
    rows, changed = {line: row for row, line in enumerate(edits.lines.tolist())}, set(edits.changed())
    place = len(header.cells) if edits.is_new else header.names.index(matching(header.names, edits.column)[0])
    written, start = lines[: header.line], header.line
    if edits.is_new:
        kept = written[-1].rstrip("\r\n")
        added = header.separator + " " * header.spaced + _quoted(edits.column, "", header, quoted)
        written[-1] = kept + added + written[-1][len(kept) :]
    for end, cells in _records(lines, path, header, quoted):
        record, start, row = "".join(lines[start:end]), end, rows.get(end)
        if row is not None and edits.dropped[row]:
            continue
        if row in changed or (edits.is_new and (row is not None or any(cells))):
            label = edits.column if cells == header.cells else "" if row is None else str(edits.new[row])
            record = _with_cell(record, place, label, header, quoted)
        written.append(record)
    write_text(target, name, "".join(written), request.encoding)


def _layout(path: Path, request: Request) -> tuple[Header, bool]:
    """The header, and whether quotes enclose cells."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
    with reading(path, request) as file:
        lines = [line.removeprefix("\ufeff") for line in islice(file, HEADER_WITHIN_LINES)]
    rows = []
    for separator in "\t,;|" if format_suffix(path) == ".tsv" else SEPARATORS:
        reader = csv.reader(lines, delimiter=separator)
        try:
            rows += [Header(cells, separator, reader.line_num) for cells in reader]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}, is not a table's row ({error}).") from error
    header = find_header(rows, path, request)
    if header.separator == "\t":
        # Spreadsheets quote TSV cells as in CSV. In many text corpora, quotes are part of the text.
        with reading(path, request) as file:
            try:
                for _ in csv.reader(islice(file, header.line, None), delimiter="\t", strict=True):
                    pass
            except csv.Error:
                return header, False
    return header, True


def _records(
    lines: Iterable[str], path: Path, header: Header, quoted: bool
) -> Iterator[tuple[int, list[str]]]:
    """The cells under the header, each row with the line on which it ends."""
    reader = csv.reader(
        islice(lines, header.line, None),
        delimiter=header.separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=header.spaced,
        strict=True,
    )
    line = header.line
    try:
        for cells in reader:
            line = header.line + reader.line_num
            yield line, cells
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line + 1}, has a quote out of place ({error}). Close the "
            'quoted cell just before the separator, and write a quote inside it twice: "".'
        ) from error


def _with_cell(record: str, place: int, label: str, header: Header, quoted: bool) -> str:
    # The csv module cannot say where a cell lies, and writing the row anew would requote the others.
    spaces, enclosed = " *" if header.spaced else "", r'"[^"]*(?:""[^"]*)*"|' if quoted else ""
    pattern = re.compile(f"{spaces}({enclosed}[^{re.escape(header.separator)}\r\n]*)")
    start = 0
    for column in range(place + 1):
        cell = pattern.match(record, start)
        assert cell is not None
        start = cell.end() + 1
        if column < place and record[cell.end() : start] != header.separator:
            record = record[: cell.end()] + header.separator + " " * header.spaced + record[cell.end() :]
    assert cell is not None
    return record[: cell.start(1)] + _quoted(label, cell[1], header, quoted) + record[cell.end(1) :]


def _quoted(label: str, old: str, header: Header, quoted: bool) -> str:
    special = not {header.separator, "\r", "\n"}.isdisjoint(label)
    if special and not quoted:
        raise InputError(
            f"The label {label!r} holds a tab or a line break, which this file cannot. Respell it."
        )
    needs_quotes = quoted and (special or '"' in label or old.startswith('"'))
    return '"' + label.replace('"', '""') + '"' if needs_quotes else label
