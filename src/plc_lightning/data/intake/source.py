"""Whatever a user gives to be cleaned, as one table with a label column. Nothing here loads torch."""

import os
from collections.abc import Sized
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from plc_lightning.data.files.arrays import as_matrix, as_path, check_feature_size, is_tensor, to_numpy
from plc_lightning.data.files.cells import matching
from plc_lightning.data.files.formats.tables import (
    is_table_folder,
    read_image_folder,
    read_table,
    table_format,
)
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.origin import IMAGE_FOLDER, Origin, content_sha256
from plc_lightning.data.intake.options import ReadingOptions
from plc_lightning.data.intake.splits import with_splits
from plc_lightning.errors import require


@dataclass(frozen=True)
class Source:
    name: str
    table: LabelledTable
    #: The data frame that the user gave, so that its index and types can be handed back.
    frame: pd.DataFrame | None = None
    #: float32 (rows, dimensions), where the user gave features.
    features: np.ndarray | None = None
    origin: Origin = field(default_factory=Origin)


def open_source(data: Any, options: ReadingOptions, labels: Any = None) -> Source:
    """The table in a file, a folder of images, a data frame, an array or a list, with its splits."""
    path, frame, features, option = as_path(data), None, options.features, options.option
    label_column, sheet = options.label_column, options.sheet
    has_votes = options.votes is not None or bool(options.annotator_columns)
    labels_optional = has_votes and label_column == "label"
    require(path is None or labels is None, f"{path} holds its own labels. Leave out `labels`.")
    if path and path.is_dir() and not is_table_folder(path):
        require(features is None, f"{option('features')} needs a table, whose rows give the features' order.")
        require(
            not options.split_column and options.tag_separator is None and sheet is None,
            f"{path} is a folder of images. Leave out {option('split_column')}, {option('tag_separator')} "
            f"and {option('sheet')}.",
        )
        table = read_image_folder(path, label_column, labels_optional)
        origin = _located(_origin(table), path, IMAGE_FOLDER)
        return Source(path.resolve().name, with_splits(table, options), origin=origin)
    if path:
        require(
            path.suffix != ".npy",
            f"Give a table of labels as the input, and {option('features', str(path))}.",
        )
    else:
        if not isinstance(data, pd.DataFrame):
            require(
                isinstance(data, list | tuple) or _is_array(data),
                f"Cannot clean this {type(data).__name__}. Give a path, a data frame, an array, or a list of "
                "texts. For a Hugging Face data set, give the folder that save_to_disk wrote.",
            )
            require(
                labels is not None or labels_optional,
                "An array needs its labels: clean_labels(features, labels).",
            )
            data, features = _unpack(data, features)
        frame = data if labels is None else _with_labels(data, labels, label_column)
    table = read_table(
        path or pd.DataFrame(frame),
        [label_column],
        options.encoding,
        sheet=sheet,
        tag_separator=options.tag_separator,
        labels_optional=labels_optional,
        annotator_columns=None if options.annotator_columns is False else options.annotator_columns,
        option=option,
    )
    if table.items is not None:
        frame = None  # Its rows are no longer the user's.
    name = path.resolve().name if path and path.is_dir() else path.name if path else "data"
    require(len(table.cells), f"{name} has a header but no rows.")
    matrix = None if features is None else read_features(features, table, name)
    origin = replace(
        _origin(table), encoding=options.encoding, sheet=sheet, tag_separator=options.tag_separator
    )
    if path:
        origin = _located(origin, path, table_format(path))
    return Source(name, with_splits(table, options), frame, features=matrix, origin=origin)


def _origin(table: LabelledTable) -> Origin:
    origin = Origin(label_column=table.label_column, has_labels=table.has_labels)
    return replace(origin, holds_votes=table.items is not None, annotator_column=table.annotator_column)


def _located(origin: Origin, path: Path, kind: str) -> Origin:
    return replace(origin, format=kind, path=str(path.absolute()), sha256=content_sha256(path, kind))


def _is_array(data: Any) -> bool:
    return bool(getattr(data, "shape", ())) and not hasattr(data, "save_to_disk")


def _unpack(data: Any, features: Any) -> tuple[pd.DataFrame, Any]:
    """An array or a list as a table and its features."""
    if not is_tensor(data) and any(isinstance(item, str | os.PathLike) for item in islice(data, 100)):
        return pd.DataFrame({"input": data}), features
    require(features is None, "The first argument is the features already. Leave out `features`.")
    array = to_numpy(data)
    return pd.DataFrame({"row": range(len(array))}), array


def _with_labels(frame: pd.DataFrame, labels: Any, label_column: str) -> pd.DataFrame:
    require(
        isinstance(labels, Sized) and not isinstance(labels, str),
        "`labels` is a list or array with one label a row. To name a column, give `label_column`.",
    )
    require(
        not matching([str(name) for name in frame.columns], label_column),
        f"The data frame has a column {label_column!r} already. Leave out `labels`, or drop the column.",
    )
    labels = to_numpy(labels) if is_tensor(labels) else labels
    require(
        getattr(labels, "ndim", 1) == 1,
        f"`labels` must hold one label a row, not shape {getattr(labels, 'shape', None)}.",
    )
    require(len(labels) == len(frame), f"There are {len(frame):,} rows but {len(labels):,} labels.")
    if isinstance(labels, list | tuple):
        # As objects: NumPy would make one type of 1, "1" and None.
        labels = pd.Series([label.item() if is_tensor(label) else label for label in labels], dtype=object)
    return pd.concat([frame, pd.Series(labels, name=label_column).set_axis(frame.index)], axis=1)


def read_features(features: Any, table: LabelledTable, name: str) -> np.ndarray:
    array, source = to_numpy(features), str(as_path(features) or "The array of features")
    rows = len(table.cells)
    if table.items is not None and array.shape[:1] == table.items.shape:
        array = array[np.unique(table.items, return_index=True)[1]]
    require(
        array.shape[:1] == (rows,),
        f"{source} has shape {array.shape}, but {name} has {rows:,} rows. Give one for each, in order.",
    )
    check_feature_size(rows, array.size // rows)
    return as_matrix(array, source)
