"""A table with a label column, from a file in any of the formats, or from a data frame."""

import os
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Literal

import pandas as pd
import pyarrow as pa

from plc_lightning.data.files.cells import (
    check_size,
    distinct_names,
    find_column,
    from_series,
    matching,
)
from plc_lightning.data.files.formats import hugging_face, parquet
from plc_lightning.data.files.formats.crowds import with_votes
from plc_lightning.data.files.formats.labelling_tools import RESPONSES
from plc_lightning.data.files.formats.rows import FileRows, Request
from plc_lightning.data.files.formats.text_files import COMPRESSIONS, format_suffix
from plc_lightning.data.files.image_folders import list_image_tree, list_images
from plc_lightning.data.files.labelled_table import LabelledTable, with_splits, with_tags
from plc_lightning.data.files.options import FLAGS, OptionNames
from plc_lightning.errors import require

#: The name of a format, which cleaning folders store → the module that reads and writes it.
MODULES = {
    "csv": "delimited",
    "json": "json_rows",
    "xlsx": "workbook",
    "parquet": "parquet",
    "hugging_face": "hugging_face",
}
#: Suffix → format. Any other file is taken for delimited text.
FORMATS = {
    **dict.fromkeys(parquet.SUFFIXES, "parquet"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    ".xlsx": "xlsx",
}
OTHER_FORMATS = {
    *(".xls", ".xlsm", ".xlsb", ".ods"),
    *(".npy", ".npz", ".pt", ".pkl", ".tar", ".arrow", ".feather"),
}
NAME_THE_LABELS = "Name the column of labels with --label-column (label_column in Python)."


def read_table(
    source: Path | pd.DataFrame,
    label_names: Sequence[str] = ("label",),
    encoding: str = "utf-8",
    fix: str | None = None,
    *,
    sheet: str | None = None,
    split_column: str | Literal[False] | None = False,
    tag_separator: str | None = None,
    labels_optional: bool = False,
    header_names: Sequence[str] = (),
    annotator_columns: Sequence[str] | None = None,
    option: OptionNames = FLAGS,
) -> LabelledTable:
    """The label column is the first of `label_names` that the table has; `fix` is the advice if none.

    `header_names` are other columns by which the header line is known, where labels are optional.
    `split_column` is as for `with_splits`. With `annotator_columns`, even none, the layouts of labelling
    tools are understood, and the table has one row an item.

    Example:
        >>> read_table(Path("reviews.csv"), ["sentiment", "label"]).labels[:2].to_pylist()
        ['good', 'bad']
    """
    if fix is None:
        fix = (
            NAME_THE_LABELS
            if option is FLAGS
            else f"Name the column of labels with {option('label_column')}."
        )
    require(
        tag_separator != "", f"{option('tag_separator')} is empty. Give the mark between tags, such as '|'."
    )
    name = "The data frame" if isinstance(source, pd.DataFrame) else str(source)
    kind = "frame" if isinstance(source, pd.DataFrame) else table_format(source)
    require(sheet is None or kind == "xlsx", f"{name} is not a workbook. Leave out {option('sheet')}.")
    by_item = annotator_columns is not None
    label_names = [*label_names, *(each + RESPONSES for each in label_names if by_item)]
    request = Request(label_names, encoding, sheet, labels_optional, fix, option, header_names)
    if isinstance(source, pd.DataFrame):
        check_size(*source.shape, name)
        columns = [from_series(series) for _, series in source.items()]
        rows = FileRows(pa.table(columns, names=[str(column) for column in source.columns]))
    else:
        rows = format_module(kind).read(source, request)
    names = rows.cells.column_names
    wanted = rows.label_column or next((label for label in label_names if matching(names, label)), None)
    if wanted is None and labels_optional:
        label_column = label_names[0]
    else:
        label_column = find_column(names, wanted or label_names[0], name, fix)
    cells = rows.cells.rename_columns(distinct_names(names))
    table = LabelledTable(
        cells, label_column, rows.split_column, None, rows.votes, rows.images, rows.lines, rows.notes
    )
    table = replace(table, source=name, folder=source.parent if isinstance(source, Path) else Path())
    if annotator_columns is not None:
        table = with_votes(table, annotator_columns, request)
    table = with_splits(table, split_column, option)
    return with_tags(table, tag_separator, by_item) if table.has_labels else table


def read_image_folder(
    root: Path, label_column: str = "label", labels_optional: bool = False
) -> LabelledTable:
    """A tree of images as a table: `path`, the label, and `split` if the tree has splits."""
    require(
        label_column not in ("path", "split"),
        "A folder's labels are its subfolders' names. Leave out --label-column.",
    )
    tree = list_image_tree(root, labels_optional)
    table = image_table(root, tree.paths)
    cells = table.cells.append_column(label_column, _file_names(tree.labels))
    if tree.splits is None:
        return replace(table, cells=cells, label_column=label_column)
    cells = cells.append_column("split", pa.array(tree.splits))
    return replace(table, cells=cells, label_column=label_column, split_column="split")


def image_table(root: Path, names: Sequence[str]) -> LabelledTable:
    """Unlabelled images, by their paths relative to `root`."""
    check_size(len(names), 1, root)
    paths = [f"{root}/{name}" for name in names]
    cells = pa.table({"path": _file_names(names)})
    return LabelledTable(cells, "label", images={"path": lambda: paths}, source=str(root))


def _file_names(names: Sequence[str]) -> pa.Array:
    # A file's name need not be valid UTF-8, but a table's text must.
    return pa.array([os.fsencode(name).decode(errors="backslashreplace") for name in names])


def is_table_folder(folder: Path) -> bool:
    """Whether the folder is one table, rather than a tree of images."""
    if hugging_face.is_saved_dataset(folder):
        return True
    # A tree of images may have a Parquet file in it, and a data set a picture for its README.
    return bool(parquet.list_files(folder)) and len({Path(name).parent for name in list_images(folder)}) < 2


def table_format(path: Path) -> str:
    """A key of MODULES."""
    require(path.exists(), f"{path} does not exist. Check the path.")
    if path.is_dir() and is_table_folder(path):
        return "hugging_face" if hugging_face.is_saved_dataset(path) else "parquet"
    kind = suffix_format(path)
    require(
        path.is_file() and kind,
        f"{path} is not a CSV, TSV, .xlsx, JSON or Parquet file, nor a Hugging Face data set. "
        "Save the table in one of those formats.",
    )
    return str(kind)


def suffix_format(path: Path) -> str | None:
    kind = FORMATS.get(format_suffix(path), "csv")
    is_packed = path.suffix.lower() in COMPRESSIONS and kind in ("parquet", "xlsx")
    return None if is_packed or format_suffix(path) in OTHER_FORMATS else kind


def format_module(kind: str) -> ModuleType:
    # On first use: openpyxl alone takes a quarter of a second to load.
    return import_module(f"{__package__}.{MODULES[kind]}")
