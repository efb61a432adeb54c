"""A user's own table as a data set: images, text, and numeric and categorical columns."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from plc_lightning.data.datasets.table_labels import TableFile, TableLabels, check_clean, read_labels
from plc_lightning.data.datasets.table_rows import (
    TableRows,
    encoded_rows,
    image_rows,
    text_rows,
    with_fitted_columns,
)
from plc_lightning.data.features import standardised
from plc_lightning.data.holdout import (
    SplitNames,
    check_fractions,
    declared_clean,
    draw_splits,
    hold_out,
    named_splits,
)
from plc_lightning.data.preprocessing import FORMAT_VERSION, describe
from plc_lightning.data.record import DataRecord
from plc_lightning.data.tabular.cells import as_text
from plc_lightning.data.tabular.classes import UNLABELLED
from plc_lightning.data.tabular.keys import best_key
from plc_lightning.data.tabular.options import CONFIG_KEYS
from plc_lightning.data.tabular.table_files import read_table, table_format
from plc_lightning.data.tabular.table_inputs import RowInputs, choose_all_inputs
from plc_lightning.errors import require

log = logging.getLogger(__name__)


def read_table_data(
    path: str | Path,
    label_column: str = "label",
    image_column: str | list[str] | None = None,
    text_column: str | list[str] | None = None,
    ignore_columns: Sequence[str] = (),
    encoding: str = "utf-8",
    val_fraction: float = 0.1,
    test_fraction: float = 0.1,
    _encoder: str | None = None,
    _features: str | None = None,
    *,
    sheet: str | None = None,
    split_column: str | None = None,
    val_path: str | Path | None = None,
    test_path: str | Path | None = None,
    true_label_column: str | None = None,
    score_on_true_labels: SplitNames = None,
    clean: SplitNames = None,
    _raw_texts: bool = False,
    _raw_images: bool = False,
    _as_released: bool = False,
) -> DataRecord:
    """Features as `plc-clean` makes them: float32 (rows, dimensions). Unlabelled rows are left out.

    conf/data/table.yaml explains the arguments. With `_raw_texts` or `_raw_images`, nothing is encoded: the
    model reads those itself. `_as_released` gives the inputs of version 0.1.0, so that its runs can resume:
    one kind of input, no splits of the user's, and statistics from all rows.

    Example:
        >>> record = read_table_data("reviews.csv", split_column="split", clean=["val", "test"])
    """
    check_fractions(val_fraction, test_fraction)
    scored = named_splits(score_on_true_labels, "data.score_on_true_labels") - {"train"}
    clean_splits = named_splits(clean, "data.clean") | scored
    require(
        not score_on_true_labels or (true_label_column and scored),
        "data.score_on_true_labels takes [val], [test] or both, and needs data.true_label_column.",
    )
    named = {None: path, "val": val_path, "test": test_path}
    files = [
        _read_file(Path(file).expanduser(), split, str(label_column), encoding, sheet, split_column)
        for split, file in named.items()
        if file is not None
    ]
    if _as_released:
        files = [TableFile(files[0].path, replace(files[0].table, split_column=None))]
    labels, table = read_labels(files, true_label_column), files[0].table
    inputs, rows = RowInputs(), TableRows(torch.empty(len(labels.given), 0))
    # With stored features, the caller puts them in the place of these empty ones.
    if not _features:
        inputs = choose_all_inputs(
            table,
            np.where(labels.splits == "train", labels.given, UNLABELLED)[: len(table.cells)],
            files[0].path.parent,
            log.warning,
            _names(image_column),
            _names(text_column),
            [*_names(ignore_columns), *_names(true_label_column)],
            option=CONFIG_KEYS,
        )
        if _as_released and inputs.media:
            inputs = (
                RowInputs(inputs.images[:1])
                if inputs.images and not text_column
                else RowInputs([], inputs.texts[:1])
            )
        if _raw_texts or (_raw_images and not _encoder):
            rows = (text_rows if _raw_texts else image_rows)(files, inputs)
        else:
            rows = encoded_rows(files, inputs, _encoder)
    kept, targets, splits = _choose_rows(labels, rows.unreadable, scored, val_fraction, test_fraction)
    require(
        not _features or len(kept) == len(labels.given),
        f"With data.features, every row of {files[0].path} needs a label. Remove the others.",
    )
    check_clean(targets, labels.true[kept], splits, clean_splits)
    train, encoded_width = kept[splits == "train"], rows.features.shape[1]
    require(len(train), f"{files[0].path} has no labelled training row. Give some rows the split 'train'.")
    rows = with_fitted_columns(rows, files, inputs, np.arange(len(table.cells)) if _as_released else train)
    record = hold_out(
        rows.inputs(kept),
        torch.from_numpy(targets),
        labels.classes,
        0,
        0,
        rows.transform,
        splits=splits,
        texts=rows.texts and [rows.texts[row] for row in kept],
    )
    image = inputs.images[0].column if inputs.images else None
    key = best_key(table, image)
    record = replace(
        declared_clean(record, clean_splits),
        key_column=key or "row",
        train_names=as_text(table.cells[key]).take(train).to_pylist() if key else [*map(str, train)],
        true_labels=torch.from_numpy(labels.true[train]) if _audits(labels, train, clean_splits) else None,
    )
    described = (
        describe(record, image) if rows.paths else {"format_version": FORMAT_VERSION, **rows.described}
    )
    described |= {"key_column": record.key_column, "label_column": table.label_column}
    record = replace(record, preprocessing=described)
    return standardised(record, encoded_width) if encoded_width else record


def _read_file(
    path: Path,
    split: str | None,
    label_column: str,
    encoding: str,
    sheet: str | None,
    split_column: str | None,
) -> TableFile:
    table = read_table(
        path,
        [label_column],
        encoding,
        sheet=sheet if split is None or table_format(path) == "workbook" else None,
        split_column=None if split else split_column,
        option=CONFIG_KEYS,
    )
    require(len(table.cells), f"{path} has a header but no rows.")
    for note in table.notes:
        log.warning(note)
    return TableFile(path, table, split)


def _choose_rows(
    labels: TableLabels,
    unreadable: dict[int, str],
    scored: set[str],
    val_fraction: float,
    test_fraction: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that are used, and the label and the split of each."""
    usable = (labels.given != UNLABELLED) | (np.isin(labels.splits, [*scored]) & (labels.true != UNLABELLED))
    usable[list(unreadable)] = False
    kept = np.flatnonzero(usable)
    splits = draw_splits(
        torch.from_numpy(labels.given[kept]), val_fraction, test_fraction, labels.splits[kept]
    )
    targets = np.where(np.isin(splits, [*scored]), labels.true[kept], labels.given[kept])
    known = targets != UNLABELLED
    for split in scored:
        require(
            known[splits == split].any(),
            f"No {split} row has a true label. Fill some in, or take it out of data.score_on_true_labels.",
        )
    if left_out := len(usable) - known.sum():
        reasons = [f"Left out {left_out:,} rows that are unlabelled or unreadable.", *unreadable.values()]
        log.warning("\n  ".join(reasons[:21]))
    return kept[known], targets[known], splits[known]


def _audits(labels: TableLabels, train: np.ndarray, clean: set[str]) -> bool:
    # Training labels that are declared clean are their own truth, in every row.
    return "train" not in clean and bool((labels.true[train] != UNLABELLED).any())


def _names(columns: str | Sequence[str] | None) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns or ())
