"""How a row is named, and found again after its table has been edited."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from plc_lightning.data.tabular.cells import as_text

#: So many columns tell a table's rows apart, and a wide table need not be hashed whole.
MAX_HASHED_COLUMNS = 32


def row_keys(cells: pa.Table, key_column: str | None, rows: np.ndarray) -> list[str]:
    if key_column is None:
        return [str(row) for row in rows.tolist()]
    return as_text(cells[key_column].take(rows)).to_pylist()


def row_ids(cells: pa.Table, key_column: str | None, label_column: str) -> np.ndarray:
    others = [name for name in cells.column_names if name != label_column]
    return hash_rows(cells, [key_column] if key_column else others)


def hash_rows(cells: pa.Table, columns: Sequence[str]) -> np.ndarray:
    """(N,) uint64 from the cells of `columns`. Equal rows are told apart by their order."""
    hashes = np.zeros(len(cells), dtype=np.uint64)
    for name in columns[:MAX_HASHED_COLUMNS]:
        column = cells[name]
        if not pa.types.is_nested(column.type):
            text = as_text(column).to_numpy(zero_copy_only=False)
            hashes = pd.util.hash_array(hashes) ^ pd.util.hash_array(text)
    repeats = pd.Series(hashes).groupby(hashes).cumcount().to_numpy(np.uint64)
    return pd.util.hash_array(hashes + repeats)
