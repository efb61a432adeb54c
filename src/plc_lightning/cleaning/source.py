"""Whatever a user gives to be cleaned, as one table with a label column."""

import os
from collections.abc import Sized
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from torch import Tensor

from plc_lightning.data.arrays import as_features, read_array
from plc_lightning.data.datasets.folder import list_class_folders
from plc_lightning.data.tabular.cells import check_size, matching
from plc_lightning.data.tabular.columns import check_feature_size
from plc_lightning.data.tabular.table_files import LabelledTable, read_table
from plc_lightning.data.tabular.table_inputs import Images
from plc_lightning.errors import InputError, require


@dataclass(frozen=True)
class Source:
    name: str
    table: LabelledTable
    #: Where relative image paths start.
    folder: Path = Path()
    #: The data frame that the user gave, so that its index and types can be handed back.
    frame: pd.DataFrame | None = None
    images: Images | None = None
    features: Tensor | None = None


def as_path(value: Any) -> Path | None:
    # An unset shell variable would otherwise mean the working folder.
    require(not isinstance(value, str) or value, "A path is empty. Name a file or folder.")
    return Path(value).expanduser() if isinstance(value, str | os.PathLike) else None


def read_source(data: Any, labels: Any, features: Any, label_column: str, encoding: str) -> Source:
    path, frame = as_path(data), None
    require(path is None or labels is None, f"{path} holds its own labels. Leave out `labels`.")
    if path and path.is_dir():
        require(features is None, "--features needs a table, whose rows give the order of the features.")
        return _read_folder(path, label_column)
    if path:
        require(path.suffix != ".npy", f"Give a table of labels as the input, and --features {path}.")
        table = read_table(path, [label_column], encoding)
    else:
        if not isinstance(data, pd.DataFrame):
            data, features = _unpack(data, labels, features)
        frame = data if labels is None else _with_labels(data, labels, label_column)
        table = read_table(frame, [label_column])
    name = path.name if path else "data"
    require(len(table.cells), f"{name} has a header but no rows.")
    matrix = None if features is None else _read_features(features, len(table.cells), name)
    return Source(name, table, path.parent if path else Path(), frame, features=matrix)


def _unpack(data: Any, labels: Any, features: Any) -> tuple[pd.DataFrame, Any]:
    """An array or a list as a table and its features."""
    require(
        isinstance(data, list | tuple) or getattr(data, "shape", ()),
        f"Cannot clean this {type(data).__name__}. Give a path, a data frame, an array, or a list of texts.",
    )
    require(labels is not None, "An array needs its labels: clean_labels(features, labels).")
    if not isinstance(data, Tensor) and any(
        isinstance(item, str | os.PathLike) for item in islice(data, 100)
    ):
        return pd.DataFrame({"input": data}), features
    require(features is None, "The first argument is the features already. Leave out `features`.")
    array = _to_numpy(data)
    return pd.DataFrame({"row": range(len(array))}), array


def _read_folder(root: Path, label_column: str) -> Source:
    names, labels = list_class_folders(root)
    check_size(len(names), 2, root)
    # A file's name need not be valid UTF-8, but a table's text must.
    columns = [
        [os.fsencode(name).decode(errors="backslashreplace") for name in cells] for cells in (names, labels)
    ]
    require(label_column != "path", "A folder's labels are its subfolders' names. Leave out --label-column.")
    table = LabelledTable(pa.table(columns, names=["path", label_column]), label_column)
    return Source(
        root.resolve().name, table, root, images=Images("path", [f"{root}/{name}" for name in names])
    )


def _with_labels(frame: pd.DataFrame, labels: Any, label_column: str) -> pd.DataFrame:
    require(
        isinstance(labels, Sized) and not isinstance(labels, str),
        "`labels` is a list or array with one label a row. To name a column, give `label_column`.",
    )
    require(
        not matching([str(name) for name in frame.columns], label_column),
        f"The data frame has a column {label_column!r} already. Leave out `labels`, or drop the column.",
    )
    labels = _to_numpy(labels) if isinstance(labels, Tensor) else labels
    require(
        getattr(labels, "ndim", 1) == 1,
        f"`labels` must hold one label a row, not shape {getattr(labels, 'shape', None)}.",
    )
    require(len(labels) == len(frame), f"There are {len(frame):,} rows but {len(labels):,} labels.")
    if isinstance(labels, list | tuple):
        # As objects: NumPy would make one type of 1, "1" and None.
        labels = pd.Series(
            [label.item() if isinstance(label, Tensor) else label for label in labels], dtype=object
        )
    return pd.concat([frame, pd.Series(labels, name=label_column).set_axis(frame.index)], axis=1)


def _read_features(features: Any, rows: int, name: str) -> Tensor:
    path = as_path(features)
    array = read_array(path) if path else _to_numpy(features)
    source = str(path or "The array of features")
    require(
        array.shape[:1] == (rows,),
        f"{source} has shape {array.shape}, but {name} has {rows:,} rows. Give one for each, in order.",
    )
    check_feature_size(rows, array.size // rows)
    return as_features(array, source)


def _to_numpy(values: Any) -> np.ndarray:
    if isinstance(values, Tensor):
        # NumPy has no bfloat16.
        return (values.float() if values.is_floating_point() else values).numpy(force=True)
    if hasattr(values, "toarray"):  # A sparse matrix, such as TF-IDF.
        check_feature_size(*values.shape)
        return values.toarray()
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError(f"The features must be numbers of shape (rows, dimensions): {error}") from error
