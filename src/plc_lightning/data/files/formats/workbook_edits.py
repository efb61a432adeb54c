"""Change cells in a workbook's XML, and copy all else as it is: openpyxl would drop what it does not know."""

import re
import zipfile
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from lxml import etree
from openpyxl.formula.translate import Translator
from openpyxl.utils.cell import column_index_from_string, get_column_letter
from openpyxl.worksheet.cell_range import CellRange

from plc_lightning.data.files.formats.rows import Edits
from plc_lightning.errors import InputError, require

Element = Any
#: The parts of a sheet that name no row, so that its rows may move.
_PLAIN_PARTS = {
    *("sheetPr", "dimension", "sheetViews", "sheetFormatPr", "cols", "sheetData", "phoneticPr"),
    *("printOptions", "pageMargins", "pageSetup", "headerFooter"),
}
#: In any other file of the workbook, these may point at the sheet's rows.
_POINTS_AT_ROWS = re.compile(rb"<(\w+:)?(f|formula\d?|definedName|worksheetSource|hyperlink)[\s>/]")
_FORMULA = re.compile(rb"<(\w+:)?f[\s>/]")
#: Those that follow `calcPr` in a workbook.
_AFTER_CALCULATION = {
    "oleSize",
    "customWorkbookViews",
    "pivotCaches",
    "smartTagPr",
    "smartTagTypes",
    "webPublishing",
    "fileRecoveryPr",
    "webPublishObjects",
    "extLst",
}


def merged_rows(path: Path, part: str) -> list[CellRange]:
    """The merged cells that span several rows."""
    with zipfile.ZipFile(path) as archive:
        found = re.findall(rb"<(?:\w+:)?mergeCell\s+ref=[\"']([A-Z]+\d+:[A-Z]+\d+)", archive.read(part))
    return [each for each in (CellRange(ref.decode()) for ref in found) if each.max_row > each.min_row]


def edit_workbook(
    path: Path, part: str, header: int, columns: Sequence[tuple[int | None, Edits]], target: Path
) -> list[str]:
    """Write the edited workbook, and return what to tell the user. `part` is the sheet's file.

    Each edit comes with its column's place, from 1, or None for a new column.
    """
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    xml = [content for name, content in files.items() if name.endswith(".xml")]
    sheet, notes, first = _Sheet(files[part]), [], columns[0][1]
    assert first.lines is not None
    dropped, changed = first.lines[first.dropped].tolist(), False
    for column, edits in columns:
        if column is None:
            column = sheet.width = sheet.width + 1
            if header:
                _set_value(sheet.cell(header, column), edits.column)
        changed |= _edit_column(sheet, column, edits, first.lines.tolist(), dropped)
    if dropped and sheet.is_plain and not any(map(_POINTS_AT_ROWS.search, xml)):
        sheet.remove_rows(dropped)
    elif dropped:
        sheet.empty_rows(dropped)
        notes.append(
            "The dropped rows are emptied, not removed: formulas, pictures or formats go by the rows' places."
        )
    files[part] = _written(sheet.root)
    if any(map(_FORMULA.search, xml)) and (changed or dropped):
        _have_recalculated(files)
        notes.append(
            "Its formulas are computed anew when it is opened. Save it once before a program reads their "
            "values."
        )
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return notes


def _edit_column(sheet: "_Sheet", column: int, edits: Edits, lines: list[int], dropped: list[int]) -> bool:
    """Set the column's changed cells, and say whether there were any."""
    changed = list(edits.changed())
    sheet.unmerge(column, {lines[row] for row in changed}, set(dropped))
    # A label is stored as the sheet stores it elsewhere: 7 or "7" or TRUE.
    first_lines = {
        str(label): line for label, line in zip(edits.old[::-1], lines[::-1], strict=True) if label
    }
    examples = {label: deepcopy(sheet.cell(line, column)) for label, line in first_lines.items()}
    are_numbers = {cell.get("t", "n") for cell in examples.values()} == {"n"}
    examples = {label: cell for label, cell in examples.items() if len(cell) and cell.find("{*}f") is None}
    for row in changed:
        label, cell = str(edits.new[row]), sheet.cell(lines[row], column)
        sheet.clear(cell)
        if label in examples:
            _copy_value(examples[label], cell)
        elif label:
            _set_value(cell, label, as_number=are_numbers)
    return bool(changed)


class _Sheet:
    def __init__(self, xml: bytes) -> None:
        self.root = _parsed(xml)
        self.is_plain = {
            etree.QName(each).localname for each in self.root.iterchildren("{*}*")
        } <= _PLAIN_PARTS
        self._rows: dict[int, Element] = {}
        self._shared: dict[str, list[Element]] = defaultdict(list)
        self._arrays: list[CellRange] = []
        self.width, line = 0, 0
        for row in self.root.iterfind("{*}sheetData/{*}row"):
            line, column = int(row.get("r", line + 1)), 0
            self._rows[line] = row
            # Places are optional, and `spans` and `dimension` only hints that an edit may make wrong.
            row.set("r", str(line))
            row.attrib.pop("spans", None)
            for cell in row.iterchildren("{*}c"):
                column = _column(cell) if "r" in cell.attrib else column + 1
                cell.set("r", f"{get_column_letter(column)}{line}")
                self._note_formula(cell.find("{*}f"))
            self.width = max(self.width, column)
        for each in self.root.findall("{*}dimension"):
            self.root.remove(each)

    def cell(self, line: int, column: int) -> Element:
        """The cell at that place, which is made if the row lacks it."""
        row = self._rows[line]
        before = [each for each in row.iterchildren("{*}c") if _column(each) <= column]
        if not before or _column(before[-1]) < column:
            row.insert(
                len(before), row.makeelement(_beside(row, "c"), r=f"{get_column_letter(column)}{line}")
            )
            return row[len(before)]
        return before[-1]

    def clear(self, cell: Element) -> None:
        """Empty a cell, which keeps its style."""
        require(
            all(each.isdisjoint(CellRange(cell.get("r"))) for each in self._arrays),
            f"The cell {cell.get('r')} is part of an array formula, so it cannot be changed alone. Paste "
            "the formula's values in its place, and clean again.",
        )
        if (formula := cell.find("{*}f")) is not None and formula.get("t") == "shared":
            self._spell_out(self._shared.pop(formula.get("si")))
        del cell[:]
        for name in ("t", "cm", "vm"):
            cell.attrib.pop(name, None)

    def unmerge(self, column: int, changed: set[int], dropped: set[int]) -> None:
        """Give each row the value of a merged cell that one of them no longer shares."""
        for merge in self.root.findall("{*}mergeCells/{*}mergeCell"):
            area = CellRange(merge.get("ref"))
            lines = [
                line
                for line in range(area.min_row, min(area.max_row, max(self._rows)) + 1)
                if line in self._rows
            ]
            touched = dropped | changed if area.min_col == column else dropped
            if len(lines) > 1 and not touched.isdisjoint(lines):
                for line in lines[1:]:
                    _copy_value(self.cell(lines[0], area.min_col), self.cell(line, area.min_col))
                (merges := merge.getparent()).remove(merge)
                merges.attrib.pop("count", None)
                if not len(merges):
                    self.root.remove(merges)

    def empty_rows(self, lines: list[int]) -> None:
        for line in lines:
            for cell in self._rows[line].iterchildren("{*}c"):
                self.clear(cell)

    def remove_rows(self, lines: list[int]) -> None:
        gone = set(lines)
        for line, row in self._rows.items():
            if line in gone:
                row.getparent().remove(row)
            elif above := bisect_left(lines, line):
                row.set("r", str(line - above))
                for cell in row.iterchildren("{*}c"):
                    cell.set("r", f"{get_column_letter(_column(cell))}{line - above}")

    def _note_formula(self, formula: Element) -> None:
        if formula is not None and formula.get("t") == "shared":
            self._shared[formula.get("si")].append(formula)
        elif formula is not None and ":" in formula.get("ref", ""):
            self._arrays.append(CellRange(formula.get("ref")))

    def _spell_out(self, formulas: list[Element]) -> None:
        """Give each cell that shares a formula its own text, which it had from the first of them."""
        first = next(each for each in formulas if each.text)
        translator = Translator(f"={first.text}", first.getparent().get("r"))
        for each in formulas:
            each.text = translator.translate_formula(each.getparent().get("r"))[1:]
            each.attrib.clear()


def _set_value(cell: Element, label: str, as_number: bool = False) -> None:
    if as_number and re.fullmatch(r"-?[1-9]\d{0,14}|0", label):
        etree.SubElement(cell, _beside(cell, "v")).text = label
        return
    # As text: a label that starts with "=" is no formula.
    cell.set("t", "inlineStr")
    text = etree.SubElement(etree.SubElement(cell, _beside(cell, "is")), _beside(cell, "t"))
    text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    try:
        text.text = label
    except ValueError:
        raise InputError(f"A workbook cannot hold the label {label!r}. Respell it.") from None


def _copy_value(source: Element, cell: Element) -> None:
    cell[:] = [deepcopy(each) for each in source.iterchildren("{*}v", "{*}is")]
    cell.set("t", source.get("t", "n"))


def _have_recalculated(files: dict[str, bytes]) -> None:
    """Have Excel make the chain of calculation anew, as it may list a cell that has lost its formula."""
    for name in [*files]:
        if name.endswith("/calcChain.xml"):
            del files[name]
        elif name.endswith(("[Content_Types].xml", "workbook.xml.rels")):
            root = _parsed(files[name])
            root[:] = [
                each
                for each in root
                if not (each.get("PartName") or each.get("Target") or "").endswith("calcChain.xml")
            ]
            files[name] = _written(root)
        elif name.endswith("/workbook.xml"):
            root = _parsed(files[name])
            if root.find("{*}calcPr") is None:
                later = [
                    each
                    for each in root.iterchildren("{*}*")
                    if etree.QName(each).localname in _AFTER_CALCULATION
                ]
                root.insert(
                    root.index(later[0]) if later else len(root), root.makeelement(_beside(root, "calcPr"))
                )
            root.find("{*}calcPr").set("fullCalcOnLoad", "1")
            files[name] = _written(root)


def _column(cell: Element) -> int:
    return column_index_from_string(cell.get("r").rstrip("0123456789"))


def _beside(element: Element, name: str) -> str:
    """A tag in the element's namespace."""
    return etree.QName(etree.QName(element).namespace, name).text


def _parsed(xml: bytes) -> Element:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False))


def _written(root: Element) -> bytes:
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, standalone=True)
