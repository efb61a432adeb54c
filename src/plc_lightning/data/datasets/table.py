"""A user's own table as a data set: images, text, and numeric and categorical columns."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import torch

from plc_lightning.correction.label_evidence import LabelEvidence
from plc_lightning.data.datasets.frozen_features import standardised
from plc_lightning.data.datasets.holdout import (
    SplitNames,
    check_fractions,
    declared_clean,
    draw_splits,
    hold_out,
    named_splits,
)
from plc_lightning.data.datasets.table_evidence import Cleaned, SpeltEvidence
from plc_lightning.data.datasets.table_labels import TableFile, TableLabels, check_clean, read_labels
from plc_lightning.data.datasets.table_rows import TableRows, raw_images, raw_texts
from plc_lightning.data.features.choice import as_names, choose_inputs
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.preprocessing import Pixels, Preprocessing, RawTexts
from plc_lightning.data.features.row_inputs import RowInputs
from plc_lightning.data.features.stored import StoredFeatures
from plc_lightning.data.files.arrays import as_path
from plc_lightning.data.files.cells import as_text
from plc_lightning.data.files.classes import UNLABELLED
from plc_lightning.data.files.evidence.descriptions import read_descriptions
from plc_lightning.data.files.formats.tables import is_table_folder, read_table, table_format
from plc_lightning.data.files.keys import best_key
from plc_lightning.data.files.options import CONFIG_KEYS
from plc_lightning.data.record import DataRecord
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
    split_column: str | Literal[False] | None = None,
    val_path: str | Path | None = None,
    test_path: str | Path | None = None,
    true_label_column: str | None = None,
    score_on_true_labels: SplitNames = None,
    clean: SplitNames = None,
    trusted: str | Path | None = None,
    votes: str | Path | None = None,
    classes: str | Path | None = None,
    _raw_texts: bool = False,
    _raw_images: bool = False,
    _device: str = "auto",
    _begun: Preprocessing | None = None,
    _cleaned: Cleaned | None = None,
) -> DataRecord:
    """Features as `plc-clean` makes them: float32 (rows, dimensions). Unlabelled rows are left out.

    conf/data/table.yaml explains the arguments. With `_raw_texts` or `_raw_images`, nothing is encoded: the
    model reads those itself. `_begun` is the preprocessing of the stored run that this one continues.
    `_cleaned` stands in for the table, if `path` is a cleaning folder.

    Example:
        >>> record = read_table_data("reviews.csv", text_column="text", _encoder="char-ngrams")
        >>> record.classes, record.key_column
        (('bad', 'good'), 'id')
    """
    check_fractions(val_fraction, test_fraction)
    scored = named_splits(score_on_true_labels, "data.score_on_true_labels") - {"train"}
    clean_splits = named_splits(clean, "data.clean") | scored
    require(
        not score_on_true_labels or (true_label_column and scored),
        "data.score_on_true_labels takes [val], [test] or both, and needs data.true_label_column.",
    )
    named = {None: None if _cleaned else path, "val": val_path, "test": test_path}
    label = _cleaned.table.label_column if _cleaned else str(label_column)
    files = [TableFile(_cleaned.table)] if _cleaned else []
    files += [
        _read_file(
            Path(file).expanduser(), split, label, encoding, sheet, split_column, bool(votes and not split)
        )
        for split, file in named.items()
        if file is not None
    ]
    table, spelt = files[0].table, _cleaned.evidence if _cleaned else SpeltEvidence()
    spelt = spelt.with_files(table, as_path(trusted), as_path(votes), encoding)
    labels, words = read_labels(files, true_label_column, spelt), []
    if descriptions := as_path(classes):
        words = read_descriptions(descriptions, label, labels.classes, encoding, log.warning)
    inputs, rows, tables = RowInputs(), None, [file.table for file in files]
    unreadable = (
        dict.fromkeys(_cleaned.unreadable.tolist(), "The cleaner could not read it.") if _cleaned else {}
    )
    if _cleaned and isinstance(form := _cleaned.preprocessing, FeaturePipeline):
        is_raw = _raw_texts or _raw_images
        inputs = form.find(table) if is_raw else form.find_unencoded(table)
        chosen = (
            _choose_preprocessing(inputs, None, _raw_texts, _raw_images, _device, None) if is_raw else form
        )
        rows = TableRows(tables, inputs, chosen, _device, _cleaned.embeddings)
    # With stored features, the caller puts them in the place of empty ones.
    elif not (_features or _cleaned):
        trained = np.where(labels.splits == "train", labels.given, UNLABELLED)[: len(table.cells)]
        ignored = [*as_names(ignore_columns), *as_names(true_label_column)]
        inputs = choose_inputs(
            table, trained, log.warning, image_column, text_column, ignored, option=CONFIG_KEYS
        )
        preprocessing = _choose_preprocessing(inputs, _encoder, _raw_texts, _raw_images, _device, _begun)
        rows = TableRows(tables, inputs, preprocessing, _device)

    kept, targets, splits = _choose_rows(
        labels, unreadable | (rows.unreadable if rows else {}), scored, val_fraction, test_fraction
    )
    require(
        rows or _cleaned or len(kept) == len(labels.given),
        f"With data.features, every row of {table.source} needs a label. Remove the others.",
    )
    check_clean(targets, labels.true[kept], splits, clean_splits)
    train = kept[splits == "train"]
    require(len(train), f"{table.source} has no labelled training row. Give some rows the split 'train'.")
    if rows:
        rows.fit(train)
    values, texts = (rows.inputs(kept), rows.texts(kept)) if rows else (torch.empty(len(kept), 0), None)
    record = hold_out(values, torch.from_numpy(targets), labels.classes, 0, 0, splits=splits, texts=texts)
    if _cleaned and isinstance(_cleaned.preprocessing, StoredFeatures):
        own = {name: _cleaned.embeddings[0][kept[splits == name]] for name in record.splits}
        record = standardised(record, own, _cleaned.preprocessing, _begun)
    key, fitted = (
        best_key(table, next(iter(inputs.images), None)),
        rows.preprocessing if rows else record.preprocessing,
    )
    record = replace(record, evidence=_evidence(labels, train, rows, words, _cleaned))
    return replace(
        declared_clean(record, clean_splits),
        transform=fitted.transform if isinstance(fitted, Pixels) else None,
        preprocessing=fitted,
        key_column=key or "row",
        label_column=table.label_column,
        train_names=as_text(table.cells[key]).take(train).to_pylist() if key else [*map(str, train)],
        true_labels=torch.from_numpy(labels.true[train]) if _audits(labels, train, clean_splits) else None,
    )


def _evidence(
    labels: TableLabels, train: np.ndarray, rows: TableRows | None, words: list[str], cleaned: Cleaned | None
) -> LabelEvidence:
    if cleaned and not words:
        blank = np.full(len(cleaned.table.cells), np.nan)
        by_class = [cleaned.name_scores.get(name, blank)[train] for name in labels.classes]
        scores = np.column_stack(by_class) if cleaned.name_scores else None
    else:
        scores = rows.name_scores(words or labels.classes, train) if rows else None
    if words and scores is None:
        log.warning(
            "data.classes is not used. It needs a frozen encoder that reads text, and words for two classes."
        )
    return replace(
        labels.evidence.of_rows(train),
        name_scores=None if scores is None else torch.from_numpy(scores).float(),
        descriptions=tuple(words),
        embedding_widths=rows.embedding_widths if rows else None,
    )


def _choose_preprocessing(
    inputs: RowInputs,
    encoder: str | None,
    reads_text: bool,
    reads_images: bool,
    device: str,
    begun: Preprocessing | None,
) -> FeaturePipeline | RawTexts | Pixels:
    if reads_text:
        return raw_texts(inputs)
    if reads_images and not encoder:
        return raw_images(inputs)
    # A run keeps the features that it began with, whatever the default encoder has since become.
    if isinstance(begun, FeaturePipeline) and begun.reads(inputs):
        return begun
    return FeaturePipeline.choose(inputs, encoder, CONFIG_KEYS, device)


def _read_file(
    path: Path,
    split: str | None,
    label_column: str,
    encoding: str,
    sheet: str | None,
    split_column: str | Literal[False] | None,
    labels_optional: bool,
) -> TableFile:
    require(
        not path.is_dir() or is_table_folder(path),
        f"{path} is no table, and plc-clean did not write it. For a folder of images, give data=folder.",
    )
    table = read_table(
        path,
        [label_column],
        encoding,
        sheet=sheet if split is None or table_format(path) == "xlsx" else None,
        split_column=None if split else split_column,
        labels_optional=labels_optional,
        option=CONFIG_KEYS,
    )
    require(len(table.cells), f"{path} has a header but no rows.")
    for note in table.notes:
        log.warning(note)
    return TableFile(table, split)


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
    kept = np.flatnonzero(usable & ~labels.evidence.dropped)
    # A check teaches, so its row is never drawn to score.
    splits, drawn = (
        labels.splits[kept],
        (labels.evidence.checked[kept] == UNLABELLED) | (labels.splits[kept] != "train"),
    )
    splits[drawn] = draw_splits(
        torch.from_numpy(labels.given[kept[drawn]]), val_fraction, test_fraction, splits[drawn]
    )
    targets = np.where(np.isin(splits, [*scored]), labels.true[kept], labels.given[kept])
    known = targets != UNLABELLED
    for split in scored:
        require(
            known[splits == split].any(),
            f"No {split} row has a true label. Fill some in, or take it out of data.score_on_true_labels.",
        )
    if left_out := len(usable) - known.sum():
        reasons = [
            f"Left out {left_out:,} rows that are unlabelled, unreadable or dropped.",
            *dict.fromkeys(unreadable.values()),
        ]
        log.warning("\n  ".join(reasons[:21]))
    return kept[known], targets[known], splits[known]


def _audits(labels: TableLabels, train: np.ndarray, clean: set[str]) -> bool:
    # Training labels that are declared clean are their own truth, in every row.
    return "train" not in clean and bool((labels.true[train] != UNLABELLED).any())
