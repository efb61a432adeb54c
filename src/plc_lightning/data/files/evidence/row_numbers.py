"""Find rows that a file names by their numbers, which change when the input is sorted.

The review page writes a code beside each number, made from the row's cells.
"""

import numpy as np

from plc_lightning.data.files.cells import as_text, matching
from plc_lightning.data.files.evidence.matching import find_rows
from plc_lightning.data.files.keys import hash_rows
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.errors import require

ROW_CODE = "row_code"


def row_codes(row_ids: np.ndarray) -> list[str]:
    """The codes of rows, from the 53 bits that the page has. A letter keeps spreadsheets from rounding."""
    return [f"r{each >> 11:x}" for each in row_ids.tolist()]


def numbered_rows(
    file: LabelledTable, key: str, places: list[int], table: LabelledTable, name: str
) -> np.ndarray:
    """The input's row for each of the `places` in `file`, by their codes or else by the numbers in `key`."""
    column = matching(file.cells.column_names, ROW_CODE)
    codes = (
        [cell.strip().lower() for cell in as_text(file.cells[column[0]]).take(places).to_pylist()]
        if column and places
        else []
    )
    if not any(codes):
        require(
            not (places and table.renumbered), f"{name} names rows by their numbers, but {table.renumbered}"
        )
        return find_rows(file, key, places, table, name)
    names = [each for each in table.cells.column_names if each != table.label_column]
    index = {code: row for row, code in enumerate(row_codes(hash_rows(table.cells, names)))}
    rows = np.array([index.get(code, -1) for code in codes])
    numbers, found = np.array(as_text(file.cells[key]).take(places).to_pylist()), rows >= 0
    if not found.all():
        # A row whose cells were edited has only its number, which is right if no other row has moved.
        require(
            found.any() and not table.renumbered and (numbers[found] == rows[found].astype(str)).all(),
            f"{name}, {file.place(places[found.argmin()])}, names a row that the input no longer has in "
            "that form. Give the file to the folder that it came from, `plc-clean DIR --trusted FILE`, "
            "whose checks follow their rows. Or remove the line.",
        )
        rows[~found] = find_rows(file, key, np.array(places)[~found], table, name)
    return rows
