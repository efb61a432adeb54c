"""Write a label buffer as `labels.csv` and `label_changes.csv`."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import torch
from pyarrow import csv

from plc_lightning.correction.labels import CHANGE_COLUMNS, LabelBuffer
from plc_lightning.data.files.csv_writer import write_csv
from plc_lightning.errors import InputError


def write_label_files(
    folder: Path,
    labels: LabelBuffer,
    more_columns: dict[str, Any] | None = None,
    keys: dict[str, pa.Array] | None = None,
) -> None:
    """Write the labels and their changes.

    `more_columns` go into `labels.csv`, and the rows' `keys` into both.
    """
    columns = {
        "index": range(len(labels)),
        "given_label": labels.given.numpy(),
        "corrected_label": labels.current.numpy(),
        **(more_columns or {}),
        **(keys or {}),
    }
    write_csv(folder / "labels.csv", pa.table(columns))
    changes: dict[str, Any] = dict(zip(CHANGE_COLUMNS, labels.changes.numpy().T, strict=True))
    changes["confidence"] = pa.array(labels.change_confidence.double().numpy().round(4), from_pandas=True)
    changes |= {name: values.take(changes["index"]) for name, values in (keys or {}).items()}
    write_csv(folder / "label_changes.csv", pa.table(changes))


def read_label_files(folder: Path, labels: LabelBuffer) -> None:
    """Replay a finished run's changes on `labels`, which holds its given labels."""
    path = folder / "label_changes.csv"
    types = {**dict.fromkeys(CHANGE_COLUMNS, pa.int64()), "confidence": pa.float32()}
    # A column that the file lacks, such as the confidence, is read as unknown.
    wanted = csv.ConvertOptions(column_types=types, include_columns=list(types), include_missing_columns=True)
    try:
        table = csv.read_csv(
            path, parse_options=csv.ParseOptions(newlines_in_values=True), convert_options=wanted
        )
    except (OSError, pa.ArrowInvalid) as error:
        raise InputError(f"{path} is missing or damaged ({error}).") from error
    labels.changes = torch.stack([torch.tensor(table[name].to_numpy()) for name in CHANGE_COLUMNS], dim=1)
    labels.change_confidence = torch.tensor(table["confidence"].to_numpy())
    newest = dict(zip(table["index"].to_pylist(), table["new_label"].to_pylist(), strict=True))
    labels.current[list(newest)] = torch.tensor(list(newest.values()), dtype=torch.int64)
