"""Train on features in place of a data set's own inputs.

`begun` is the preprocessing of the stored run that this one continues, whose means and deviations stand.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from plc_lightning.data.embeddings.encoding import encode_pixels
from plc_lightning.data.features.pipeline import FeaturePipeline, is_cpu
from plc_lightning.data.features.preprocessing import Preprocessing
from plc_lightning.data.features.scaling import Scaling
from plc_lightning.data.features.stored import StoredFeatures
from plc_lightning.data.files.arrays import as_matrix, read_array
from plc_lightning.data.fingerprint import fingerprint
from plc_lightning.data.images import ImageFiles, typical_side
from plc_lightning.data.media.identity import identified
from plc_lightning.data.media.image import ImageColumn
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import InputError, require


def with_stored_features(record: DataRecord, path: Path, begun: Preprocessing | None = None) -> DataRecord:
    stored, rows = read_array(path), record.source_rows()
    expected = record.source_size or sum(map(len, rows.values()))
    order = (
        "the training rows, validation included, then the test rows"
        if record.train.rows is None
        else "one for each of your rows, in their order"
    )
    require(
        stored.shape[:1] == (expected,),
        f"{path} has shape {stored.shape}, but this data set needs {expected:,} rows: {order}.",
    )
    features = as_matrix(stored, str(path))
    inputs = {name: features[positions.numpy()] for name, positions in rows.items()}
    return standardised(record, inputs, StoredFeatures(features.shape[1]), begun)


def with_encoded_images(
    record: DataRecord, encoder: str, device: str = "auto", begun: Preprocessing | None = None
) -> DataRecord:
    """The record with a frozen encoder's features in place of its images, in every split."""
    images = record.train.inputs
    fast = is_cpu(device)
    if isinstance(images, ImageFiles):
        column = ImageColumn("path", encoder, typical_side(images.paths), fast, images.whole)
    elif isinstance(images, Tensor) and images.dtype == torch.uint8 and images.ndim == 4:
        column = ImageColumn("path", encoder, min(images.shape[2:]), fast, whole=True)
    else:
        raise InputError(f"The encoder {encoder} needs images, and this data set has none. Leave it out.")
    column = identified(begun.of_kind("image")[0] if isinstance(begun, FeaturePipeline) else column)
    encoded_from = f"{fingerprint(record)} {replace(column, encoder='')}"

    def encode(images: Any) -> np.ndarray:
        if isinstance(images, Tensor):
            return encode_pixels(images, encoder, device, fast=column.fast).numpy()
        features, faults = column.encode({column.column: images.paths}, device)
        require(not faults, "\n  ".join([f"{len(faults)} images cannot be read:", *[*faults.values()][:20]]))
        return features

    inputs = {name: encode(split.inputs) for name, split in record.splits.items()}
    return standardised(replace(record, encoded_from=encoded_from), inputs, FeaturePipeline((column,)), begun)


def standardised(
    record: DataRecord,
    inputs: dict[str, np.ndarray],
    preprocessing: FeaturePipeline | StoredFeatures,
    begun: Preprocessing | None,
) -> DataRecord:
    scaling = begun.scaling if isinstance(begun, FeaturePipeline | StoredFeatures) else None
    if scaling is None or len(scaling.mean) != inputs["train"].shape[1]:
        scaling = Scaling.fit(inputs["train"])
    splits: dict[str, Any] = {
        name: replace(split, inputs=torch.from_numpy(scaling.apply_(inputs[name])))
        for name, split in record.splits.items()
    }
    return replace(record, transform=None, preprocessing=replace(preprocessing, scaling=scaling), **splits)
