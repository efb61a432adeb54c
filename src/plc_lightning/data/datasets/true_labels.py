"""A column of true labels in a user's data. It scores the corrections, and never steers them."""

import logging
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from plc_lightning.data.files.cells import as_text, find_column, listed, matching, visible
from plc_lightning.data.files.classes import UNLABELLED
from plc_lightning.data.files.evidence.matching import class_finder
from plc_lightning.data.intake.record import Intake
from plc_lightning.errors import InputError, require

log = logging.getLogger(__name__)


def check_clean(labels: np.ndarray, true: np.ndarray, splits: np.ndarray, clean: Collection[str]) -> None:
    """Refuse to call a split clean when the true labels say otherwise, and warn of a noisy test score."""
    wrong = (true != UNLABELLED) & (labels != true)
    for split in ("train", "val", "test"):
        if not (count := int((wrong & (splits == split)).sum())):
            continue
        if split in clean:
            raise InputError(
                f"data.clean includes {split}, but {count:,} labels differ from data.true_label_column. "
                "Take the split out of data.clean, or name the true labels as data.label_column."
            )
        if split == "test":
            log.warning(
                f"{count:,} test labels differ from their true labels, but the test score uses them. "
                "To score on the true ones, give data.score_on_true_labels=[test]."
            )


def true_labels(parts: Sequence[Intake], column: str | None) -> np.ndarray:
    """The true class of each row of all parts, or -1. They add no class: that would change the network."""
    if column is None:
        return np.full(sum(len(part.given) for part in parts), UNLABELLED)
    first, classes = parts[0], parts[-1].classes
    name = find_column(
        first.table.cells.column_names, column, first.table.source, "Correct data.true_label_column."
    )
    require(
        name != first.table.label_column,
        f"data.true_label_column is the label column, {name!r}. If it is right, give data.clean=true.",
    )
    columns = []
    for cells in (part.table.cells for part in parts):
        own = matching(cells.column_names, name)
        columns.append(as_text(cells[own[0]] if own else pa.nulls(len(cells))))
    encoded = pa.concat_arrays(columns).dictionary_encode()
    values = encoded.dictionary.to_pylist()
    find = class_finder(classes)
    numbers = np.array([UNLABELLED if (number := find(value)) is None else number for value in values])
    unknown = [value for value, number in zip(values, numbers, strict=True) if number < 0 and visible(value)]
    require(
        not unknown or (numbers >= 0).any(),
        f"No true label in {name!r} ({listed(unknown, 3)}) is one of the classes ({listed(classes, 3)}). "
        "Spell both columns alike.",
    )
    if unknown:
        log.warning(f"True labels that are none of the classes count as unknown: {listed(unknown)}.")
    return numbers[encoded.indices.to_numpy()]
