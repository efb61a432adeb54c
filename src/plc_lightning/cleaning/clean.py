"""`clean_labels`: from a user's data to corrected labels and a page to review them."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from plc_lightning.cleaning.batches import learnt_by
from plc_lightning.cleaning.examine import examine
from plc_lightning.cleaning.folder.earlier_checks import (
    carry_checks,
    earlier_findings,
    match_rows,
    place_rows,
    readable_findings,
    set_aside,
)
from plc_lightning.cleaning.folder.export import check_export, export_outcome
from plc_lightning.cleaning.folder.files import (
    check_folder,
    claimed,
    in_place_of,
    is_cleaning_folder,
    last_settings,
    outcome_at,
    write_folder,
)
from plc_lightning.cleaning.gate import is_within_bounds
from plc_lightning.cleaning.job import Job, prepare
from plc_lightning.cleaning.options import Options, with_earlier
from plc_lightning.cleaning.reopen import reopen
from plc_lightning.cleaning.rows.corrected_table import corrected_frame
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.cleaning.rows.summary import summarise
from plc_lightning.cleaning.source import Source, read_source
from plc_lightning.cleaning.terminal import tell_of_added_rows, tell_outcome
from plc_lightning.data.features.choice import as_names
from plc_lightning.data.files.arrays import as_path
from plc_lightning.data.files.cells import matching
from plc_lightning.data.files.evidence.abstentions import Abstain
from plc_lightning.errors import require

log = logging.getLogger(__name__)


def clean_labels(
    data: Any = None,
    labels: Any = None,
    *,
    out: str | Path | None = None,
    label_column: str | None = None,
    features: Any = None,
    image_column: str | Sequence[str] | None = None,
    text_column: str | Sequence[str] | None = None,
    ignore_columns: Sequence[str] = (),
    keep_columns: Sequence[str] = (),
    split_column: str | Literal[False] | None = None,
    group_column: str | Literal[False] | None = None,
    tag_separator: str | None = None,
    sheet: str | None = None,
    learn_from: str | Path | None = None,
    trusted: str | Path | pd.DataFrame | None = None,
    votes: str | Path | pd.DataFrame | np.ndarray | None = None,
    annotator_columns: Sequence[str] | Literal[False] = (),
    abstain: Abstain = None,
    classes: str | Path | pd.DataFrame | Mapping[Any, str] | None = None,
    pred_probs: Any = None,
    export: str | Path | None = None,
    encoder: str | Path | None = None,
    encoding: str | None = None,
    device: str = "auto",
    min_confidence: float | None = None,
    change_test_rows: bool | None = None,
    seed: int | None = None,
    max_wrong: float | None = None,
    max_wrong_in_class: float | None = None,
) -> pd.DataFrame:
    """Find and correct wrong labels. The input is never changed. docs/cleaning.md has the files' formats.

    Args:
        data: A folder of images, a table or a data set on disk; a data frame; features of shape (rows,
            dimensions); a list of texts or image paths; or a folder that this function wrote, to which
            `trusted`, `min_confidence`, `change_test_rows` and `export` apply.
        labels: One label a row, where `data` has none. None, NaN and "" mark unlabelled rows.
        out: The folder for corrected.csv, review.html and summary.json. Without it nothing is written,
            except that a cleaning folder is rewritten in place. Its checks and options are kept.
        label_column: Matched in any letter case. `label` by default.
        features: An array or `.npy` file with a row for each row of the table. No column is then a feature.
        image_column, text_column: The columns of images and of text, where the guess is wrong.
        ignore_columns: Columns that are not features.
        keep_columns: Columns that are features, though they seem to give the label away.
        split_column: The column that says `train`, `val` or `test`, where the guess is wrong. False is none.
        group_column: Likewise, the column that says which rows belong together, such as a patient's.
        tag_separator: For multi-label data, the mark between the tags in a cell.
        sheet: Of a workbook.
        learn_from: A folder that this function wrote for earlier rows. They and their checks help to judge
            `data`, and stay as they are.
        trusted: A file or data frame of checked labels: a key column and the label column.
        votes: A file or data frame of annotators' labels, or an array of shape (rows, annotators).
        annotator_columns: Columns of `data` that each hold one annotator's labels; or the one that says whose
            vote a line is. False says that each line is an item of its own, whatever its columns.
        abstain: The vote or label that stands for none. By default -1 among rules' votes. False is none.
        classes: Words for the classes: a file or data frame of `label,description`, or a dict.
        pred_probs: Out-of-fold probabilities of shape (rows, classes), in the sorted order of the labels; or
            a file or data frame with a column named after each class.
        export: Where to write the cleaned data, in the form in which it came.
        encoder: A hub name or a folder, for images or text. With `features`, the one that made them.
        encoding: Of text files; UTF-8 by default, and always for `trusted`.
        device: Where the encoder runs: auto, cpu, cuda, cuda:1 or mps.
        min_confidence: A label changes when the suggested class is at least this likely to be right.
            0.4 by default.
        change_test_rows: Whether validation and test rows may be changed. By default they are only reported.
        seed: For the training, and for the audit's sample. 0 by default.
        max_wrong, max_wrong_in_class: Bounds on the estimated share of wrong labels: of all, and of each
            class's. `attrs["within_bounds"]` of the result says whether they hold.

    Returns:
        The rows and columns of `data`, then given_label, corrected_label, changed, suggested_label,
        confidence, label_quality, status, duplicate_group, outlier_score and overlaps_with.
        Labels are strings. `attrs["summary"]` is the content of summary.json, and `attrs["audit"]` its audit.

    Example:
        >>> table = clean_labels("reviews.csv", text_column="text", encoder="char-ngrams", out="cleaned/")
        >>> table.loc[table.changed, ["id", "given_label", "corrected_label"]].head(1).to_numpy().tolist()
        [['r9', 'good', 'bad']]
    """
    require(
        min_confidence is None or 0 <= min_confidence <= 1,
        f"--min-confidence is a probability, from 0 to 1, not {min_confidence}.",
    )
    require(seed is None or 0 <= seed < 2**32, f"--seed must be from 0 to {2**32 - 1}, not {seed}.")
    bounds = max_wrong, max_wrong_in_class
    require(
        all(each is None or 0 <= each < 1 for each in bounds), "A bound is a share under 1, such as 0.05."
    )
    path, folder, target = as_path(data), as_path(out), as_path(export)
    settings = _given(min_confidence=min_confidence, change_test_rows=change_test_rows)
    given = _given(
        label_column=None if label_column is None else str(label_column),
        image_column=as_names(image_column) or None,
        text_column=as_names(text_column) or None,
        ignore_columns=as_names(ignore_columns) or None,
        keep_columns=as_names(keep_columns) or None,
        annotator_columns=annotator_columns is not False and (as_names(annotator_columns) or None),
        split_column=split_column,
        group_column=group_column,
        tag_separator=tag_separator,
        abstain=abstain,
        sheet=sheet,
        encoding=encoding,
        encoder=None if encoder is None else str(encoder),
        seed=None if seed is None else int(seed),
        features=features,
        votes=_table(pd.DataFrame(votes) if isinstance(votes, np.ndarray) else votes, "votes"),
        classes=classes if isinstance(classes, Mapping) else _table(classes, "classes"),
        pred_probs=pred_probs,
        learn_from=as_path(learn_from),
    )
    checked = _table(trusted, "trusted")
    if path and is_cleaning_folder(path):
        unusual = [name for name, value in given.items() if not _is_default(name, value)]
        require(
            labels is None and unusual in ([], ["encoding"]),
            f"{path} is a cleaning folder, to which only --trusted, --min-confidence, --change-test-rows, "
            "--export and --out apply. For any other option, give the original input.",
        )
        return _finish(
            reopen(path, folder or path, checked, target, settings), folder or path, target, None, bounds
        )

    files = [*filter(None, map(as_path, (data, features, trusted, votes, classes, pred_probs)))]
    learnt = learnt_by(given["learn_from"], given) if learn_from else None
    if folder:
        require(
            not (learnt and folder.exists() and folder.samefile(given["learn_from"])),
            f"{folder} holds the earlier rows, which stay as they are. Name a new folder with --out.",
        )
        check_folder(folder, files)
        if earlier := readable_findings(folder):
            given, settings = (
                with_earlier(given, earlier, path, folder),
                last_settings(earlier, folder) | settings,
            )
    if learnt:
        given, settings = learnt.options | given, learnt.settings | settings
    options = Options(**given, trusted=checked, device=device)
    source, options = _read(data, labels, options)
    if folder and earlier:
        source = replace(source, table=place_rows(earlier, source.table, folder))
        # A column that was ignored may since have been deleted.
        present = [name for name in options.ignore_columns if matching(source.table.cells.column_names, name)]
        options = options if ignore_columns else replace(options, ignore_columns=present or ())
    if target:
        check_export(source.origin, target, files, [folder, options.learn_from])
    job = prepare(source, options, learnt)
    if device not in ("auto", "cpu"):
        from plc_lightning.data.embeddings.devices import choose_device  # Late: it loads torch.

        choose_device(device)
    if folder:
        check_folder(folder, files, has_votes=job.votes is not None)
    return _finish(_first_round(job, options, settings, folder), folder, target, source.frame, bounds)


def _read(data: Any, labels: Any, options: Options) -> tuple[Source, Options]:
    if options.pred_probs is not None and labels is None and options.votes is None and _is_flat(data):
        data, labels = None, data
    if data is None:
        require(
            labels is not None or options.votes is not None,
            "Give the data to clean, or labels and `pred_probs`.",
        )
        data, options = (
            _bare_rows(labels, options.votes),
            replace(options, ignore_columns=[*options.ignore_columns, "row"]),
        )
    has_votes = options.votes is not None or bool(options.annotator_columns)
    source = read_source(
        data,
        labels,
        options.features,
        options.label_column,
        options.encoding,
        split_column=options.split_column,
        tag_separator=options.tag_separator,
        sheet=options.sheet,
        labels_optional=has_votes and options.label_column == "label",
        annotator_columns=options.annotator_columns,
    )
    return source, options


def _first_round(job: Job, options: Options, settings: dict[str, Any], folder: Path | None) -> Outcome:
    with claimed(folder) if folder else nullcontext():
        earlier = earlier_findings(folder) if folder else None
        carried, homeless = carry_checks(earlier, job.source.table, job.labels) if earlier else ({}, {})
        if carried:
            log.info(
                f"The {len(carried):,} checks in {folder} are kept. To start without them, name a new folder."
            )
        findings, stored = examine(replace(job, checks=carried | job.checks), options, bool(folder))
        outcome = outcome_at(in_place_of(earlier, findings), settings)
        if folder:
            if earlier:
                set_aside(earlier, homeless, folder)
                before = outcome_at(earlier, last_settings(earlier, folder))
                tell_of_added_rows(before, outcome, match_rows(earlier, job.source.table), folder)
            write_folder(outcome, folder, stored)
    return outcome


def _is_default(name: str, value: Any) -> bool:
    return isinstance(value, str | int) and value == getattr(Options, name)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _table(value: Any, name: str) -> Path | pd.DataFrame | None:
    if value is None or isinstance(value, pd.DataFrame):
        return value
    require(as_path(value), f"`{name}` is a file or a data frame, not a {type(value).__name__}.")
    return as_path(value)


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
    outcome: Outcome,
    folder: Path | None,
    export: Path | None,
    own: pd.DataFrame | None,
    bounds: tuple[float | None, float | None],
) -> pd.DataFrame:
    summary = summarise(outcome)
    tell_outcome(outcome, summary, folder)
    if export:
        export_outcome(outcome, export)
    frame = corrected_frame(outcome, own)
    frame.attrs = {
        "summary": summary,
        "audit": summary["audit"],
        "within_bounds": is_within_bounds(summary, *bounds),
    }
    return frame
