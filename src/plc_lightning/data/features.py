"""Train on features in place of a data set's own inputs."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import Tensor

from plc_lightning.data.arrays import as_features, read_array
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import require


def with_stored_features(record: DataRecord, path: Path) -> DataRecord:
    stored, rows = read_array(path), record.source_rows()
    expected = sum(map(len, rows.values()))
    require(
        stored.shape[:1] == (expected,),
        f"{path} has shape {stored.shape}, but this data set needs {expected:,} rows: "
        "the training rows, validation included, then the test rows.",
    )
    features = as_features(stored, str(path))
    return _with_inputs(record, {name: features[positions] for name, positions in rows.items()})


def standardised(record: DataRecord) -> DataRecord:
    """Every feature gets mean 0 and deviation 1 over the training rows."""
    inputs = {name: split.inputs for name, split in record.splits.items() if isinstance(split.inputs, Tensor)}
    mean, std = inputs["train"].mean(0), inputs["train"].std(0, correction=0)
    scale = std.where(std > 0, 1)
    return _with_inputs(record, {name: (values - mean).div_(scale) for name, values in inputs.items()})


def _with_inputs(record: DataRecord, inputs: dict[str, Tensor]) -> DataRecord:
    splits: dict[str, Any] = {
        name: replace(split, inputs=inputs[name]) for name, split in record.splits.items()
    }
    return replace(record, transform=None, **splits)
