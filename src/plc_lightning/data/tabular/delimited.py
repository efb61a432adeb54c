"""Read CSV and TSV files as people save them. Every cell stays the text that was typed."""

import codecs
import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.tabular.cells import check_size, listed, name_key
from plc_lightning.errors import InputError, require

SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 50
MAX_CELL_LENGTH = 2**26
# Cells become Arrow strings this many at a time: as Python objects they take several times the memory.
BATCH_CELLS = 1_000_000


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
        return len(self.cells) > 1 and all(cell[:1] == " " for cell in self.cells[1:])


def read_delimited(path: Path, label_names: Sequence[str], encoding: str, fix: str) -> pa.Table:
    """The header is the row that holds one of `label_names`; `fix` says what to do if none does."""
    try:
        "".encode(encoding)  # Refuses what is no text encoding, such as "hex".
        codec = codecs.lookup(encoding).name
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Common ones: utf-8, cp1252, utf-16.") from None
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
    try:
        with path.open(encoding="utf-8-sig" if codec == "utf-8" else codec, newline="") as file:
            header = _find_header(file, path, label_names, fix)
            return _as_table(header, _batches(file, path, header, quoted=_is_quoted(file, header)))
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text ({error}). Save it as UTF-8 (in Excel, 'CSV UTF-8'), or name "
            "the input table's encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from error


def _find_header(file: TextIO, path: Path, label_names: Sequence[str], fix: str) -> Header:
    lines = list(islice(file, HEADER_WITHIN_LINES))
    rows = []
    for separator in "\t" + SEPARATORS if path.suffix.lower() == ".tsv" else SEPARATORS:
        reader = csv.reader(lines, delimiter=separator)
        rows += [Header(cells, separator, reader.line_num) for cells in reader]
    rows.sort(key=lambda row: (row.line, -len(row.cells)))
    require(any(row.named for row in rows), f"{path} is empty. It needs a header and a row for each item.")
    keys = {name_key(name) for name in label_names}
    found = [row for row in rows if any(name_key(cell.strip(' "')) in keys for cell in row.cells)]
    if not found:
        first = next((row for row in rows if row.named > 1), rows[0])
        raise InputError(
            f"{path} has no column {label_names[0]!r}. Line {first.line} has {listed(first.cells, 20)}. {fix}"
        )
    # A title may hold the word too, but it stands alone on its line.
    return next((row for row in found if row.named > 1), found[0])


def _is_quoted(file: TextIO, header: Header) -> bool:
    """Spreadsheets quote TSV cells as in CSV. In many text corpora, quotes are part of the text."""
    if header.separator != "\t":
        return True
    file.seek(0)
    try:
        for _ in csv.reader(islice(file, header.line, None), delimiter="\t", strict=True):
            pass
    except csv.Error:
        return False
    return True


def _batches(file: TextIO, path: Path, header: Header, quoted: bool) -> Iterator[pa.Array]:
    """The cells under the header, row after row."""
    file.seek(0)
    reader = csv.reader(
        islice(file, header.line, None),
        delimiter=header.separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=header.spaced,
        strict=True,
    )
    width = len(header.cells)
    needed = max(place for place, cell in enumerate(header.cells, 1) if cell.strip())
    batch: list[str] = []
    rows = blank_lines = last_line = 0
    try:
        for cells in reader:
            last_line = reader.line_num
            if width == 1:
                # In a list of labels, a blank line is an unlabelled row, unless only blank lines follow.
                blank_lines += not cells
                if not cells:
                    continue
                batch += [""] * blank_lines
                rows, blank_lines = rows + blank_lines, 0
            elif not any(map(str.strip, cells)) or cells == header.cells:
                continue
            if len(cells) != width:
                require(
                    len(cells) >= needed and not any(map(str.strip, cells[width:])),
                    f"{path}, line {header.line + last_line}, does not have the header's {width} cells, "
                    f"but {len(cells)}: {listed(cells)}. Quote any cell that holds "
                    f"{header.separator!r}, complete the row, or remove it.",
                )
                cells = (cells + [""] * width)[:width]
            batch += cells
            rows += 1
            if len(batch) >= BATCH_CELLS:
                check_size(rows, width, path)
                yield pa.array(batch, pa.large_string())
                batch = []
    except csv.Error as error:
        raise InputError(
            f"{path}, line {header.line + last_line + 1}, has a quote out of place ({error}). Close the "
            'quoted cell just before the separator, and write a quote inside it twice: "".'
        ) from error
    yield pa.array(batch, pa.large_string())


def _as_table(header: Header, batches: Iterator[pa.Array]) -> pa.Table:
    width = len(header.cells)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    for batch in batches:
        for place, column in enumerate(chunks):
            column.append(batch.take(np.arange(place, len(batch), width)))
    names = [cell.lstrip(" ").strip('"') if header.spaced else cell for cell in header.cells]
    table = pa.table([pa.chunked_array(column) for column in chunks], names=names)
    # Spreadsheets pad a table with columns that have neither a name nor a value.
    used = [
        place
        for place, name in enumerate(names)
        if name.strip() or pc.any(pc.not_equal(pc.utf8_trim_whitespace(table[place]), "")).as_py()
    ]
    return table.select(used)
