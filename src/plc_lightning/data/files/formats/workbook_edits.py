"""Change a workbook that openpyxl has loaded, and save it with nothing else changed."""

import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from openpyxl.cell.cell import ERROR_CODES
from openpyxl.utils.datetime import to_excel
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.xml.constants import SHEET_MAIN_NS
from openpyxl.xml.functions import fromstring, tostring

#: By sheet and cell, the value that a spreadsheet program last computed for a formula.
Computed = dict[str, dict[str, Any]]


def set_value(cell: Any, label: Any) -> None:
    cell.value = label
    if isinstance(label, str):
        cell.data_type = "s"  # Or a label that starts with "=" would become a formula.


def _cells(sheet: Any) -> list[Any]:
    # `iter_rows` would create every empty cell up to the farthest filled one.
    return list(sheet._cells.values())


def formula_values(book: Any, values: Any) -> Computed:
    """`values` is the same workbook, opened with `data_only`."""
    computed: Computed = {}
    for sheet in book.worksheets:
        formulas = {cell.coordinate for cell in _cells(sheet) if cell.data_type == "f"}
        for row in values[sheet.title].iter_rows() if formulas else ():
            for cell in row:
                if cell.value is not None and cell.coordinate in formulas:
                    computed.setdefault(sheet.title, {})[cell.coordinate] = cell.value
    return computed


def freeze_formulas(book: Any, computed: Computed) -> None:
    for title, cells in computed.items():
        for coordinate, value in cells.items():
            set_value(book[title][coordinate], value)


def save(book: Any, computed: Computed, target: Path) -> None:
    """openpyxl saves a formula without its value, and pandas would then read an empty cell."""
    saved = io.BytesIO()
    book.save(saved)
    parts = {book[title].path.lstrip("/"): cells for title, cells in computed.items()}
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(
                name, _with_values(old.read(name), parts[name], book) if name in parts else old.read(name)
            )


def _with_values(xml: bytes, values: dict[str, Any], book: Any) -> bytes:
    sheet = fromstring(xml)
    for cell in sheet.iter(f"{{{SHEET_MAIN_NS}}}c"):
        if cell.get("r") in values:
            value = values[cell.get("r")]
            if isinstance(value, str):
                kind = "e" if value in ERROR_CODES else "str"
            elif isinstance(value, bool):
                kind, value = "b", int(value)
            else:
                kind, value = "n", value if isinstance(value, int | float) else to_excel(value, book.epoch)
            cell.set("t", kind)
            cell.find(f"{{{SHEET_MAIN_NS}}}v").text = str(value)
    return tostring(sheet)


def remove_rows(sheet: Any, lines: np.ndarray) -> None:
    # `delete_rows` moves all the rows below for each one that goes.
    last, width = sheet.max_row, sheet.max_column
    ends = [*lines[1:].tolist(), last + 1]
    for gone, (line, end) in enumerate(zip(lines.tolist(), ends, strict=True), 1):
        if line + 1 < end:
            sheet.move_range(CellRange(None, 1, line + 1, width, end - 1), rows=-gone, translate=True)
    sheet.delete_rows(last - len(lines) + 1, len(lines))
    for cell in _cells(sheet):
        if cell.hyperlink:
            cell.hyperlink.ref = cell.coordinate
    tables = list(sheet.tables.values())
    for area in (sheet.auto_filter, *tables, *(table.autoFilter for table in tables)):
        if area and area.ref:
            cells = CellRange(area.ref)
            cells.shrink(bottom=int(((lines > cells.min_row) & (lines <= cells.max_row)).sum()))
            area.ref = cells.coord
    for merged in sheet.merged_cells.ranges:
        merged.shift(row_shift=-int((lines < merged.min_row).sum()))
