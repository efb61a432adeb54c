"""Train on features in place of a data set's own inputs."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import Tensor

from plc_lightning.data.arrays import as_features, read_array
from plc_lightning.data.images import ImageFiles, typical_side
from plc_lightning.data.preprocessing import describe, standardise
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import require


def with_stored_features(record: DataRecord, path: Path) -> DataRecord:
    stored, rows = read_array(path), record.source_rows()
    expected = sum(map(len, rows.values()))
    order = (
        "the training rows, validation included, then the test rows"
        if record.train.rows is None
        else "one for each of your rows, in their order"
    )
    require(
        stored.shape[:1] == (expected,),
        f"{path} has shape {stored.shape}, but this data set needs {expected:,} rows: {order}.",
    )
    features = as_features(stored, str(path))
    record = _with_inputs(record, {name: features[positions] for name, positions in rows.items()})
    return replace(record, preprocessing=describe(replace(record, preprocessing=None)))


def with_encoded_images(record: DataRecord, encoder: str, device: str = "auto") -> DataRecord:
    """The record with a frozen encoder's features in place of its images."""
    from plc_lightning.data.embeddings.encoding import encode_record

    encoded, images, described = (
        encode_record(record, encoder, device),
        record.train.inputs,
        dict(describe(record)),
    )
    pixels = described.pop("pixels")
    if isinstance(images, ImageFiles):
        side = typical_side([images.path(index) for index in range(len(images))])
    else:
        side = min(pixels["shape"][1:])
    described["images"] = [{"column": pixels["column"], "encoder": encoder, "side": side}]
    return replace(encoded, preprocessing=described)


def standardised(record: DataRecord, width: int | None = None) -> DataRecord:
    """Every feature, or the first `width`, gets mean 0 and deviation 1 over the training rows."""
    inputs = {name: split.inputs for name, split in record.splits.items() if isinstance(split.inputs, Tensor)}
    train = inputs["train"][:, :width]
    std = train.std(0, correction=0)
    fitted = {**describe(record), "mean": train.mean(0).tolist(), "scale": std.where(std > 0, 1).tolist()}
    scaled = {name: standardise(values.clone(), fitted) for name, values in inputs.items()}
    return replace(_with_inputs(record, scaled), preprocessing=fitted)


def _with_inputs(record: DataRecord, inputs: dict[str, Tensor]) -> DataRecord:
    splits: dict[str, Any] = {
        name: replace(split, inputs=inputs[name]) for name, split in record.splits.items()
    }
    return replace(record, transform=None, **splits)
