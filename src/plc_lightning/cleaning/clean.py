"""`clean_labels`: from a user's data to corrected labels and a page to review them."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from plc_lightning.cleaning.examine import examine
from plc_lightning.cleaning.folder.earlier_checks import carry_checks, earlier_findings, set_aside
from plc_lightning.cleaning.folder.export import check_export, export_outcome
from plc_lightning.cleaning.folder.files import (
    check_folder,
    claimed,
    is_cleaning_folder,
    last_settings,
    write_folder,
)
from plc_lightning.cleaning.job import prepare
from plc_lightning.cleaning.reopen import reopen
from plc_lightning.cleaning.rows.corrected_table import corrected_frame
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.cleaning.source import read_source
from plc_lightning.cleaning.terminal import tell_outcome
from plc_lightning.correction.model.evidence import DEFAULT_MIN_CONFIDENCE
from plc_lightning.data.features.choice import as_names
from plc_lightning.data.files.arrays import as_path
from plc_lightning.errors import require

log = logging.getLogger(__name__)


def clean_labels(
    data: Any = None,
    labels: Any = None,
    *,
    out: str | Path | None = None,
    label_column: str = "label",
    features: Any = None,
    image_column: str | Sequence[str] | None = None,
    text_column: str | Sequence[str] | None = None,
    ignore_columns: Sequence[str] = (),
    split_column: str | None = None,
    tag_separator: str | None = None,
    sheet: str | None = None,
    trusted: str | Path | pd.DataFrame | None = None,
    votes: str | Path | pd.DataFrame | np.ndarray | None = None,
    annotator_columns: Sequence[str] = (),
    classes: str | Path | pd.DataFrame | Mapping[Any, str] | None = None,
    pred_probs: Any = None,
    export: str | Path | None = None,
    encoder: str | Path | None = None,
    encoding: str = "utf-8",
    device: str = "auto",
    min_confidence: float | None = None,
    change_test_rows: bool | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Find and correct wrong labels. The input is never changed. docs/cleaning.md has the files' formats.

    Args:
        data: A folder of images, a table or a data set on disk; a data frame; features of shape (rows,
            dimensions); a list of texts or image paths; or a folder that this function wrote, to which
            `trusted`, `min_confidence`, `change_test_rows` and `export` apply.
        labels: One label a row, where `data` has none. None, NaN and "" mark unlabelled rows.
        out: The folder for corrected.csv, review.html and summary.json. Without it nothing is written,
            except that a cleaning folder is rewritten in place. Checks that it holds are kept.
        label_column: Matched in any letter case.
        features: An array or `.npy` file with a row for each row of the table. No column is then a feature.
        image_column, text_column: The columns of images and of text, where the guess is wrong.
        ignore_columns: Columns that are not features.
        split_column: The column that says `train`, `val` or `test`, where the guess is wrong.
        tag_separator: For multi-label data, the mark between the tags in a cell.
        sheet: Of a workbook.
        trusted: A file or data frame of checked labels: a key column and the label column.
        votes: A file or data frame of annotators' labels, or an array of shape (rows, annotators).
        annotator_columns: Columns of `data` that each hold one annotator's labels.
        classes: Words for the classes: a file or data frame of `label,description`, or a dict.
        pred_probs: Out-of-fold probabilities of shape (rows, classes), in the sorted order of the labels; or
            a file or data frame with a column named after each class.
        export: Where to write the cleaned data, in the form in which it came.
        encoder: A hub name or a folder, for images or text. With `features`, the one that made them.
        encoding: Of text files, except `trusted`, which is UTF-8.
        device: Where the encoder runs: auto, cpu, cuda, cuda:1 or mps.
        min_confidence: A label changes when the suggested class is at least this likely to be right.
            0.4 by default. A further round or an export keeps the folder's own.
        change_test_rows: Whether the rows of a test split may be changed. By default they are only reported.
        seed: For the training, and for the audit's sample.

    Returns:
        The rows and columns of `data`, then given_label, corrected_label, changed, suggested_label,
        confidence, label_quality, status, duplicate_group, outlier_score and overlaps_with.
        Labels are strings.

    Example:
        >>> table = clean_labels("reviews.csv", text_column="text", encoder="char-ngrams", out="cleaned/")
        >>> table.loc[table.changed, ["id", "given_label", "corrected_label"]].head(1).to_numpy().tolist()
        [['r9', 'good', 'bad']]
    """
    require(
        min_confidence is None or 0 <= min_confidence <= 1,
        f"--min-confidence is a probability, from 0 to 1, not {min_confidence}.",
    )
    require(0 <= seed < 2**32, f"--seed must be from 0 to {2**32 - 1}, not {seed}.")
    path, folder, target = as_path(data), as_path(out), as_path(export)
    ignored, voters, checked = (
        as_names(ignore_columns),
        as_names(annotator_columns),
        _table(trusted, "trusted"),
    )
    asked = {"min_confidence": min_confidence, "change_test_rows": change_test_rows}
    asked = {name: value for name, value in asked.items() if value is not None}
    if path and is_cleaning_folder(path):
        options = (labels, features, image_column, text_column, split_column, tag_separator, sheet)
        require(
            all(option is None for option in (*options, votes, classes, pred_probs, encoder))
            and not (ignored or voters or seed or label_column != "label"),
            f"{path} is a cleaning folder, to which only --trusted, --min-confidence, --change-test-rows, "
            "--export and --out apply. For any other option, give the original input.",
        )
        kept = last_settings(path) if asked or target or checked is not None else {}
        outcome = reopen(path, folder or path, checked, target, *_settings(kept | asked))
        return _finish(outcome, folder or path, target, None)

    files = [*filter(None, map(as_path, (data, features, trusted, votes, classes, pred_probs)))]
    if folder:
        check_folder(folder, files)
    cast = _table(pd.DataFrame(votes) if isinstance(votes, np.ndarray) else votes, "votes")
    if pred_probs is not None and labels is None and cast is None and _is_flat(data):
        data, labels = None, data
    if data is None:
        require(labels is not None or cast is not None, "Give the data to clean, or labels and `pred_probs`.")
        data, ignored = _bare_rows(labels, cast), [*ignored, "row"]
    source = read_source(
        data,
        labels,
        features,
        str(label_column),
        encoding,
        split_column=split_column,
        tag_separator=tag_separator,
        sheet=sheet,
        labels_optional=(cast is not None or bool(voters)) and label_column == "label",
    )
    if target:
        check_export(source.origin, target, files, [folder])
    words = classes if isinstance(classes, Mapping) else _table(classes, "classes")
    job = prepare(
        source,
        checked,
        image_column,
        text_column,
        ignored,
        encoder=encoder,
        device=device,
        votes=cast,
        annotator_columns=voters,
        descriptions=words,
        probs=pred_probs,
    )
    if device not in ("auto", "cpu"):
        from plc_lightning.data.embeddings.devices import choose_device  # Late: it loads torch.

        choose_device(device)
    if folder:
        check_folder(folder, files, has_votes=job.votes is not None)
    with claimed(folder) if folder else nullcontext():
        earlier = earlier_findings(folder) if folder else None
        carried, homeless = carry_checks(earlier, source.table, job.labels) if earlier else ({}, {})
        if carried:
            log.info(
                f"The {len(carried):,} checks in {folder} are kept. To start without them, name a new folder."
            )
        findings, stored = examine(replace(job, checks=carried | job.checks), seed, bool(folder), device)
        outcome = Outcome(findings, *_settings(asked))
        if folder:
            if earlier:
                set_aside(earlier, homeless, folder)
            write_folder(outcome, folder, stored)
    return _finish(outcome, folder, target, source.frame)


def _table(value: Any, name: str) -> Path | pd.DataFrame | None:
    if value is None or isinstance(value, pd.DataFrame):
        return value
    require(as_path(value), f"`{name}` is a file or a data frame, not a {type(value).__name__}.")
    return as_path(value)


def _settings(values: Mapping[str, Any]) -> tuple[float, bool]:
    return float(values.get("min_confidence", DEFAULT_MIN_CONFIDENCE)), bool(values.get("change_test_rows"))


def _is_flat(data: Any) -> bool:
    """Whether it can only be the labels, which cleanlab takes first."""
    if isinstance(data, list | tuple):
        return all(map(np.isscalar, data[:1]))
    return getattr(data, "ndim", None) == 1


def _bare_rows(labels: Any, votes: Path | pd.DataFrame | None) -> pd.DataFrame:
    rows: Any = votes if labels is None else labels
    require(
        hasattr(rows, "__len__"), "Without `data`, give `labels` as a list, or `votes` with a line a row."
    )
    return pd.DataFrame(
        index=rows.index if isinstance(rows, pd.Series) else None, data={"row": range(len(rows))}
    )


def _finish(
    outcome: Outcome, folder: Path | None, export: Path | None, own: pd.DataFrame | None
) -> pd.DataFrame:
    tell_outcome(outcome, folder)
    if export:
        export_outcome(outcome, export)
    return corrected_frame(outcome, own)
