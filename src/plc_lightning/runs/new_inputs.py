"""New data for a trained run, from a file or from memory, prepared as its training rows were."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from plc_lightning.data.arrays import read_array
from plc_lightning.data.augment import BatchTransform
from plc_lightning.data.preprocessing import NewRows, Preprocessing, read_new_rows
from plc_lightning.errors import InputError, require

NewData = str | Path | pd.DataFrame | np.ndarray | torch.Tensor | Sequence[str | Path]


@contextmanager
def new_rows(preprocessing: Preprocessing, data: NewData, **options: Any) -> Iterator[NewRows]:
    """`options` go to `read_new_rows`. Data in memory passes through a file: one reader serves both."""
    if isinstance(data, str | Path):
        path = Path(data).expanduser()
        require(
            path.exists(), f"{str(data)[:200]} does not exist. Give a table, an image or a folder of images."
        )
        if "pixels" not in preprocessing or path.suffix.lower() != ".npy":
            yield read_new_rows(preprocessing, path, **options)
            return
        data = read_array(path)
    require(len(data), "There are no rows to predict.")
    if isinstance(data, torch.Tensor):
        data = data.detach().cpu().numpy()
    if isinstance(data, np.ndarray) and data.dtype.kind in "biuf" and "pixels" in preprocessing:
        yield _pixel_rows(preprocessing["pixels"], data)
        return
    with tempfile.TemporaryDirectory() as scratch:
        path = _saved(preprocessing, data, Path(scratch))
        try:
            rows = read_new_rows(preprocessing, path, **options)
        except InputError as error:
            raise InputError(str(error).replace(str(path), "the data")) from error
        yield rows


def _saved(preprocessing: Preprocessing, data: Any, folder: Path) -> Path:
    if isinstance(data, np.ndarray) and data.dtype.kind in "biuf":
        np.save(folder / "rows.npy", data)
        return folder / "rows.npy"
    images = [each.get("column") or "path" for each in preprocessing.get("images", ())]
    images += [preprocessing["pixels"]["column"] or "path"] if "pixels" in preprocessing else []
    if not isinstance(data, pd.DataFrame):
        columns = [*images, *(each["column"] for each in preprocessing.get("texts", ()))]
        require(
            len(columns) == 1 and not preprocessing.get("columns"),
            "A list will do only for a run on one text or one image a row. Give a DataFrame or a file.",
        )
        data = pd.DataFrame({columns[0]: [None if each is None else str(each) for each in data]})
    for name in set(images) & set(data.columns):
        data = data.assign(
            **{name: data[name].map(lambda path: str(Path(path).absolute()), na_action="ignore")}
        )
    try:
        data.rename(columns=str).to_parquet(folder / "rows.parquet", index=False)
    except (pa.ArrowException, ValueError) as error:
        raise InputError(f"Give each column a name of its own and values of one type: {error}") from error
    return folder / "rows.parquet"


def _pixel_rows(pixels: dict[str, Any], array: np.ndarray) -> NewRows:
    channels, height, width = shape = tuple(pixels["shape"])
    if array.shape[1:] == (height, width):
        array = array[:, None].repeat(channels, axis=1)
    elif array.shape[1:] != shape and array.shape[1:] == (height, width, channels):
        array = array.transpose(0, 3, 1, 2)
    require(
        array.shape[1:] == shape and array.dtype == np.uint8,
        f"This run takes an array of uint8 images of shape (rows, {channels}, {height}, {width}), "
        f"not {array.dtype} of shape {array.shape}. Image files may have any size.",
    )
    given = pixels["transform"]
    transform = BatchTransform(tuple(given["mean"]), tuple(given["std"]), given["crop"])
    return NewRows(pa.table({"row": range(len(array))}), torch.tensor(array.copy()), transform)
