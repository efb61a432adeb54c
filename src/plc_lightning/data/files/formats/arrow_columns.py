"""What Parquet files and Hugging Face data sets share: typed columns, class names and embedded images.

`features` is Hugging Face's description of the columns, as plain data: {"label": {"_type": "ClassLabel", …}}.
"""

import atexit
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.files.cells import as_text, check_size, distinct_names, is_list
from plc_lightning.data.files.formats.rows import Edits, FileRows, Label
from plc_lightning.data.files.image_folders import split_named
from plc_lightning.errors import InputError, require

Features = dict[str, Any]
#: Of all columns, images included, once unpacked.
MAX_UNPACKED_BYTES = 16_000_000_000


def check_bytes(size: int, source: object) -> None:
    require(
        size <= MAX_UNPACKED_BYTES,
        f"{source} unpacks to {size:,} bytes; the limit is {MAX_UNPACKED_BYTES:,}. Split it into parts.",
    )


def decode(parts: list[tuple[str | None, pa.Table, Features]], path: Path) -> FileRows:
    """One table, with names for class numbers and for images. A part is (split, rows, features)."""
    check_size(sum(len(table) for _, table, _ in parts), parts[0][1].num_columns, path)
    tables = [_with_class_names(table, features, path) for _, table, features in parts]
    try:
        cells = pa.concat_tables(tables, promote_options="permissive") if len(tables) > 1 else tables[0]
    except pa.ArrowException as error:
        raise InputError(f"The parts of {path} have different columns ({error}). Give one part.") from error
    images = {}
    for place, field in enumerate(cells.schema):
        if _holds_images(field, parts[0][2]):
            folder = path if path.is_dir() else path.parent
            images[field.name] = cache(partial(_unpack, cells[place], folder))
            cells = cells.set_column(place, field.name, as_text(pc.struct_field(cells[place], "path")))
    rows = FileRows(cells, images=dict(images))
    splits = [split for split, _, _ in parts]
    if len(set(splits)) == 1:
        return rows
    column = distinct_names([*cells.column_names, "split"])[-1]
    # A name that says nothing stays as it is, for the reader to ask about.
    names = [split_named(split or "train", loosely=True) or str(split) for split in splits]
    cells = cells.append_column(column, pa.array(np.repeat(names, [*map(len, tables)])))
    return replace(rows, cells=cells, split_column=column)


def relabel(table: pa.Table, features: Features, edits: Sequence[Edits], start: int) -> pa.Table:
    """The table, which starts at row `start` of the input, with its new labels and without dropped rows.

    `features` gains any new class.
    """
    rows = slice(start, start + len(table))
    for each in edits:
        _add_new_classes(features, each)
        table = _with_labels(table, features, each, rows)
    dropped = edits[0].dropped[rows]
    return table.filter(pa.array(~dropped)) if dropped.any() else table


def _with_labels(table: pa.Table, features: Features, edits: Edits, rows: slice) -> pa.Table:
    labels: list[Any] = list(edits.new[rows])
    if edits.column not in table.column_names:
        return table.append_column(edits.column, pa.array([label or None for label in labels]))
    place = table.column_names.index(edits.column)
    old, field = table[place], table.field(place)
    changed = [row for row, label in enumerate(edits.old[rows]) if label != labels[row]]
    if not changed:
        return table
    new = _typed([labels[row] for row in changed], field, class_names(features.get(edits.column)))
    order = np.arange(len(table))
    order[changed] = len(table) + np.arange(len(changed))
    if pa.types.is_dictionary(field.type):
        # The categories keep their order, and new ones follow.
        values = pa.chunked_array([*old.cast(new.type).chunks, new]).take(order).combine_chunks()
        categories = pa.concat_arrays([old.combine_chunks().dictionary, new.drop_null()]).unique()
        indices = pc.index_in(values, categories).cast(field.type.index_type)
        column = pa.DictionaryArray.from_arrays(indices, categories, ordered=field.type.ordered)
    else:
        column = pa.chunked_array([*old.chunks, new]).take(order)
    return table.set_column(place, field, column)


def _add_new_classes(features: Features, edits: Edits) -> None:
    if (names := class_names(features.get(edits.column))) is not None:
        used = chain.from_iterable([label] if isinstance(label, str) else label for label in edits.new)
        known = {"", *names}
        names += [label for label in dict.fromkeys(used) if label not in known]


def class_names(feature: Any) -> list[str] | None:
    """The classes of a ClassLabel, or of a list of them, however a version of `datasets` writes one."""
    if isinstance(feature, list) and feature:
        return class_names(feature[0])
    if not isinstance(feature, dict):
        return None
    return (
        feature.get("names") if feature.get("_type") == "ClassLabel" else class_names(feature.get("feature"))
    )


def _with_class_names(table: pa.Table, features: Features, path: Path) -> pa.Table:
    for place, field in enumerate(table.schema):
        if not (names := class_names(features.get(field.name))):
            continue
        column = table[place].combine_chunks()
        numbers = (column.flatten() if is_list(column) else column).fill_null(-1).to_numpy()
        if (unknown := numbers >= len(names)).any():
            first = int(unknown.argmax())
            row = pc.list_parent_indices(column)[first].as_py() if is_list(column) else first
            raise InputError(
                f"{path}, row {row}, has class {numbers[first]} in {field.name!r}, which names only "
                f"{len(names)} classes. Correct the row or the ClassLabel."
            )
        named = pa.array(names).take(pa.array(numbers, mask=numbers < 0))  # -1 marks an unlabelled row.
        if is_list(column):
            ends = np.cumsum([0, *pc.list_value_length(column).fill_null(0).to_numpy()])
            named = pa.LargeListArray.from_arrays(ends, named)
        table = table.set_column(place, field.name, named)
    return table.replace_schema_metadata()


def _typed(labels: list[Label], field: pa.Field, names: list[str] | None) -> pa.Array:
    kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    values: list[Any] = [None if label == "" else label for label in labels]
    if names is not None:
        numbers = {"": -1} | {name: number for number, name in enumerate(names)}
        values = [
            numbers[label] if isinstance(label, str) else [*map(numbers.get, label)] for label in labels
        ]
    try:
        return pa.array(values).cast(kind)
    except pa.ArrowException as error:
        raise InputError(
            f"A new label does not fit the column {field.name!r}, which holds {kind} ({error}). "
            "Respell the label, or store the column as text."
        ) from error


def _holds_images(field: pa.Field, features: Features) -> bool:
    # Audio and video are stored in the same way.
    described = features.get(field.name, {"_type": "Image"})
    is_file = pa.types.is_struct(field.type) and {part.name for part in field.type} == {"bytes", "path"}
    return is_file and described.get("_type") == "Image"


def _unpack(column: pa.ChunkedArray, folder: Path) -> list[str]:
    """The images as files that last as long as the process. One that is not embedded is found by its path."""
    scratch = tempfile.mkdtemp(prefix="plc-images-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    paths = []
    for row, cell in enumerate(column):
        image = cell.as_py() or {}
        if image.get("bytes"):
            path = Path(scratch, f"row-{row}")
            path.write_bytes(image["bytes"])
            paths.append(str(path))
        else:
            paths.append(str(folder / image["path"]) if image.get("path") else "")
    return paths
