"""CSV and TSV files as people save them. Every cell stays the text that was typed."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, tee
from pathlib import Path

from plc_lightning.data.files.cells import matching
from plc_lightning.data.files.formats.grid import HEADER_WITHIN_LINES, Header, find_header, read_grid
from plc_lightning.data.files.formats.rows import Edits, FileRows, Request
from plc_lightning.data.files.formats.text_files import format_suffix, reading, write_text
from plc_lightning.errors import InputError

SEPARATORS = ",;\t|"
MAX_CELL_LENGTH = 2**26
BATCH_CELLS = 1_000_000
BOM = "\ufeff"
CLOSE_QUOTES = 'Close the quoted cell just before the separator, and write a quote inside it twice: "".'


def read(path: Path, request: Request) -> FileRows:
    header, quoted = _layout(path, request)
    with reading(path, request) as file:
        return read_grid(header, _records(file, path, header, quoted), path, request, BATCH_CELLS)


def write(path: Path, request: Request, edits: Sequence[Edits], target: Path, name: str) -> None:
    """Write the file with new labels. Quotes, spaces, line ends and titles stay as they were."""
    header, quoted = _layout(path, request)
    with reading(path, request) as file:
        lines = list(file)
    mark, lines[0] = BOM * lines[0].startswith(BOM), lines[0].removeprefix(BOM)
    assert edits[0].lines is not None
    rows = {line: row for row, line in enumerate(edits[0].lines.tolist())}
    written, start, names = lines[: header.line], header.line, list(header.names)
    for each in (each for each in edits if each.is_new):
        names.append(each.column)
        if written:
            kept = written[-1].rstrip("\r\n")
            added = header.separator + " " * header.spaced + _quoted(each.column, "", header, quoted)
            written[-1] = kept + added + written[-1][len(kept) :]
    columns = [(each, names.index(matching(names, each.column)[0]), set(each.changed())) for each in edits]
    for end, cells in _records(lines, path, header, quoted):
        record, start, row = "".join(lines[start:end]), end, rows.get(end)
        if row is not None and edits[0].dropped[row]:
            continue
        for each, place, changed in columns:
            if row in changed or (each.is_new and (row is not None or any(cells))):
                label = each.column if cells == header.cells else "" if row is None else str(each.new[row])
                record = _with_cell(record, place, label, header, quoted)
        written.append(record)
    write_text(target, name, mark + "".join(written), request.encoding)


def _layout(path: Path, request: Request) -> tuple[Header, bool]:
    """The header, and whether quotes enclose cells."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
    with reading(path, request) as file:
        lines = [line.removeprefix(BOM) for line in islice(file, HEADER_WITHIN_LINES)]
    rows = []
    for separator in "\t,;|" if format_suffix(path) == ".tsv" else SEPARATORS:
        reader = csv.reader(lines, delimiter=separator)
        try:
            rows += [Header(cells, separator, reader.line_num) for cells in reader]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}, is not a table's row ({error}).") from error
    header = find_header(rows, path, request)
    with reading(path, request) as file:
        if not any('"' in line for line in file):
            return header, True
    with reading(path, request) as file:
        try:
            line = _first_bare_quote(_under(header, file), header, request)
        except csv.Error:
            line = 1 if header.separator == "\t" else None
    # Spreadsheets quote TSV cells as in CSV. In many text corpora, quotes are part of the text.
    if line is not None and header.separator != "\t":
        raise InputError(
            f"{path}, line {header.line + line}, opens a quote that takes in later rows. {CLOSE_QUOTES}"
        )
    return header, line is None


def _first_bare_quote(lines: Iterable[str], header: Header, request: Request) -> int | None:
    """The first of `lines`, from 1, on which a quote pairs with a later one by chance, and so joins rows.

    Split without regard to quotes, such lines have the header's cells, and labels that other rows have.
    """
    names, width = header.names, len(header.cells)
    place = next((names.index(own) for each in request.label_names for own in matching(names, each)), None)
    is_tsv = header.separator == "\t"
    if not is_tsv and (place is None or width == 1):
        return None
    lines, copies = tee(lines)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=header.spaced, strict=True)
    start, known, doubts = 0, set(), []
    for cells in reader:
        own = [line for line in islice(copies, reader.line_num - start) if line.strip()]
        if len(own) == 1 and len(cells) >= width:
            known.add("" if place is None else cells[place].strip())
        elif own and width > 1:
            # A line that starts with a tab is indented text.
            rows = [line.split(header.separator) for line in own if line[0] != "\t"]
            labels = [
                "" if place is None else row[place].strip(' "\r\n') for row in rows if len(row) == width
            ]
            if len(labels) > len(own) / 2:
                doubts.append((start + 1, labels, is_tsv and len(labels) == len(own)))
        start = reader.line_num
    for line, labels, has_tabs in doubts:
        # Few texts have a tab on every line, so unlabelled lines count there too.
        if sum(each in known for each in labels if each) > 1 or (has_tabs and {*labels} <= known | {""}):
            return line
        if has_tabs:
            raise InputError(
                f"Line {header.line + line} opens a quote that takes in later lines, which look like rows. "
                "If they are rows, remove the quote. If they are one text, save the table as CSV."
            )
    return None


def _under(header: Header, lines: Iterable[str]) -> Iterator[str]:
    lines = iter(lines)
    return islice(chain([next(lines, "").removeprefix(BOM)], lines), header.line, None)


def _records(
    lines: Iterable[str], path: Path, header: Header, quoted: bool
) -> Iterator[tuple[int, list[str]]]:
    """The cells under the header, each row with the line on which it ends."""
    reader = csv.reader(
        _under(header, lines),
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
            f"{path}, line {line + 1}, has a quote out of place ({error}). {CLOSE_QUOTES}"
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
