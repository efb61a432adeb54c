"""The column by which a user knows a table's rows."""

import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.tabular.cells import as_text
from plc_lightning.data.tabular.columns import is_identifier_name
from plc_lightning.data.tabular.table_files import LabelledTable


def best_key(table: LabelledTable, image_column: str | None) -> str | None:
    """A column that still finds a row after the table is sorted. None if only the row's number does."""
    names = [name for name in table.cells.column_names if name != table.label_column]
    wanted = [name for name in names if name.strip() and is_identifier_name(name)]
    return next((name for name in [image_column, *wanted] if name and is_key(table.cells[name])), None)


def is_key(column: pa.ChunkedArray) -> bool:
    keys = pc.utf8_trim_whitespace(pc.utf8_normalize(as_text(column), "NFD"))
    return pc.count_distinct(keys).as_py() == len(keys)
