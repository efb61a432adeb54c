"""Write a table as CSV: UTF-8, with quotes only where a cell needs them."""

import csv
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.atomic import replacing
from plc_lightning.data.files.cells import Column, as_text
from plc_lightning.data.files.formulas import neutralise

#: Cells become Python strings so many at a time.
BATCH_CELLS = 500_000


def write_csv(path: Path, table: pa.Table, keep_formulas: bool = False) -> None:
    """Write a table atomically.

    Text that a spreadsheet would run gets an apostrophe, unless `keep_formulas`.
    """

    def text(column: Column) -> pa.Array:
        is_safe = keep_formulas or pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        return as_text(column) if is_safe else neutralise(as_text(column))

    header = pa.table([[name] for name in table.column_names], names=table.column_names)
    step = max(1, BATCH_CELLS // table.num_columns)
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        for part in (header, *(table.slice(start, step) for start in range(0, len(table), step))):
            columns = [*map(text, part.columns)]
            # Before Python 3.13, csv does not quote a lone carriage return, which ends a row when it is read.
            has_return = any(pc.any(pc.match_substring(column, "\r")).as_py() for column in columns)
            writer = csv.writer(
                file, lineterminator="\n", quoting=csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL
            )
            writer.writerows(zip(*(column.to_numpy(zero_copy_only=False) for column in columns), strict=True))
