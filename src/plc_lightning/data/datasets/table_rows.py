"""The inputs of a user's training table and of its validation and test files."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from plc_lightning.data.augment import IMAGENET_MEAN, IMAGENET_STD, BatchTransform
from plc_lightning.data.datasets.table_labels import TableFile
from plc_lightning.data.images import ImageFiles, unreadable_headers
from plc_lightning.data.tabular.columns import refit_columns
from plc_lightning.data.tabular.fitted_inputs import (
    apply_columns,
    describe_inputs,
    encode_media,
    find_inputs,
    joined_texts,
    with_columns,
)
from plc_lightning.data.tabular.options import CONFIG_KEYS
from plc_lightning.data.tabular.table_inputs import RowInputs
from plc_lightning.errors import require

log = logging.getLogger(__name__)

#: Images that are trained on as they are get the sizes of `data=folder`.
IMAGE_SIZE, IMAGE_CROP = 72, 64


@dataclass(frozen=True)
class TableRows:
    """One item for each row of each file, in order."""

    #: (rows, dimensions)
    features: Tensor
    #: The entries of the record's `preprocessing`.
    described: dict[str, Any] = field(default_factory=dict)
    unreadable: dict[int, str] = field(default_factory=dict)
    texts: list[str] | None = None
    #: Of images that the network reads itself.
    paths: list[str] | None = None

    @property
    def transform(self) -> BatchTransform | None:
        return BatchTransform(IMAGENET_MEAN, IMAGENET_STD, IMAGE_CROP, flip=True) if self.paths else None

    def inputs(self, rows: np.ndarray) -> Tensor | ImageFiles:
        return (
            ImageFiles((self.paths[row] for row in rows), IMAGE_SIZE) if self.paths else self.features[rows]
        )


def encoded_rows(files: Sequence[TableFile], inputs: RowInputs, encoder: str | None) -> TableRows:
    """The features of the images and texts. `with_fitted_columns` adds those of the other columns."""
    if inputs.columns and not inputs.media:
        inputs.columns.refuse_encoder(encoder, CONFIG_KEYS)
    described = describe_inputs(inputs, encoder)
    each_file = _in_every_file(files, inputs, described)
    log.warning(f"Training on {inputs}.")
    unreadable: dict[int, str] = {}
    blocks, start = [], 0
    for file, found in zip(files, each_file, strict=True):
        features, faults = encode_media(described, found, len(file.table.cells))
        blocks.append(features)
        unreadable |= {start + row: f"{file.path.name}: {fault}" for row, fault in faults.items()}
        start += len(features)
    texts = [text for found in each_file for text in joined_texts(found.texts)]
    return TableRows(torch.cat(blocks), described, unreadable, texts or None)


def with_fitted_columns(
    rows: TableRows, files: Sequence[TableFile], inputs: RowInputs, fit_rows: np.ndarray
) -> TableRows:
    """Means, deviations and categories come from `fit_rows` of the first file alone."""
    if inputs.columns is None or not rows.described.get("columns"):
        return rows
    first = refit_columns(inputs.columns.features, files[0].table.cells, fit_rows)
    columns = [first, *(apply_columns(first.fitted, file.table, file.path) for file in files[1:])]
    described = {**rows.described, "columns": first.fitted}
    return replace(rows, features=with_columns(rows.features, columns), described=described)


def text_rows(files: Sequence[TableFile], inputs: RowInputs) -> TableRows:
    require(inputs.texts, "This model reads text, and the table has none. Name it with data.text_column.")
    inputs = RowInputs(texts=inputs.texts)
    described = {"texts": [{"column": each.column} for each in inputs.texts], "raw_texts": True}
    texts = [text for found in _in_every_file(files, inputs, described) for text in joined_texts(found.texts)]
    log.warning(f"Training on {inputs}.")
    empty = {row: f"Row {row} has no text." for row, text in enumerate(texts) if not text}
    return TableRows(torch.empty(len(texts), 0), described, empty, texts)


def image_rows(files: Sequence[TableFile], inputs: RowInputs) -> TableRows:
    require(
        inputs.images, "This model reads images, and the table has none. Name them with data.image_column."
    )
    inputs = RowInputs(inputs.images[:1])
    described = {"images": [{"column": inputs.images[0].column}]}
    paths = [path for found in _in_every_file(files, inputs, described) for path in found.images[0].paths]
    log.warning(f"Training on {inputs}.")
    return TableRows(torch.empty(len(paths), 0), unreadable=unreadable_headers(paths), paths=paths)


def _in_every_file(
    files: Sequence[TableFile], first: RowInputs, described: dict[str, Any]
) -> list[RowInputs]:
    return [first, *(find_inputs(described, file.table, file.path) for file in files[1:])]
