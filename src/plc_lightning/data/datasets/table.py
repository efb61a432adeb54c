"""A user's own table as a data set: images, text, and numeric and categorical columns."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch

from plc_lightning.correction.label_evidence import LabelEvidence
from plc_lightning.data.datasets.frozen_features import standardised
from plc_lightning.data.datasets.holdout import (
    SplitNames,
    check_fractions,
    declared_clean,
    hold_out,
    named_splits,
)
from plc_lightning.data.datasets.table_evidence import Cleaned, SpeltEvidence
from plc_lightning.data.datasets.table_labels import TableFile, TableLabels, check_clean, read_labels
from plc_lightning.data.datasets.table_rows import TableRows, raw_images, raw_texts
from plc_lightning.data.datasets.table_splits import choose_rows
from plc_lightning.data.features.choice import as_names, choose_inputs
from plc_lightning.data.features.copies import first_copies
from plc_lightning.data.features.groups import find_group_column, group_numbers
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.preprocessing import Pixels, Preprocessing, RawTexts
from plc_lightning.data.features.row_inputs import RowInputs
from plc_lightning.data.features.spellings import described_by, spellings_apart
from plc_lightning.data.features.stored import StoredFeatures
from plc_lightning.data.files.arrays import as_matrix, as_path, read_array
from plc_lightning.data.files.cells import as_text
from plc_lightning.data.files.classes import UNLABELLED, number_classes
from plc_lightning.data.files.evidence.abstentions import Abstain, without_abstentions
from plc_lightning.data.files.evidence.descriptions import read_descriptions
from plc_lightning.data.files.formats.tables import is_table_folder, read_table, table_format
from plc_lightning.data.files.keys import best_key
from plc_lightning.data.files.options import CONFIG_KEYS
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import require, unsaid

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
    group_column: str | Literal[False] | None = None,
    keep_columns: str | list[str] | None = None,
    val_path: str | Path | None = None,
    test_path: str | Path | None = None,
    true_label_column: str | None = None,
    score_on_true_labels: SplitNames = None,
    clean: SplitNames = None,
    trusted: str | Path | None = None,
    votes: str | Path | None = None,
    classes: str | Path | None = None,
    annotator_column: str | Literal[False] | None = None,
    abstain: Abstain = None,
    _raw_texts: bool = False,
    _raw_images: bool = False,
    _device: str = "auto",
    _begun: Preprocessing | None = None,
    _cleaned: Cleaned | None = None,
    _classes: Sequence[str] | None = None,
    _finds_copies: bool = True,
) -> DataRecord:
    """Features as `plc-clean` makes them: float32 (rows, dimensions). Unlabelled rows are left out.

    conf/data/table.yaml explains the arguments. With `_raw_texts` or `_raw_images`, nothing is encoded: the
    model reads those itself. `_begun` and `_classes` are those of the stored run that this one
    continues. `_cleaned` stands in for the table, if `path` is a cleaning folder.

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
            Path(file).expanduser(),
            split,
            label,
            encoding,
            sheet,
            split_column,
            bool(votes and not split),
            annotator_column if split is None else annotator_column and None,
        )
        for split, file in named.items()
        if file is not None
    ]
    table, spelt = files[0].table, _cleaned.evidence if _cleaned else SpeltEvidence()
    spelt = spelt.with_files(table, as_path(trusted), as_path(votes), encoding)
    if not _cleaned:
        cast = table.votes if spelt.votes is None else spelt.votes
        table, cast = without_abstentions(table, cast, abstain, log.warning, CONFIG_KEYS)
        files[0], spelt = TableFile(table), replace(spelt, votes=cast)
    ignored = [*as_names(ignore_columns), *as_names(true_label_column)]
    group = find_group_column(table, group_column, [*ignored, *as_names(keep_columns)], CONFIG_KEYS)
    if group is not None:
        log.warning(f"Rows that share a value of {group!r} stay in one split. It is not a feature.")
    stored = _stored_features(_cleaned, _features, sum(len(file.table.cells) for file in files))

    def choose(given: np.ndarray, tell: Callable[[str], None]) -> RowInputs:
        left_out = [*ignored, *as_names(group)]
        return choose_inputs(
            table,
            given,
            tell,
            image_column,
            text_column,
            left_out,
            keep_columns=keep_columns,
            option=CONFIG_KEYS,
        )

    def describe(some: np.ndarray) -> tuple[list[np.ndarray], np.ndarray | None]:
        if stored is not None:
            return [stored[some]], None
        own = choose(number_classes(table.labels, unsaid)[1], unsaid)
        return described_by(FeaturePipeline.choose(own, _encoder, CONFIG_KEYS, _device), own, _device)(some)

    known = _cleaned.classes if _cleaned else _classes
    apart = spellings_apart(table, describe) if known is None else known
    labels, words = read_labels(files, true_label_column, spelt, apart), []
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
        inputs = choose(trained, log.warning)
        preprocessing = _choose_preprocessing(inputs, _encoder, _raw_texts, _raw_images, _device, _begun)
        rows = TableRows(tables, inputs, preprocessing, _device)

    require(
        rows or _cleaned or (labels.given != UNLABELLED).all(),
        f"With data.features, every row of {table.source} needs a label. Remove the others.",
    )

    def copies_among(some: np.ndarray) -> np.ndarray:
        if not _finds_copies:
            return np.arange(len(some))
        return rows.copies(some) if rows else first_copies([stored[some]]) if stored is not None else some

    kept, targets, splits = choose_rows(
        labels,
        unreadable | (rows.unreadable if rows else {}),
        scored,
        (val_fraction, test_fraction),
        copies_among,
        None if group is None else group_numbers(tables, group),
    )
    check_clean(targets, labels.true[kept], splits, clean_splits)
    train = kept[splits == "train"]
    require(len(train), f"{table.source} has no labelled training row. Give some rows the split 'train'.")
    if rows:
        rows.fit(train)
    values, texts = (rows.inputs(kept), rows.texts(kept)) if rows else (torch.empty(len(kept), 0), None)
    record = hold_out(values, torch.from_numpy(targets), labels.classes, 0, 0, splits=splits, texts=texts)
    if _features:
        placed: dict[str, Any] = {
            name: replace(split, rows=torch.from_numpy(kept[splits == name]))
            for name, split in record.splits.items()
        }
        record = replace(record, source_size=len(labels.given), **placed)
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
        return begun if isinstance(begun, Pixels) else raw_images(inputs)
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
    annotator_column: str | Literal[False] | None,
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
        split_column=False if split else split_column,
        labels_optional=labels_optional,
        annotator_columns=None if annotator_column is False else as_names(annotator_column),
        option=CONFIG_KEYS,
    )
    require(len(table.cells), f"{path} has a header but no rows.")
    for note in table.notes:
        log.warning(note)
    if table.refuted is not None:
        table = table.without_labels(table.refuted)
    return TableFile(replace(table, votes=None) if annotator_column is False else table, split)


def _stored_features(cleaned: Cleaned | None, path: str | None, rows: int) -> np.ndarray | None:
    """The user's own, if they fit. The caller says what is wrong with those that do not."""
    if cleaned:
        return cleaned.embeddings[0] if isinstance(cleaned.preprocessing, StoredFeatures) else None
    array = read_array(Path(path).expanduser()) if path else None
    return as_matrix(array, str(path)) if array is not None and array.shape[:1] == (rows,) else None


def _audits(labels: TableLabels, train: np.ndarray, clean: set[str]) -> bool:
    # Training labels that are declared clean are their own truth, in every row.
    return "train" not in clean and bool((labels.true[train] != UNLABELLED).any())
