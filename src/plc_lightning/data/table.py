"""A user's own table as a data set: image paths, text, or numeric and categorical columns."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from plc_lightning.data.cells import as_text
from plc_lightning.data.classes import UNLABELLED, number_classes
from plc_lightning.data.features import standardised
from plc_lightning.data.holdout import hold_out
from plc_lightning.data.record import DataRecord
from plc_lightning.data.table_files import read_table
from plc_lightning.data.table_inputs import Columns, choose_inputs
from plc_lightning.errors import require

log = logging.getLogger(__name__)


def read_table_data(
    path: str | Path,
    label_column: str = "label",
    image_column: str | None = None,
    text_column: str | None = None,
    ignore_columns: Sequence[str] = (),
    encoding: str = "utf-8",
    val_fraction: float = 0.1,
    test_fraction: float = 0.1,
    _encoder: str | None = None,
    _features: str | None = None,
) -> DataRecord:
    """Features as `plc-clean` makes them. Unlabelled rows are left out."""
    file = Path(path).expanduser()
    table = read_table(file, [str(label_column)], encoding)
    classes, labels = number_classes(as_text(table.cells[table.label_column]), log.warning)
    require(len(classes) > 1, f"{file} needs two or more classes in {table.label_column!r}, not {classes}.")
    usable = labels != UNLABELLED
    if _features:
        require(usable.all(), f"With data.features, every row of {file} needs a label. Remove the others.")
        # The caller puts the stored features in their place.
        return hold_out(
            torch.empty(len(labels), 0), torch.tensor(labels), classes, val_fraction, test_fraction
        )
    inputs = choose_inputs(table, labels, file.parent, log.warning, image_column, text_column, ignore_columns)
    log.warning(f"Training on {inputs}.")
    features, faults = inputs.encode(_encoder)
    usable[list(faults)] = False
    if not usable.all():
        reasons = [f"Left out {(~usable).sum():,} rows that are unlabelled or unreadable.", *faults.values()]
        log.warning("\n  ".join(reasons[:21]))
    rows = np.flatnonzero(usable)
    record = hold_out(
        features[rows],
        torch.from_numpy(labels[rows]),
        classes,
        val_fraction,
        test_fraction,
        names=[str(row) for row in rows],
    )
    return record if isinstance(inputs, Columns) else standardised(record)
