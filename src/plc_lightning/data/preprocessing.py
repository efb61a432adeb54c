"""How a run's rows became inputs, as plain data, and the same steps for new rows.

The description is a dict that JSON can hold. Beside `format_version` and `key_column` it has one of:

- `pixels`: the `column` of paths, if any, the images' `shape`, whether they are `squashed` to it rather than
  cropped, and the `transform`'s arguments;
- `stored_features`: how many features a row has in the user's own `.npy` file;
- `images`, `texts` and `columns`, as in `tabular.fitted_inputs`, with `raw_texts` if the model reads text.

`mean` and `scale` standardise the first so many features.
"""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from PIL import Image
from torch import Tensor

from plc_lightning.data.arrays import as_features, read_array
from plc_lightning.data.augment import BatchTransform
from plc_lightning.data.image_folders import IMAGE_SUFFIXES, list_images
from plc_lightning.data.images import ImageFiles, open_image, square_pixels, unreadable_headers
from plc_lightning.data.record import DataRecord
from plc_lightning.data.squashed_images import SquashedImages
from plc_lightning.data.tabular.cells import matching
from plc_lightning.data.tabular.columns import ColumnFeatures
from plc_lightning.data.tabular.fitted_inputs import encode_media, find_inputs, joined_texts, with_columns
from plc_lightning.data.tabular.keys import best_key
from plc_lightning.data.tabular.media import image_columns
from plc_lightning.data.tabular.table_files import LabelledTable, image_table, is_table_folder, read_table
from plc_lightning.errors import require

FORMAT_VERSION = 1
Preprocessing = dict[str, Any]


@dataclass(frozen=True)
class NewRows:
    #: One column: the input's own key, `path`, or `row` (from 0).
    keys: pa.Table
    #: float32 (rows, dimensions), or uint8 images that `transform` takes. An unreadable row's are arbitrary.
    inputs: Tensor | ImageFiles
    transform: BatchTransform | None = None
    #: By row, why it cannot be predicted.
    unreadable: dict[int, str] = field(default_factory=dict)
    #: For a model that reads text itself.
    texts: list[str] | None = None


def describe(record: DataRecord, image_column: str | None = None) -> Preprocessing:
    """The record's own description, or else that of its inputs as they are."""
    if record.preprocessing is not None:
        return record.preprocessing
    start = {"format_version": FORMAT_VERSION, "key_column": record.key_column}
    shape = list(record.train.inputs[0].shape)
    if record.transform is None:
        return {**start, "stored_features": shape[0]}
    transform = {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in asdict(record.transform).items()
    }
    squashed = isinstance(record.train.inputs, SquashedImages)
    pixels = {"column": image_column, "shape": shape, "squashed": squashed, "transform": transform}
    return {**start, "pixels": pixels}


def read_new_rows(
    preprocessing: Preprocessing,
    path: Path,
    features: Path | None = None,
    encoding: str = "utf-8",
    device: str = "auto",
    sheet: str | None = None,
) -> NewRows:
    """A table, an image, a folder of images or a `.npy` file, prepared as the training rows were.

    `features` is a `.npy` file with a row for each of the table's, for a run that trained on such a file.

    Example:
        >>> rows = read_new_rows(record.preprocessing, Path("new.csv"))
        >>> network(rows.inputs).argmax(1)
    """
    require(
        preprocessing.get("format_version") == FORMAT_VERSION,
        "This run was made by a newer plc-lightning. Upgrade to predict with it.",
    )
    stored = preprocessing.get("stored_features")
    is_array = path.suffix.lower() == ".npy"
    require(
        stored or not (features or is_array),
        "This run did not train on stored features. Give the table or the images themselves.",
    )
    if stored:
        require(
            features or is_array,
            f"This run trained on {stored:,} stored features a row. Give a .npy file of them, as the input "
            "or with --features.",
        )
        table = None if is_array else _read(preprocessing, path, encoding, sheet)
        return _stored_rows(preprocessing, table, features or path)
    table = _read(preprocessing, path, encoding, sheet)
    if pixels := preprocessing.get("pixels"):
        images = find_inputs({"images": [_with_own_column(pixels, table)]}, table, path).images[0]
        return _pixel_rows(pixels, images.paths, _keys(preprocessing, table, images.column))
    described = dict(preprocessing)
    if len(described.get("images", ())) == 1:
        described["images"] = [_with_own_column(described["images"][0], table)]
    inputs = find_inputs(described, table, path)
    keys = _keys(preprocessing, table, inputs.images[0].column if inputs.images else None)
    if preprocessing.get("raw_texts"):
        texts = joined_texts(inputs.texts)
        empty = {row: f"Row {row} has no text." for row, text in enumerate(texts) if not text}
        return NewRows(keys, torch.empty(len(texts), 0), unreadable=empty, texts=texts)
    if inputs.columns:
        _warn_of_unknown_values(inputs.columns.features)
    encoded, unreadable = encode_media(described, inputs, len(keys), device)
    encoded = with_columns(encoded, [inputs.columns.features] if inputs.columns else [])
    return NewRows(keys, standardise(encoded, preprocessing), unreadable=unreadable)


def standardise(features: Tensor, preprocessing: Preprocessing) -> Tensor:
    """In place."""
    mean, scale = (torch.tensor(preprocessing.get(name, [])) for name in ("mean", "scale"))
    features[:, : len(mean)].sub_(mean).div_(scale)
    return features


def _warn_of_unknown_values(features: ColumnFeatures) -> None:
    """Of gaps and categories that training never saw. Such rows still get a prediction."""
    for name, fitted in features.fitted.items():
        if name in features.numbers:
            unknown = np.isnan(features.numbers[name]) & (not fitted["has_gaps"])
            fault, remedy = "no number", "The training rows' mean stands in"
        else:
            unknown = (features.categories[name] == len(fitted["values"])) & (not fitted["has_others"])
            fault, remedy = "a value that no training row has", "It counts as none of the known values"
        if unknown.any():
            where = f"{unknown.sum():,} of {len(unknown):,} rows, first in row {unknown.argmax()} (from 0)"
            logging.getLogger(__name__).warning("Column %r has %s in %s. %s.", name, fault, where, remedy)


def _read(preprocessing: Preprocessing, path: Path, encoding: str, sheet: str | None) -> LabelledTable:
    if path.suffix.lower() in IMAGE_SUFFIXES and path.is_file():
        return image_table(path.parent, [path.name])
    if path.is_dir() and not is_table_folder(path):
        names = list_images(path)
        require(names, f"{path} holds no images.")
        return image_table(path, names)
    # The header is the line that has a column of the training table.
    media = [
        *preprocessing.get("images", ()),
        *preprocessing.get("texts", ()),
        preprocessing.get("pixels", {}),
    ]
    hints = [*filter(None, (each.get("column") for each in media)), *preprocessing.get("columns", ())]
    label = preprocessing.get("label_column", "label")
    table = read_table(path, [label], encoding, sheet=sheet, labels_optional=True, header_names=hints)
    require(len(table.cells), f"{path} has a header but no rows.")
    return table


def _with_own_column(images: dict[str, Any], table: LabelledTable) -> dict[str, Any]:
    """A run on one image a row takes a folder of images, or any table with a column of them."""
    names = table.cells.column_names
    found = matching(names, images["column"] or "path") or [*table.images, *image_columns(table.cells, names)]
    return {**images, "column": found[0]} if found else images


def _keys(
    preprocessing: Preprocessing, table: LabelledTable | None, image_column: str | None, rows: int = 0
) -> pa.Table:
    if table is not None:
        same = matching(table.cells.column_names, preprocessing["key_column"])
        if key := next(iter(same), None) or best_key(table, image_column):
            return table.cells.select([key])
        rows = len(table.cells)
    return pa.table({"row": range(rows)})


def _stored_rows(preprocessing: Preprocessing, table: LabelledTable | None, file: Path) -> NewRows:
    features = as_features(read_array(file), str(file))
    keys = _keys(preprocessing, table, None, len(features))
    shape = (len(keys), preprocessing["stored_features"])
    require(
        features.shape == shape,
        f"{file} has shape {tuple(features.shape)}, not {shape}: a row an item, with the run's features.",
    )
    return NewRows(keys, standardise(features, preprocessing))


def _pixel_rows(pixels: dict[str, Any], paths: Sequence[str], keys: pa.Table) -> NewRows:
    unreadable = unreadable_headers(paths)
    readable = next((path for row, path in enumerate(paths) if row not in unreadable), None)
    require(readable, f"None of the {len(paths):,} images can be read. {unreadable.get(0)}")
    paths = [str(readable) if row in unreadable else path for row, path in enumerate(paths)]
    arguments: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value for key, value in pixels["transform"].items()
    }
    channels, size = pixels["shape"][:2]
    if channels == 3:
        files = (SquashedImages if pixels.get("squashed") else ImageFiles)(paths, size)
        return NewRows(keys, files, BatchTransform(**arguments), unreadable)
    grey = [square_pixels(_grey(open_image(path, at_least=size)), size)[:1] for path in paths]
    return NewRows(keys, torch.stack(grey), BatchTransform(**arguments), unreadable)


def _grey(image: Image.Image) -> Image.Image:
    return image.convert("L").convert("RGB")
