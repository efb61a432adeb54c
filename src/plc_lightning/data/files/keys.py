"""How a user knows a table's rows, and how one is found again after the table has been edited."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.files.cells import as_text, name_key
from plc_lightning.data.files.labelled_table import LabelledTable

#: So many columns tell a table's rows apart, and a wide table need not be hashed whole.
MAX_HASHED_COLUMNS = 32


def best_key(table: LabelledTable, image_column: str | None) -> str | None:
    """A column that still finds a row after the table is sorted. None if only the row's number does."""
    names = [name for name in table.cells.column_names if name != table.label_column]
    wanted = [name for name in names if name.strip() and is_identifier_name(name)]
    return next(
        (name for name in [table.key_column, image_column, *wanted] if name and is_key(table.cells[name])),
        None,
    )


def is_key(column: pa.ChunkedArray) -> bool:
    keys = pc.utf8_trim_whitespace(pc.utf8_normalize(as_text(column), "NFD"))
    return pc.count_distinct(keys).as_py() == len(keys)


def is_identifier_name(name: str) -> bool:
    """Whether a column is named as `id`, `Image ID`, `PassengerId` or the unnamed index of pandas is."""
    words = name_key(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=Id$)", "_", name))
    return bool(re.search(r"^$|^unnamed|^row$|(^|[_.:])(id|idx|uuid|key|hash)$|^index$", words))


def hash_rows(cells: pa.Table, columns: Sequence[str]) -> np.ndarray:
    """(N,) a uint64 hash of the cells of `columns`. Equal rows are told apart by their order."""
    hashes = np.zeros(len(cells), dtype=np.uint64)
    for name in columns[:MAX_HASHED_COLUMNS]:
        column = cells[name]
        if not pa.types.is_nested(column.type):
            text = as_text(column).to_numpy(zero_copy_only=False)
            hashes = pd.util.hash_array(hashes) ^ pd.util.hash_array(text)
    repeats = pd.Series(hashes).groupby(hashes).cumcount().to_numpy(np.uint64)
    return pd.util.hash_array(hashes + repeats)
