"""A user's own data as a data set: what the reader gives, in splits, and in the form that a network takes."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from plc_lightning.data.augment import IMAGENET_MEAN, IMAGENET_STD, BatchTransform
from plc_lightning.data.datasets.frozen_features import standardised
from plc_lightning.data.datasets.holdout import (
    SplitNames,
    check_fractions,
    declared_clean,
    hold_out,
    named_splits,
)
from plc_lightning.data.datasets.table_parts import BegunRun, read_parts
from plc_lightning.data.datasets.table_splits import choose_splits, find_copies, starting_labels
from plc_lightning.data.datasets.tag_sets import as_tag_sets
from plc_lightning.data.datasets.true_labels import check_clean, true_labels
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.preprocessing import Pixels, Preprocessing, RawTexts
from plc_lightning.data.features.row_inputs import RowInputs
from plc_lightning.data.features.stored import StoredFeatures
from plc_lightning.data.files.cells import as_text
from plc_lightning.data.files.options import CONFIG_KEYS
from plc_lightning.data.intake.columns import other_columns
from plc_lightning.data.intake.encoding import with_features
from plc_lightning.data.intake.options import ReadingOptions
from plc_lightning.data.intake.record import Intake
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import require


def read_table_data(
    path: str | Path,
    *,
    val_path: str | Path | None = None,
    test_path: str | Path | None = None,
    val_fraction: float = 0.1,
    test_fraction: float = 0.1,
    true_label_column: str | None = None,
    score_on_true_labels: SplitNames = None,
    clean: SplitNames = None,
    _encoder: str | None = None,
    _features: str | None = None,
    _raw_texts: bool = False,
    _raw_images: bool | Pixels = False,
    _device: str = "auto",
    _begun: BegunRun | None = None,
    _cleaned: Intake | None = None,
    **keys: Any,
) -> DataRecord:
    """Features as `plc-clean` makes them: float32 (rows, dimensions). Unlabelled rows are left out.

    `keys` are the reading options, and conf/data/table.yaml explains the others. With `_raw_texts` or
    `_raw_images`, nothing is encoded: the model reads those itself. `_cleaned` is the record of `path`, if
    that is a cleaning folder.

    Example:
        >>> record = read_table_data("reviews.csv", text_column="text", _encoder="char-ngrams")
        >>> record.classes, record.key_column
        (('bad', 'good'), 'id')
    """
    check_fractions(val_fraction, test_fraction)
    scored = named_splits(score_on_true_labels, "data.score_on_true_labels") - {"train"}
    clean_splits, begun = named_splits(clean, "data.clean") | scored, _begun or BegunRun()
    require(
        not score_on_true_labels or (true_label_column and scored),
        "data.score_on_true_labels takes [val], [test] or both, and needs data.true_label_column.",
    )
    is_raw = bool(_raw_texts or (_raw_images and not (_encoder or _features)))
    options = ReadingOptions.of(
        keys | {"encoder": _encoder, "features": _features},
        option=CONFIG_KEYS,
        device=_device,
        asks=_begun is None,
        encodes=not is_raw,
    )
    if true_label_column:
        options = replace(options, ignore_columns=[*options.ignore_columns, str(true_label_column)])
    parts, own_splits = read_parts(_cleaned or path, {"val": val_path, "test": test_path}, options, begun)
    tags: list[str] = []
    if parts[0].table.tags is not None:
        require(not true_label_column, "data.true_label_column is for one label a row. Leave it out.")
        parts, tags = as_tag_sets(parts)
    first, true = parts[0], true_labels(parts, true_label_column)
    raw = _raw_form(first, _raw_texts, _raw_images, begun.preprocessing) if is_raw else None
    if raw is None:
        has_names = _cleaned is None or options.classes is not None
        parts = [with_features(part, options, has_names and part is first) for part in parts]
    else:
        parts = [replace(part, inputs=raw.find(part.table)) for part in parts]
        parts = [replace(part, unreadable=part.unreadable | raw.unreadable(part.inputs)) for part in parts]
    if parts[0].inputs.names:
        first.notes(f"Training on {'your own features' if _features else parts[0].inputs}.")
    given = starting_labels(parts, own_splits)
    copies = find_copies(parts, given, begun, is_raw, is_cleaned=_cleaned is not None)
    splits = choose_splits(
        parts, given, true, own_splits, copies, scored, (val_fraction, test_fraction), begun
    )
    targets, kept = np.where(np.isin(splits, [*scored]), true, given), np.flatnonzero(splits != "")
    check_clean(targets[kept], true[kept], splits[kept], clean_splits)
    train = np.flatnonzero(splits == "train")
    require(
        len(train), f"{first.table.source} has no labelled training row. Give some rows the split 'train'."
    )
    first = parts[0].fitted(train)
    record = _in_splits([first, *parts[1:]], raw or first.form, targets, splits, begun)
    # A file of noisy labels, or of a folder's features, has an entry for each labelled row.
    places = torch.from_numpy(np.cumsum((given >= 0) | (splits != "")) - 1)
    placed: dict[str, Any] = {
        name: replace(each, rows=places[splits == name]) for name, each in record.splits.items()
    }
    evidence = replace(first.evidence, copies=copies[: len(first.given)], held_out=None)
    key, is_known = first.key_column, "train" not in clean_splits and (true[train] >= 0).any()
    names = as_text(first.table.cells[key]).take(train).to_pylist() if key else [*map(str, train)]
    own_features = (
        np.asarray(record.train.inputs) if isinstance(record.preprocessing, StoredFeatures) else None
    )
    record = replace(
        record,
        **placed,
        source_size=int(places[-1]) + 1,
        source_columns=sorted(other_columns(first.table, options.ignore_columns if _cleaned is None else ())),
        source_splits=splits.tolist(),
        evidence=evidence.with_classes(len(record.classes)).take(train),
        encoded_from=None if raw else _encoded_from([first, *parts[1:]], splits, _cleaned is not None),
        tags=tuple(tags),
        tag_separator=first.table.tag_separator,
        key_column=key or "row",
        label_column=first.table.label_column,
        train_names=names,
        train_hashes=first.inputs.take(train).row_hashes(names, own_features),
        # Training labels that are declared clean are their own truth, in every row.
        true_labels=torch.from_numpy(true[train]) if is_known else None,
    )
    return declared_clean(record, clean_splits)


def pixels_of(column: str, size: int = 64, flip: bool = False) -> Pixels:
    """Images that are read an eighth larger than `size`, so that a crop of that size can be trained on."""
    transform = BatchTransform(IMAGENET_MEAN, IMAGENET_STD, crop=size, flip=flip)
    return Pixels(column, (3, size + size // 8, size + size // 8), transform, whole=True)


def _raw_form(
    intake: Intake, reads_text: bool, pixels: bool | Pixels, begun: Preprocessing | None
) -> RawTexts | Pixels:
    if isinstance(begun, RawTexts | Pixels):
        return begun
    kind, words = ("text", "text") if reads_text else ("image", "images")
    columns = [*intake.inputs.of_kind(kind)]
    require(
        columns, f"This model reads {words}, and the table has none. Name the column with data.{kind}_column."
    )
    if reads_text:
        return RawTexts.of(intake.inputs)
    return replace(pixels, column=columns[0]) if isinstance(pixels, Pixels) else pixels_of(columns[0])


def _in_splits(
    parts: Sequence[Intake], form: Preprocessing, targets: np.ndarray, splits: np.ndarray, begun: BegunRun
) -> DataRecord:
    """The rows that have a split, with their inputs in this form."""
    kept, inputs = np.flatnonzero(splits != ""), torch.empty(len(splits), 0)
    if isinstance(form, FeaturePipeline):
        inputs = torch.from_numpy(
            np.concatenate([form.matrix(part.encoded) for part in parts if part.encoded])
        )
    elif isinstance(form, StoredFeatures):
        inputs = torch.from_numpy(np.concatenate([part.evidence.embeddings[0] for part in parts]))
    read = form.texts if isinstance(form, RawTexts) else RowInputs.joined_texts
    texts = [text for part in parts for text in read(part.inputs) if not isinstance(form, StoredFeatures)]
    images = [path for part in parts for column in part.inputs.of_kind("image").values() for path in column]
    record = hold_out(
        form.images([images[row] for row in kept]) if isinstance(form, Pixels) else inputs[kept],
        torch.from_numpy(targets[kept]),
        parts[-1].classes,
        0,
        0,
        form.transform if isinstance(form, Pixels) else None,
        splits=splits[kept],
        texts=[texts[row] for row in kept] if texts else None,
    )
    if not isinstance(form, StoredFeatures):
        return replace(record, preprocessing=form)
    own = {name: np.asarray(split.inputs) for name, split in record.splits.items()}
    return standardised(record, own, form, begun.preprocessing)


def _encoded_from(parts: Sequence[Intake], splits: np.ndarray, is_cleaned: bool) -> str | None:
    form = parts[0].form
    if not (isinstance(form, FeaturePipeline) and form.media):
        return None
    # A fingerprint stands for the encoder wherever it lies.
    encoders = [replace(each, encoder=each.fingerprint or each.encoder, column="") for each in form.media]
    digest = hashlib.sha256(f"{encoders}{splits.tolist()}".encode())
    for part in parts:
        # A cleaning folder holds its features, and its images may be gone.
        is_stored = is_cleaned and part is parts[0]
        digest.update((part.inputs.without([*part.inputs.media] * is_stored)).sha256().encode())
        for features in part.evidence.embeddings * is_stored:
            digest.update(features.data)
    return digest.hexdigest()
