"""Write a label buffer as `labels.csv` and `label_changes.csv`."""

from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import csv

from plc_lightning.atomic import replacing
from plc_lightning.correction.labels import CHANGE_COLUMNS, LabelBuffer


def write_label_files(folder: Path, labels: LabelBuffer, more_columns: dict[str, Any] | None = None) -> None:
    columns = {
        "index": range(len(labels)),
        "given_label": labels.given.numpy(),
        "corrected_label": labels.current.numpy(),
        **(more_columns or {}),
    }
    write_columns(folder / "labels.csv", columns)
    write_columns(
        folder / "label_changes.csv", dict(zip(CHANGE_COLUMNS, labels.changes.numpy().T, strict=True))
    )


def write_columns(path: Path, columns: dict[str, Any]) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        # Arrow would quote every name in the header.
        file.write(",".join(columns).encode() + b"\n")
        csv.write_csv(pa.table(columns), file, csv.WriteOptions(include_header=False))
