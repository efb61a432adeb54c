"""`clean_labels`: from a user's data to corrected labels and a page to review them."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from plc_lightning.cleaning.examine import examine, prepare
from plc_lightning.cleaning.findings import RESULT_COLUMNS, Outcome
from plc_lightning.cleaning.output.folder import (
    FINDINGS,
    check_folder,
    claimed,
    is_cleaning_folder,
    write_folder,
)
from plc_lightning.cleaning.output.saved import load_findings
from plc_lightning.cleaning.source import as_path, read_source
from plc_lightning.data.tabular.cells import distinct_names
from plc_lightning.errors import require

log = logging.getLogger(__name__)


def clean_labels(
    data: Any,
    labels: Any = None,
    *,
    out: str | Path | None = None,
    label_column: str = "label",
    features: Any = None,
    image_column: str | None = None,
    text_column: str | None = None,
    ignore_columns: Sequence[str] = (),
    trusted: str | Path | pd.DataFrame | None = None,
    encoder: str | Path | None = None,
    encoding: str = "utf-8",
    min_confidence: float | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Find and correct wrong labels. The input is never changed.

    Args:
        data: A folder of class folders; a CSV, TSV or Parquet file; a data frame; features of shape
            (rows, dimensions); a list of texts or image paths; or a folder that this function wrote, to
            which `min_confidence` is applied without training again.
        labels: One label a row, where `data` has none. None, NaN and "" mark unlabelled rows.
        out: The folder for corrected.csv, review.html and summary.json. Without it nothing is written,
            except that a cleaning folder is rewritten in place.
        label_column: Matched in any letter case.
        features: An array or `.npy` file with a row for each row of the table. No column is then a feature.
        image_column: The column of image paths, where the guess is wrong.
        text_column: The column of text, where the guess is wrong.
        ignore_columns: Columns that are not features.
        trusted: A file or data frame of checked labels: a key column and the label column.
        encoder: A hub name or a folder, for images or text.
        encoding: Of a CSV or TSV `data`.
        min_confidence: A label changes when the suggested class is at least this likely to be right.
            0.4 by default.
        seed: For the training.

    Returns:
        The rows and columns of `data`, then given_label, corrected_label, changed, suggested_label,
        confidence, label_quality and status. Labels are strings.

    Example:
        >>> table = clean_labels("photos/", out="cleaned/")
        >>> table[table.changed]
    """
    require(
        min_confidence is None or 0 <= min_confidence <= 1,
        f"--min-confidence is a probability, from 0 to 1, not {min_confidence}.",
    )
    require(0 <= seed < 2**32, f"--seed must be from 0 to {2**32 - 1}, not {seed}.")
    path, folder = as_path(data), as_path(out)
    ignored = [ignore_columns] if isinstance(ignore_columns, str) else list(ignore_columns)
    if path and is_cleaning_folder(path):
        options = (labels, features, image_column, text_column, trusted, encoder)
        require(
            all(option is None for option in options) and not (ignored or seed or label_column != "label"),
            f"{path} is a cleaning folder, to which only --min-confidence and --out apply. "
            "For any other option, give the original input.",
        )
        return _as_frame(_decide_again(path, folder or path, _or_default(min_confidence)).table())

    require(features is None or encoder is None, "With --features nothing is encoded. Leave out --encoder.")
    if folder:
        check_folder(folder, filter(None, map(as_path, (data, features, trusted))))
    source = read_source(data, labels, features, str(label_column), encoding)
    checked = trusted if trusted is None or isinstance(trusted, pd.DataFrame) else as_path(trusted)
    require(trusted is None or checked is not None, "`trusted` is a file or a data frame of keys and labels.")
    job = prepare(source, checked, image_column, text_column, ignored)
    with claimed(folder) if folder else nullcontext():
        outcome = Outcome(examine(job, encoder, seed, pictures=bool(folder)), _or_default(min_confidence))
        if folder:
            write_folder(outcome, folder)
    _report(outcome, folder)
    return _as_frame(outcome.table()) if source.frame is None else _beside(source.frame, outcome)


def _or_default(min_confidence: float | None) -> float:
    if min_confidence is not None:
        return float(min_confidence)
    from plc_lightning.cleaning.judge import DEFAULT_MIN_CONFIDENCE  # Late, as in `examine`.

    return DEFAULT_MIN_CONFIDENCE


def _decide_again(saved: Path, out: Path, min_confidence: float) -> Outcome:
    check_folder(out, [])
    with claimed(out):
        outcome = Outcome(load_findings(saved / FINDINGS), min_confidence)
        log.info(f"Deciding again from the saved findings on {outcome.findings.about.name}.")
        write_folder(outcome, out)
    _report(outcome, out)
    return outcome


def _report(outcome: Outcome, folder: Path | None) -> None:
    status, rows = outcome.summary()["status"], len(outcome.status)
    log.info(f"Corrected {status['corrected']:,} of {rows:,} labels ({status['corrected'] / rows:.1%}).")
    lines = {
        "uncertain": f"left as given: doubted, but with a confidence under {outcome.min_confidence:g}",
        "unlabelled": "unlabelled, and given a suggestion",
        "trusted": f"trusted, of which {(outcome.changed & outcome.has('trusted')).sum():,} were changed",
        "class_too_small": "left as given: the class is too small to judge",
        "unreadable": "left as given: unreadable",
    }
    for name, line in lines.items():
        if status[name]:
            log.info(f"{status[name]:>9,} {line}")
    if folder:
        log.info(
            f"The labels are in {folder / 'corrected.csv'}. To review them, open {folder / 'review.html'}"
        )


def _as_frame(table: pa.Table) -> pd.DataFrame:
    # By default, whole numbers with a gap among them would become floats.
    return table.to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None
    )


def _beside(frame: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    """The user's own frame, with its index and types, and the results."""
    names = [str(name) for name in frame.columns]
    renamed = [
        old if new == str(old) else new
        for old, new in zip(frame.columns, distinct_names(names, RESULT_COLUMNS), strict=True)
    ]
    results = _as_frame(outcome.results()).set_axis(frame.index)
    return pd.concat([frame.set_axis(renamed, axis=1), results], axis=1)
