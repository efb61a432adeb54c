"""The labels of a user's training table and of its validation and test files: given, true, and by split."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from plc_lightning.data.datasets.table_evidence import RowEvidence, SpeltEvidence
from plc_lightning.data.files.cells import as_text, find_column, listed, matching, visible
from plc_lightning.data.files.classes import UNLABELLED, number_classes
from plc_lightning.data.files.evidence.matching import class_finder
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.options import CONFIG_KEYS
from plc_lightning.errors import InputError, require

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TableFile:
    table: LabelledTable
    #: The split of all its rows. None for the training table, which may name each row's.
    split: str | None = None

    @property
    def splits(self) -> np.ndarray:
        own = None if self.split else self.table.splits
        return np.full(len(self.table.cells), self.split or "train", "U5") if own is None else own


@dataclass(frozen=True)
class TableLabels:
    """The arrays have an item for each row of each file, in order. A label is a class number, or -1."""

    classes: list[str]
    given: np.ndarray
    true: np.ndarray
    splits: np.ndarray
    evidence: RowEvidence


def read_labels(
    files: Sequence[TableFile], true_column: str | None, spelt: SpeltEvidence, apart: Collection[str]
) -> TableLabels:
    first = files[0]
    for file in files:
        require(
            file.table.tags is None,
            f"{file.table.source} has lists of tags in {file.table.label_column!r}. "
            "Training needs one label a row.",
        )
        require(
            file.split is None or file.split not in first.splits,
            f"{first.table.source} has {file.split} rows of its own. "
            f"Remove them, or drop data.{file.split}_path.",
        )
    text = pa.concat_arrays([file.table.labels for file in files])
    classes, given = number_classes(text, log.warning, CONFIG_KEYS, apart)
    classes, evidence = RowEvidence.of(spelt, classes, len(given))
    require(
        len(classes) > 1,
        f"{first.table.source} needs two or more classes in {first.table.label_column!r}, not {classes}.",
    )
    true = (
        np.full_like(given, UNLABELLED) if true_column is None else _true_labels(files, true_column, classes)
    )
    splits = np.concatenate([file.splits for file in files])
    # In a held-out split, a check only puts right the label that scores.
    is_scored = (splits != "train") & (evidence.checked != UNLABELLED)
    given = np.where(is_scored, evidence.checked, evidence.filled(given))
    return TableLabels(classes, given, true, splits, evidence)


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


def _true_labels(files: Sequence[TableFile], column: str, classes: list[str]) -> np.ndarray:
    """They add no class: that would change the network, and the truth must not steer training."""
    first = files[0]
    name = find_column(
        first.table.cells.column_names, column, first.table.source, "Correct data.true_label_column."
    )
    require(
        name != first.table.label_column,
        f"data.true_label_column is the label column, {name!r}. If it is right, give data.clean=true.",
    )
    columns = []
    for cells in (file.table.cells for file in files):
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
