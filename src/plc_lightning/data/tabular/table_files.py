"""A table with a label column, from CSV, TSV, Parquet or a data frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from plc_lightning.data.tabular.cells import check_size, distinct_names, find_column, from_series, matching
from plc_lightning.data.tabular.delimited import read_delimited
from plc_lightning.errors import InputError, require

PARQUET_SUFFIXES = {".parquet", ".pq"}
OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".json", ".jsonl", ".npy", ".npz", ".pt", ".pkl", ".zip", ".gz"}
NAME_THE_LABELS = "Name the column of labels with --label-column (label_column in Python and in a config)."


@dataclass(frozen=True)
class LabelledTable:
    #: The user's rows and columns in their order. Column names are distinct.
    cells: pa.Table
    label_column: str


def read_table(
    source: Path | pd.DataFrame,
    label_names: Sequence[str] = ("label",),
    encoding: str = "utf-8",
    fix: str = NAME_THE_LABELS,
) -> LabelledTable:
    """The label column is the first of `label_names` that the table has; `fix` is the advice if none."""
    if isinstance(source, pd.DataFrame):
        name = "The data frame"
        check_size(*source.shape, name)
        columns = [from_series(series) for _, series in source.items()]
        cells = pa.table(columns, names=[str(column) for column in source.columns])
    else:
        name = str(source)
        require(source.exists(), f"{source} does not exist. Check the path.")
        require(
            source.is_file() and source.suffix.lower() not in OTHER_FORMATS,
            f"{source} is not a CSV, TSV or Parquet file. Save the table in one of those formats.",
        )
        if source.suffix.lower() in PARQUET_SUFFIXES:
            cells = _read_parquet(source)
        else:
            cells = read_delimited(source, label_names, encoding, fix)
        check_size(cells.num_rows, cells.num_columns, name)
    wanted = next((label for label in label_names if matching(cells.column_names, label)), label_names[0])
    label_column = find_column(cells.column_names, wanted, name, fix)
    kind = cells[label_column].type
    require(not pa.types.is_nested(kind), f"{name} has {kind} in {label_column!r}. Give each row one label.")
    return LabelledTable(cells.rename_columns(distinct_names(cells.column_names)), label_column)


def _read_parquet(path: Path) -> pa.Table:
    try:
        with pq.ParquetFile(path) as file:
            check_size(file.metadata.num_rows, len(file.schema_arrow), path)
            cells = file.read()
    except pa.ArrowException as error:
        raise InputError(f"{path} is not a whole Parquet file ({error}). Save or copy it again.") from error
    # pandas stores an unnamed index under such names; they are not among the user's columns.
    own = [place for place, name in enumerate(cells.column_names) if not name.startswith("__index_level_")]
    return cells.select(own).replace_schema_metadata()
