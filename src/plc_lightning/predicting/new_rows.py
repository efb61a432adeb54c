"""New data for a trained run, from a file or from memory, prepared as its training rows were."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from torch import Tensor

from plc_lightning.data.augment import BatchTransform
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.preprocessing import Pixels, RawTexts
from plc_lightning.data.features.row_inputs import RowInputs
from plc_lightning.data.features.stored import StoredFeatures
from plc_lightning.data.features.unusual_values import far_rows, unparsed, warn_of_unknown_values
from plc_lightning.data.files.arrays import as_matrix, as_path, is_tensor, to_numpy
from plc_lightning.data.files.cells import as_text, matching
from plc_lightning.data.files.evidence.matching import class_finder
from plc_lightning.data.files.formats.tables import image_table, is_table_folder, read_table
from plc_lightning.data.files.image_folders import IMAGE_SUFFIXES, list_images
from plc_lightning.data.files.keys import best_key
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.images import ImageFiles
from plc_lightning.errors import InputError, require
from plc_lightning.models.pieces import Text
from plc_lightning.runs.model_file import ModelFile

NewData = str | Path | pd.DataFrame | np.ndarray | Tensor | Sequence[str | Path]
#: A row of stored features is far if most of them are so many deviations from the training rows' means.
FAR_DEVIATIONS = 20

log = logging.getLogger(__name__)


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
    texts: Sequence[Text] | None = None
    #: By row, why it is too unlike the training rows to be predicted, though it can be read.
    far: dict[int, str] = field(default_factory=dict)
    #: What the rows were read from, which may have their labels.
    table: LabelledTable | None = None
    #: Their cells, unless the inputs are a user's own features.
    cells: RowInputs | None = None

    def hashes(self) -> np.ndarray:
        features = np.asarray(self.inputs) if self.cells is None else None
        return (self.cells or RowInputs()).row_hashes(as_text(self.keys[0]).to_pylist(), features)


def read_new_rows(
    model: ModelFile,
    data: NewData,
    features: Path | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    device: str = "auto",
) -> NewRows:
    """The rows of `data`, as the run's network takes them.

    `features` is a `.npy` file with a row for each of the table's, for a run on such a file.
    """
    form, path = model.preprocessing, as_path(data)
    if form is None:
        raise InputError(
            "The run's reader has its own preprocessing. Apply that yourself, and use load_network."
        )
    if path:
        require(
            path.exists(), f"{str(data)[:200]} does not exist. Give a table, an image or a folder of images."
        )
        is_array = path.suffix.lower() == ".npy"
    else:
        require(len(data), "There are no rows to predict.")  # type: ignore[arg-type]
        is_array = is_tensor(data) or (isinstance(data, np.ndarray) and data.dtype.kind in "biuf")
    if isinstance(form, StoredFeatures):
        require(
            features or is_array,
            f"This run trained on {form.width:,} stored features a row. Give a .npy file of them, as the "
            "input or with --features.",
        )
        table = None if is_array else _read(model, path or data, encoding, sheet)
        return _stored_rows(form, model, table, features or data)
    if isinstance(form, Pixels) and is_array:
        return _pixel_array(form, to_numpy(data))
    require(
        not (features or is_array),
        "This run did not train on stored features. Give the table or the images themselves.",
    )
    table = _read(model, path or data, encoding, sheet)
    inputs = form.find(table)
    keys = _keys(model, table, len(table.cells), next(iter(inputs.of_kind("image")), None))
    if isinstance(form, FeaturePipeline):
        warn_of_unknown_values(form.numbers, form.categories, inputs)
        encoded = form.encode(inputs, device)
        return NewRows(
            keys,
            torch.from_numpy(form.matrix(encoded)),
            unreadable=unparsed(inputs) | encoded.unreadable(),
            far=far_rows(form.numbers, inputs),
            table=table,
            cells=inputs,
        )
    unreadable = form.unreadable(inputs)
    if isinstance(form, RawTexts):
        return NewRows(
            keys, torch.empty(len(keys), 0), None, unreadable, form.texts(inputs), table=table, cells=inputs
        )
    (paths,) = inputs.of_kind("image").values()
    readable = next((each for row, each in enumerate(paths) if row not in unreadable), "")
    require(readable, f"None of the {len(paths):,} images can be read. {unreadable.get(0)}")
    images = form.images([readable if row in unreadable else each for row, each in enumerate(paths)])
    return NewRows(keys, images, form.transform, unreadable, table=table, cells=inputs)


def _read(model: ModelFile, data: NewData, encoding: str, sheet: str | None) -> LabelledTable:
    assert model.preprocessing is not None
    form, columns = model.preprocessing, model.preprocessing.columns
    if isinstance(data, Path) and data.suffix.lower() in IMAGE_SUFFIXES and data.is_file():
        return image_table(data.parent, [data.name])
    if isinstance(data, Path) and data.is_dir() and not is_table_folder(data):
        require(names := list_images(data), f"{data} holds no images.")
        table = image_table(data, names)
        # Its folders are labels if they are named after the classes.
        find, folders = class_finder(model.classes), [Path(name).parts[0] for name in names]
        if all(find(each) is not None for each in {*folders}):
            table = replace(table, cells=table.cells.append_column(table.label_column, pa.array(folders)))
        return table
    if not isinstance(data, Path | pd.DataFrame):
        require(
            len(columns) == 1 and (not isinstance(form, FeaturePipeline) or form.media),
            "A list will do only for a run on one text or one image a row. Give a DataFrame or a file.",
        )
        data = pd.DataFrame({columns[0]: [None if each is None else str(each) for each in data]})
    # The header is the line that has a column of the training table.
    table = read_table(
        data,
        [model.label_column],
        encoding,
        sheet=sheet,
        tag_separator=model.tag_separator,
        labels_optional=True,
        header_names=columns,
    )
    require(len(table.cells), f"{table.source} has a header but no rows.")
    for note in table.notes:
        log.warning(note)
    return table


def _keys(
    model: ModelFile, table: LabelledTable | None, rows: int, image_column: str | None = None
) -> pa.Table:
    if table is not None:
        same = matching(table.cells.column_names, model.key_column)
        if key := next(iter(same), None) or best_key(table, image_column):
            return table.cells.select([key])
    return pa.table({"row": range(rows)})


def _stored_rows(
    form: StoredFeatures, model: ModelFile, table: LabelledTable | None, data: NewData
) -> NewRows:
    name = str(as_path(data) or "The array")
    features = as_matrix(to_numpy(data), name)
    shape = (len(table.cells if table else features), form.width)
    require(
        features.shape == shape,
        f"{name} has shape {features.shape}, not {shape}: a row an item, with the run's features.",
    )
    scaled = form.scaling.apply_(features)
    is_far = ((scaled > FAR_DEVIATIONS) | (scaled < -FAR_DEVIATIONS)).mean(1) > 0.5
    far = {
        row: f"Most features of row {row} lie far outside the training rows'. Were they made in the same way?"
        for row in np.flatnonzero(is_far & bool(form.scaling.mean)).tolist()
    }
    return NewRows(_keys(model, table, len(features)), torch.from_numpy(scaled), far=far, table=table)


def _pixel_array(form: Pixels, array: np.ndarray) -> NewRows:
    channels, height, width = form.shape
    if array.shape[1:] == (height, width):
        array = array[:, None].repeat(channels, axis=1)
    elif array.shape[1:] != form.shape and array.shape[1:] == (height, width, channels):
        array = array.transpose(0, 3, 1, 2)
    require(
        array.shape[1:] == form.shape and array.dtype == np.uint8,
        f"This run takes an array of uint8 images of shape (rows, {channels}, {height}, {width}), "
        f"not {array.dtype} of shape {array.shape}. Image files may have any size.",
    )
    return NewRows(pa.table({"row": range(len(array))}), torch.tensor(array.copy()), form.transform)
