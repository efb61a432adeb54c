"""`clean_labels`: from a user's data to corrected labels and a page to review them."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from plc_lightning.cleaning.asking.ask import DEFAULT_ROWS, ask_model
from plc_lightning.cleaning.asking.endpoint import Endpoint
from plc_lightning.cleaning.examine import examine, labels_of
from plc_lightning.cleaning.folder.answers_file import read_answers
from plc_lightning.cleaning.folder.earlier_checks import (
    carry_decisions,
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
    files_among,
    in_place_of,
    is_cleaning_folder,
    last_settings,
    outcome_at,
    write_folder,
)
from plc_lightning.cleaning.gate import judge_bounds
from plc_lightning.cleaning.learn_from import check_batch, learnt_by
from plc_lightning.cleaning.options import to_remember, with_earlier
from plc_lightning.cleaning.reopen import reopen
from plc_lightning.cleaning.rows.corrected_table import corrected_frame
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.cleaning.rows.summary import summarise
from plc_lightning.cleaning.terminal import tell_of_added_rows, tell_outcome
from plc_lightning.data.files.arrays import as_path
from plc_lightning.data.files.cells import matching
from plc_lightning.data.files.evidence.decisions import Action, checks_in
from plc_lightning.data.intake.options import MEANINGS, ReadingOptions, stated
from plc_lightning.data.intake.reader import read_data
from plc_lightning.data.intake.record import Intake
from plc_lightning.data.intake.source import Source, open_source
from plc_lightning.errors import require

log = logging.getLogger(__name__)


def clean_labels(
    data: Any = None,
    labels: Any = None,
    *,
    out: str | Path | None = None,
    export: str | Path | None = None,
    learn_from: str | Path | None = None,
    ask: str | None = None,
    ask_url: str | None = None,
    ask_rows: int | None = None,
    device: str = "auto",
    min_confidence: float | None = None,
    change_test_rows: bool | None = None,
    seed: int | None = None,
    reviewers: Sequence[str] | None = None,
    max_wrong: float | None = None,
    max_wrong_in_class: float | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """Find and correct wrong labels. The input is never changed. docs/cleaning.md has the files' formats.

    Args:
        data: A folder of images, a table or a data set on disk; a data frame; features of shape (rows,
            dimensions); a list of texts or image paths; or a folder that this function wrote, to which
            `trusted`, `ask`, `min_confidence`, `change_test_rows` and `export` apply.
        labels: One label a row, where `data` has none. None, NaN and "" mark unlabelled rows.
        out: The folder for corrected.csv, review.html and summary.json. Without it nothing is written,
            except that a cleaning folder is rewritten in place. Its checks and options are kept.
        export: Where to write the cleaned data, in the form in which it came.
        learn_from: A folder that this function wrote for earlier rows. They and their checks help to judge
            `data`, and stay as they are.
        ask: A language model to put rows to. Its answers are stored in the folder, and count as votes.
        ask_url: Its OpenAI-compatible server, such as http://localhost:11434/v1. OpenAI's by default.
        ask_rows: How many rows it is to have answered for in all. 500 by default.
        device: Where the encoder runs: auto, cpu, cuda, cuda:1 or mps.
        min_confidence: A label changes when the suggested class is at least this likely to be right.
            0.4 by default.
        change_test_rows: Whether validation and test rows may be changed. By default they are only reported.
        seed: For the training, and for the audit's sample. 0 by default.
        reviewers: The names among whom the rows to check are shared. An empty list ends the team.
        max_wrong, max_wrong_in_class: Bounds on the share of wrong labels: of all, and of each class's.
            `attrs["gate"]` of the result is "passed", "failed" or "unsure".
        reading: The reading options, which mean what the flags of `plc-clean --help` do. More evidence:
            `trusted`, `votes`, `classes`, `pred_probs` and `features`, each a file, a data frame or an array.
            `trusted` may be a list, with one for each reviewer.
            Columns: `label_column`, `image_column`, `text_column`, `ignore_columns`, `keep_columns`,
            `annotator_columns`, `split_column` and `group_column`. Others: `abstain`, `tag_separator`,
            `sheet`, `encoding` and `encoder`.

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
    require(
        ask is not None or ask_url is ask_rows is None,
        "--ask-url and --ask-rows go with --ask MODEL. Name one.",
    )
    require(ask_rows is None or ask_rows > 0, f"--ask-rows must be 1 or more, not {ask_rows}.")
    endpoint = None if ask is None else Endpoint(ask, ask_url)

    def finished(outcome: Outcome, folder: Path | None, own: pd.DataFrame | None) -> pd.DataFrame:
        shortfall = None
        if endpoint and folder:
            shortfall = ask_model(outcome, folder, endpoint, ask_rows or DEFAULT_ROWS)
            if len(read_answers(folder)) != outcome.findings.account.answers:
                outcome = reopen(folder, folder, None, None, {})
        frame = _finish(outcome, folder, target, own, bounds)
        if shortfall:
            raise ConnectionError(shortfall)
        return frame

    settings = _given(
        min_confidence=min_confidence, change_test_rows=change_test_rows, reviewers=_team(reviewers)
    )
    given = stated(reading) | _given(seed=None if seed is None else int(seed), learn_from=as_path(learn_from))
    if path and is_cleaning_folder(path):
        checked = given.pop("trusted", None)
        unusual = [name for name, value in given.items() if not _is_default(name, value)]
        require(
            labels is None and unusual in ([], ["encoding"]),
            f"{path} is a cleaning folder, to which only --trusted, --ask, --min-confidence, "
            "--change-test-rows, --reviewers, --review, --export and --out apply. For any other option, give "
            "the original input.",
        )
        return finished(reopen(path, folder or path, checked, target, settings), folder or path, None)

    require(folder or not endpoint, "--ask stores its answers in the results' folder. Name one with --out.")
    files = files_among([path, *(each for name, each in given.items() if name != "learn_from")])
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
    options = ReadingOptions.of(
        {name: each for name, each in given.items() if name in MEANINGS}, device=device
    )
    source, options = _read(data, labels, options)
    if folder and earlier:
        source = replace(source, table=place_rows(earlier, source.table, folder))
        # A column that was ignored may since have been deleted.
        present = [name for name in options.ignore_columns if matching(source.table.cells.column_names, name)]
        options = (
            options if "ignore_columns" in stated(reading) else replace(options, ignore_columns=present or ())
        )
    if target:
        check_export(source.origin, target, files, [folder, given.get("learn_from")])
    intake = read_data(source, options, learnt.precedent if learnt else None)
    if learnt:
        check_batch(intake)
    if device not in ("auto", "cpu"):
        from plc_lightning.data.embeddings.devices import choose_device  # Late: it loads torch.

        choose_device(device)
    if folder:
        check_folder(folder, files, has_votes=intake.evidence.votes is not None or bool(read_answers(folder)))
    outcome = _first_round(intake, options, to_remember(options, given), settings, folder)
    return finished(outcome, folder, intake.frame)


def _read(data: Any, labels: Any, options: ReadingOptions) -> tuple[Source, ReadingOptions]:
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
    return open_source(data, options, labels), options


def _first_round(
    intake: Intake,
    options: ReadingOptions,
    remembered: dict[str, Any],
    settings: dict[str, Any],
    folder: Path | None,
) -> Outcome:
    labels = labels_of(intake)
    with claimed(folder) if folder else nullcontext():
        earlier = earlier_findings(folder) if folder else None
        carried, homeless = carry_decisions(earlier, intake.table, labels) if earlier else ((), ())
        if kept := sum(each is not Action.CLEAR for each in checks_in(carried).values()):
            log.info(f"The {kept:,} checks in {folder} are kept. To start without them, name a new folder.")
        findings, stored = examine(intake, labels, options, remembered, carried, folder)
        outcome = outcome_at(in_place_of(earlier, findings, settings), settings)
        if folder:
            if earlier:
                set_aside(earlier, homeless, folder)
                before = outcome_at(earlier, last_settings(earlier, folder))
                tell_of_added_rows(before, outcome, match_rows(earlier, intake.table), folder)
            write_folder(outcome, folder, stored)
    return outcome


def _team(names: Sequence[str] | None) -> list[str] | None:
    if names is None:
        return None
    typed = ",".join([names] if isinstance(names, str) else names)
    return [*dict.fromkeys(filter(None, map(str.strip, typed.split(","))))]


def _is_default(name: str, value: Any) -> bool:
    return isinstance(value, str | int) and value == getattr(ReadingOptions, name, 0)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _is_flat(data: Any) -> bool:
    """Whether `data` can only be the labels, which cleanlab takes first."""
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
    gate = judge_bounds(summary, *bounds)
    frame.attrs = {
        "summary": summary,
        "audit": summary["audit"],
        "gate": gate,
        "within_bounds": gate == "passed",
    }
    return frame
