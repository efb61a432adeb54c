"""Whatever a user gives to be cleaned, as one table with a label column. Nothing here loads torch."""

import os
import sys
from collections.abc import Sequence, Sized
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from plc_lightning.cleaning.origin import IMAGE_FOLDER, Origin, content_sha256
from plc_lightning.data.arrays import as_matrix, read_array
from plc_lightning.data.tabular.cells import matching
from plc_lightning.data.tabular.columns import check_feature_size
from plc_lightning.data.tabular.media import Images
from plc_lightning.data.tabular.table_files import (
    LabelledTable,
    is_table_folder,
    read_image_folder,
    read_table,
    table_format,
)
from plc_lightning.errors import InputError, require


@dataclass(frozen=True)
class Source:
    name: str
    table: LabelledTable
    #: Where relative image paths start.
    folder: Path = Path()
    #: The data frame that the user gave, so that its index and types can be handed back.
    frame: pd.DataFrame | None = None
    #: Those of a folder of images.
    images: Images | None = None
    #: float32 (rows, dimensions), where the user gave features.
    features: np.ndarray | None = None
    origin: Origin = field(default_factory=Origin)

    @property
    def splits(self) -> np.ndarray | None:
        return self.table.splits

    @property
    def votes(self) -> pa.Table | None:
        return self.table.votes

    @property
    def tags(self) -> list[list[str]] | None:
        return self.table.tags

    @property
    def notes(self) -> Sequence[str]:
        return self.table.notes


def as_path(value: Any) -> Path | None:
    # An unset shell variable would otherwise mean the working folder.
    require(not isinstance(value, str) or value, "A path is empty. Name a file or folder.")
    return Path(value).expanduser() if isinstance(value, str | os.PathLike) else None


def read_source(
    data: Any,
    labels: Any,
    features: Any,
    label_column: str,
    encoding: str,
    *,
    split_column: str | None = None,
    tag_separator: str | None = None,
    sheet: str | None = None,
    labels_optional: bool = False,
) -> Source:
    """The arguments are those of `clean_labels`. With `labels_optional`, every row may be unlabelled."""
    path, frame = as_path(data), None
    require(path is None or labels is None, f"{path} holds its own labels. Leave out `labels`.")
    if path and path.is_dir() and not is_table_folder(path):
        require(features is None, "--features needs a table, whose rows give the order of the features.")
        require(
            split_column is None and tag_separator is None and sheet is None,
            f"{path} is a folder of images. Leave out --split-column, --tag-separator and --sheet.",
        )
        return _read_folder(path, label_column, labels_optional)
    if path:
        require(path.suffix != ".npy", f"Give a table of labels as the input, and --features {path}.")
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
        encoding,
        sheet=sheet,
        split_column=split_column,
        tag_separator=tag_separator,
        labels_optional=labels_optional,
    )
    name = path.resolve().name if path and path.is_dir() else path.name if path else "data"
    require(len(table.cells), f"{name} has a header but no rows.")
    matrix = None if features is None else _read_features(features, len(table.cells), name)
    origin = replace(_origin(table), encoding=encoding, sheet=sheet, tag_separator=tag_separator)
    if path:
        origin = _located(origin, path, table_format(path))
    return Source(name, table, path.parent if path else Path(), frame, features=matrix, origin=origin)


def _origin(table: LabelledTable) -> Origin:
    return Origin(label_column=table.label_column, has_labels=table.has_labels)


def _located(origin: Origin, path: Path, kind: str) -> Origin:
    return replace(origin, format=kind, path=str(path.absolute()), sha256=content_sha256(path, kind))


def _read_folder(root: Path, label_column: str, labels_optional: bool) -> Source:
    table = read_image_folder(root, label_column, labels_optional)
    images, origin = Images("path", table.images["path"]()), _located(_origin(table), root, IMAGE_FOLDER)
    return Source(root.resolve().name, table, root, images=images, origin=origin)


def _is_array(data: Any) -> bool:
    return bool(getattr(data, "shape", ())) and not hasattr(data, "save_to_disk")


def _is_tensor(value: Any) -> bool:
    # Whoever has a tensor has loaded torch.
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def _unpack(data: Any, features: Any) -> tuple[pd.DataFrame, Any]:
    """An array or a list as a table and its features."""
    if not _is_tensor(data) and any(isinstance(item, str | os.PathLike) for item in islice(data, 100)):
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
    labels = to_numpy(labels) if _is_tensor(labels) else labels
    require(
        getattr(labels, "ndim", 1) == 1,
        f"`labels` must hold one label a row, not shape {getattr(labels, 'shape', None)}.",
    )
    require(len(labels) == len(frame), f"There are {len(frame):,} rows but {len(labels):,} labels.")
    if isinstance(labels, list | tuple):
        # As objects: NumPy would make one type of 1, "1" and None.
        labels = pd.Series([label.item() if _is_tensor(label) else label for label in labels], dtype=object)
    return pd.concat([frame, pd.Series(labels, name=label_column).set_axis(frame.index)], axis=1)


def _read_features(features: Any, rows: int, name: str) -> np.ndarray:
    path = as_path(features)
    array = read_array(path) if path else to_numpy(features)
    source = str(path or "The array of features")
    require(
        array.shape[:1] == (rows,),
        f"{source} has shape {array.shape}, but {name} has {rows:,} rows. Give one for each, in order.",
    )
    check_feature_size(rows, array.size // rows)
    return as_matrix(array, source)


def to_numpy(values: Any) -> np.ndarray:
    if _is_tensor(values):
        # NumPy has no bfloat16.
        return (values.float() if values.is_floating_point() else values).numpy(force=True)
    if hasattr(values, "toarray"):  # A sparse matrix, such as TF-IDF.
        check_feature_size(*values.shape)
        return values.toarray()
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError(f"The features must be numbers of shape (rows, dimensions): {error}") from error
