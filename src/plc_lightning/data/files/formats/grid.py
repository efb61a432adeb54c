"""From rows of text, as a CSV file or a worksheet has them, to a table: find the header, skip the rest."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.files.cells import check_size, listed, name_key
from plc_lightning.data.files.formats.class_columns import class_columns
from plc_lightning.data.files.formats.extra_lines import ends_in_total, further_header_rows
from plc_lightning.data.files.formats.labelling_tools import RESPONSES, tool_of
from plc_lightning.data.files.formats.rows import FileRows, NoLabelColumn, Request
from plc_lightning.errors import InputError, require

HEADER_WITHIN_LINES = 50
POSITIONAL = re.compile(rf"(column_\d+[+,.]*)+({RESPONSES})?")


@dataclass(frozen=True)
class Header:
    cells: list[str]
    separator: str
    #: The line on which the header ends, from 1. 0 if the table has none.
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
        cells = [cell.strip(' "') for cell in self.cells]
        is_named = not {*map(name_key, cells)}.isdisjoint(map(name_key, names))
        return is_named or any(class_columns(cells, name) for name in names)


def positional_name(place: int) -> str:
    """What a table without a header calls the column at `place`, from 0."""
    return f"column_{place + 1}"


def counts_up(names: Sequence[str]) -> bool:
    """Whether the names that are numbers run on as 0, 1, 2 do, which is how pandas names columns."""
    numbers = [int(name) for name in names if re.fullmatch(r"\d{1,9}", name)]
    return len(numbers) > 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def find_header(rows: list[Header], source: object, request: Request) -> Header:
    """The row that names the label column. `rows` are the first lines, split in each way that they may be.

    Where the columns are asked for by their places, and no line has such names, it is made up, on line 0.
    """
    rows = sorted((row for row in rows if row.named), key=lambda row: (row.line, -len(row.cells)))
    require(rows, f"{source} is empty. It needs a header and a row for each item.")
    words = [name for name in request.header_names if not name.strip().isdecimal()]
    holding = [row for row in rows if row.holds(request.header_names)]
    if found := [row for row in holding if row.holds(words) or _heads_numbers(row, rows, request)]:
        # A title may hold the word too, but it stands alone on its line.
        return next((row for row in found if row.named > 1), found[0])
    first = _first_full_row(rows)
    if all(POSITIONAL.fullmatch(name_key(name)) for name in request.header_names):
        names = [
            " " * (first.spaced and place > 0) + positional_name(place) for place in range(len(first.cells))
        ]
        return Header(names, first.separator, 0)
    if request.labels_optional:
        return first
    first = first if first.named > 1 else next((row for row in rows if row.named > 1), first)
    raise NoLabelColumn(
        f"{source} has no column {request.label_names[0]!r}. Line {first.line} has {listed(first.cells, 20)}."
    )


def _heads_numbers(row: Header, rows: list[Header], request: Request) -> bool:
    """Whether a row that has a wanted name, which is a number, is a header, and not data with that value."""
    others = [each for each in rows if each.separator == row.separator and each.cells != row.cells]
    if others and _first_full_row([row, *others] if row.line < others[0].line else others).line < row.line:
        return False
    places = [place for place, cell in enumerate(row.names) if cell.strip() in request.header_names]
    return counts_up(row.names) or not any(
        each.cells[place : place + 1] == [row.cells[place]] for each in others for place in places
    )


def _first_full_row(rows: list[Header]) -> Header:
    """The first row that is mostly filled, in the split into columns that most lines share."""
    shapes = Counter((row.separator, len(row.cells)) for row in rows)
    totals = Counter(row.separator for row in rows)
    shares = {shape: count / totals[shape[0]] for shape, count in shapes.items()}
    wide = [shape for shape, share in shares.items() if shape[1] > 1 and share > 0.5]
    # Commas also stand in texts and numbers.
    separator, width = max(
        wide,
        key=lambda shape: (shares[shape], shape[0] != ",", shape[1]),
        default=shapes.most_common(1)[0][0],
    )
    # A labelling tool's header may be longer than its rows.
    full = [
        row for row in rows if row.separator == separator and (len(row.cells) == width or tool_of(row.names))
    ]
    return next((row for row in full if row.named > width / 2), full[0])


def read_grid(
    header: Header, rows: Iterable[tuple[int, list[str]]], source: object, request: Request, batch_cells: int
) -> FileRows:
    """The table in `rows`, which are the lines under the header, each with its number.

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
    notes, labels = [], {*map(name_key, request.label_names)}
    count = further_header_rows(table, labels)
    for row, line in enumerate(lines[:count]):
        said = listed((cell for column in table.columns if (cell := column[row].as_py().strip())), 3)
        notes.append(f"Line {line} was skipped: it describes the columns ({said}), and is not data.")
    table, lines = table.slice(count), lines[count:]
    if ends_in_total(table, labels):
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
