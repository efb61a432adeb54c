"""A table with a label column, from a file in any of the formats, or from a data frame."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.files.cells import (
    check_size,
    distinct_names,
    find_column,
    from_series,
    is_text,
    listed,
    matching,
)
from plc_lightning.data.files.formats import hugging_face, parquet
from plc_lightning.data.files.formats.arrow_columns import relabel
from plc_lightning.data.files.formats.class_columns import (
    JOINTS,
    class_columns,
    edits_by_class,
    with_joined_labels,
)
from plc_lightning.data.files.formats.crowds import with_votes
from plc_lightning.data.files.formats.label_advice import label_advice
from plc_lightning.data.files.formats.labelling_tools import RESPONSES, tool_of
from plc_lightning.data.files.formats.rows import Edits, FileRows, NoLabelColumn, Request
from plc_lightning.data.files.formats.signatures import format_by_content
from plc_lightning.data.files.formats.text_files import COMPRESSIONS, format_suffix
from plc_lightning.data.files.image_folders import list_image_tree, list_images
from plc_lightning.data.files.labelled_table import LabelledTable, with_tags
from plc_lightning.data.files.options import FLAGS, OptionNames
from plc_lightning.errors import InputError, require

#: The name of a format, which cleaning folders store → the module that reads and writes it.
MODULES = {
    "csv": "delimited",
    "json": "json_rows",
    "xlsx": "workbook",
    "parquet": "parquet",
    "hugging_face": "hugging_face",
}
#: Suffix → format. Any other file is known by its content.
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
    tag_separator: str | None = None,
    labels_optional: bool = False,
    header_names: Sequence[str] = (),
    annotator_columns: Sequence[str] | None = None,
    option: OptionNames = FLAGS,
) -> LabelledTable:
    """Read a table in any format.

    Its labels are in the first of `label_names` that it has, or `fix` is the advice.

    `header_names` are other columns by which the header line is known, where labels are optional.
    With `annotator_columns`, even none, the layouts of labelling
    tools are understood, and the table has one row an item.

    Example:
        >>> read_table(Path("reviews.csv"), ["sentiment", "label"]).labels[:2].to_pylist()
        ['good', 'bad']
    """
    require(
        tag_separator != "", f"{option('tag_separator')} is empty. Give the mark between tags, such as '|'."
    )
    name = "The data frame" if isinstance(source, pd.DataFrame) else str(source)
    kind = "frame" if isinstance(source, pd.DataFrame) else table_format(source)
    require(sheet is None or kind == "xlsx", f"{name} is not a workbook. Leave out {option('sheet')}.")
    by_item = annotator_columns is not None
    label_names = [*label_names, *(each + RESPONSES for each in label_names if by_item)]
    request = Request(label_names, encoding, sheet, labels_optional, option, header_names)
    try:
        rows = _read_rows(source, kind, request)
        label_column = _label_column(rows, name, request)
    except NoLabelColumn as error:
        raise InputError(f"{error} {fix or _advice(source, kind, request)}") from None
    names = rows.cells.column_names
    cells = rows.cells.rename_columns(distinct_names(names))
    table = LabelledTable(
        cells, label_column, rows.split_column, None, rows.votes, rows.images, rows.lines, rows.notes
    )
    table = replace(table, source=name, folder=source.parent if isinstance(source, Path) else Path())
    if columns := class_columns(cells.column_names, label_column):
        table = with_joined_labels(table, columns, labels_optional)
    _refuse_whole_answers(table)
    if annotator_columns is not None:
        table = with_votes(table, annotator_columns, request)
    return with_tags(table, tag_separator, by_item) if table.has_labels else table


def _read_rows(source: Path | pd.DataFrame, kind: str, request: Request) -> FileRows:
    if isinstance(source, Path):
        return format_module(kind).read(source, request)
    check_size(*source.shape, "The data frame")
    columns = [from_series(series) for _, series in source.items()]
    return FileRows(pa.table(columns, names=[str(column) for column in source.columns]))


def _label_column(rows: FileRows, source: str, request: Request) -> str:
    names = rows.cells.column_names
    for wanted in [rows.label_column] if rows.label_column else request.label_names:
        if matching(names, wanted):
            return find_column(names, wanted, source)
        if class_columns(names, wanted):
            return wanted
    if request.labels_optional:
        return request.label_names[0]
    raise NoLabelColumn(
        f"{source} has no column {request.label_names[0]!r}. Its columns are {listed(names, 20)}."
    )


def _advice(source: Path | pd.DataFrame, kind: str, request: Request) -> str:
    """How to name the labels of a table that lacks the column that was asked for."""
    option = request.option
    with suppress(InputError):
        cells = _read_rows(source, kind, replace(request, labels_optional=True)).cells
        if advice := label_advice(cells, kind in ("csv", "xlsx"), option):
            return advice
    return NAME_THE_LABELS if option is FLAGS else f"Name the column of labels with {option('label_column')}."


def _refuse_whole_answers(table: LabelledTable) -> None:
    if not (table.has_labels and is_text(table.cells[table.label_column])):
        return
    if pc.any(pc.match_substring_regex(table.labels, r'^\[?\{"')).as_py():
        tool = tool_of(table.cells.column_names)
        raise InputError(
            f"{table.source} has whole answers in {table.label_column!r}, written as JSON"
            + (f" by {tool.name}, which are not read. " if tool else ". ")
            + (tool.json_fix if tool else "Put each line's one label in a column of its own.")
        )


def write_table(kind: str, source: Path, request: Request, edits: Edits, target: Path, name: str) -> None:
    """Write `source`, in the format `kind`, with its edits to `target`, which will be called `name`."""
    module, by_column = format_module(kind), [edits]
    if not edits.is_new and any(joint in edits.column for joint in JOINTS):
        cells = module.read(source, request).cells
        if columns := class_columns(cells.column_names, edits.column):
            by_column = edits_by_class(cells, columns, edits)
    module.write(source, request, by_column, target, name)


def edited_cells(cells: pa.Table, edits: Edits) -> pa.Table:
    """The cells of a table that was read from memory, with their edits."""
    own = [name for name in cells.column_names if name != edits.column]
    if not edits.is_new and (columns := class_columns(own, edits.column)):
        return relabel(cells.select(own), {}, edits_by_class(cells, columns, edits), 0)
    return relabel(cells, {}, [edits], 0)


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
    """The format of the table at `path`: a key of MODULES."""
    require(path.exists(), f"{path} does not exist. Check the path.")
    if path.is_dir() and is_table_folder(path):
        return "hugging_face" if hugging_face.is_saved_dataset(path) else "parquet"
    kind = suffix_format(path)
    require(
        path.is_file() and kind,
        f"{path} is not a CSV, TSV, .xlsx, JSON or Parquet file, nor a Hugging Face data set. "
        "Save the table in one of those formats.",
    )
    return format_by_content(path) if kind == "csv" else str(kind)


def suffix_format(path: Path) -> str | None:
    kind = FORMATS.get(format_suffix(path), "csv")
    is_packed = path.suffix.lower() in COMPRESSIONS and kind in ("parquet", "xlsx")
    return None if is_packed or format_suffix(path) in OTHER_FORMATS else kind


def format_module(kind: str) -> ModuleType:
    # On first use: openpyxl alone takes a quarter of a second to load.
    return import_module(f"{__package__}.{MODULES[kind]}")
