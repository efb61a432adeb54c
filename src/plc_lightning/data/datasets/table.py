"""A user's own table as a data set: image paths, text, or numeric and categorical columns."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from plc_lightning.data.features import standardised
from plc_lightning.data.holdout import hold_out
from plc_lightning.data.record import DataRecord
from plc_lightning.data.tabular.cells import as_text
from plc_lightning.data.tabular.classes import UNLABELLED, number_classes
from plc_lightning.data.tabular.table_files import read_table
from plc_lightning.data.tabular.table_inputs import Columns, choose_inputs
from plc_lightning.errors import InputError, require

log = logging.getLogger(__name__)


def _with_config_keys(message: str) -> str:
    """The readers' advice names the flags of `plc-clean`. Here the same options are config keys."""
    message = re.sub(r"--(label|image|text)-column", r"data.\1_column", message)
    message = re.sub(r"--ignore-column (.+)\.$", r"data.ignore_columns=[\1].", message)
    return message.replace("--encoding ", "data.encoding=").replace("--features", "data.features")


def _tell(message: str) -> None:
    log.warning(_with_config_keys(message))


@contextmanager
def _errors_with_config_keys() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(_with_config_keys(str(error))) from error


@_errors_with_config_keys()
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
    inputs = choose_inputs(table, labels, file.parent, _tell, image_column, text_column, ignore_columns)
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
