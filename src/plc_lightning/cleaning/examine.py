"""From a user's data to findings: choose the features, judge the labels, and keep what the page will show."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from plc_lightning.cleaning.findings import RESULT_COLUMNS, About, Findings
from plc_lightning.cleaning.review import make_thumbnails
from plc_lightning.cleaning.source import Source
from plc_lightning.cleaning.trusted import best_key, read_trusted
from plc_lightning.data.tabular.cells import as_text, distinct_names, listed
from plc_lightning.data.tabular.classes import UNLABELLED, number_classes
from plc_lightning.data.tabular.table_files import LabelledTable
from plc_lightning.data.tabular.table_inputs import (
    Columns,
    Images,
    Inputs,
    Texts,
    choose_inputs,
    find_media,
    other_columns,
)
from plc_lightning.errors import require

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """An input that has passed every quick check."""

    source: Source
    classes: list[str]
    given: np.ndarray
    checked: np.ndarray
    #: With stored features, only what the review page shows, if anything.
    inputs: Inputs | None
    notes: list[str]


def prepare(
    source: Source,
    trusted: Path | pd.DataFrame | None,
    image_column: str | None,
    text_column: str | None,
    ignore_columns: list[str],
) -> Job:
    notes: list[str] = []
    tell, table = partial(_tell, notes), source.table
    classes, given = number_classes(as_text(table.cells[table.label_column]), tell)
    checked = np.full_like(given, UNLABELLED)
    if trusted is not None:
        classes, checked = read_trusted(trusted, table, classes, tell)
    require(
        len(classes) > 1,
        f"Two or more classes are needed, and {table.label_column!r} has {listed(classes) or 'no labels'}. "
        "If the labels are in another column, name it with --label-column.",
    )
    names = table.cells.column_names
    renames = zip(names, distinct_names(names, RESULT_COLUMNS), strict=True)
    if clashes := [f"{old} → {new}" for old, new in renames if old != new]:
        tell(f"Columns that have the name of a result are renamed in the output: {listed(clashes)}.")
    if given[-1] == UNLABELLED and "total" in as_text(table.cells[0][-1:])[0].as_py().lower()[:12]:
        tell("The last row looks like a total, but counts as an unlabelled row. Remove it if it is one.")
    ignored = ignore_columns + _earlier_results(table)
    if source.images:
        inputs: Inputs | None = source.images
    elif source.features is not None:
        inputs = find_media(
            table.cells, other_columns(table, ignored), source.folder, image_column, text_column
        )
    else:
        inputs = choose_inputs(table, given, source.folder, tell, image_column, text_column, ignored)
    return Job(source, classes, given, checked, inputs, notes)


def _tell(notes: list[str], note: str) -> None:
    notes.append(note)
    log.warning(note)


def examine(job: Job, encoder: str | Path | None, seed: int, pictures: bool) -> Findings:
    source, inputs, table = job.source, job.inputs, job.source.table
    stored = source.features
    judged_by = _evidence(job)
    log.info(f"{len(job.given):,} rows in {len(job.classes):,} classes, judged by {judged_by}.")
    if stored is None:
        assert inputs is not None
        features, unreadable = inputs.encode(encoder)
    else:
        features, unreadable = torch.from_numpy(stored), {}
    if unreadable:
        first = [f"Rows that cannot be read keep their labels ({len(unreadable):,}):", *unreadable.values()]
        log.warning("\n  ".join(first[:21]))
    if isinstance(inputs, Images | Texts):
        shows, shown = "image" if isinstance(inputs, Images) else "text", [inputs.column]
    else:
        used = set(inputs.features.names if inputs else other_columns(table))
        shows, shown = "columns", [name for name in table.cells.column_names if name in used]
    notes = list(job.notes)
    verdicts = _judge(job, features, list(unreadable), seed, partial(_tell, notes))
    about = About(
        name=source.name,
        classes=job.classes,
        label_column=table.label_column,
        key_column=best_key(table, inputs.column if isinstance(inputs, Images) else None),
        shows=shows,
        shown_columns=shown,
        judged_by=judged_by,
        notes=notes,
        # A file's name need not be valid UTF-8.
        unreadable=[fault.encode(errors="backslashreplace").decode() for fault in unreadable.values()],
    )
    findings = Findings(about, table.cells, job.given, job.checked, thumbnails={}, **verdicts)
    if pictures and isinstance(inputs, Images):
        return replace(findings, thumbnails=make_thumbnails(inputs.paths, findings.reviewable().tolist()))
    return findings


def _evidence(job: Job) -> str:
    if job.source.features is not None:
        return f"the {job.source.features.shape[1]:,} features that were given"
    return "the images" if job.source.images else str(job.inputs)


def _judge(
    job: Job, features: Tensor, unreadable: list[int], seed: int, tell: Callable[[str], None]
) -> dict[str, Any]:
    """The judgement of the readable rows, spread back over all rows."""
    # Lightning takes seconds to load. A refusal, or a new confidence for a saved folder, should not wait.
    from plc_lightning.cleaning.judge import judge_labels

    rows = np.delete(np.arange(len(features)), unreadable)
    given, checked = torch.from_numpy(job.given[rows]), torch.from_numpy(job.checked[rows])
    trusted = checked != UNLABELLED
    labels = torch.where(trusted, checked, given)
    require(
        len(labels[labels != UNLABELLED].unique()) > 1,
        "The readable rows have fewer than two classes, so nothing can be judged. Add rows of another class.",
    )
    judgement = judge_labels(
        features[rows] if unreadable else features,
        labels,
        len(job.classes),
        trusted=trusted,
        original=given,
        raw_columns=isinstance(job.inputs, Columns),
        seed=seed,
    )
    if unrecognised := [job.classes[each] for each in judgement.unrecognised]:
        tell(
            f"The features hardly tell {listed(unrecognised)} from the other classes, so those labels go "
            "unchecked, and their confidence means little. Try other columns, another encoder, or more rows."
        )
    if judgement.judged.float().mean() < 0.5:
        column = job.source.table.label_column
        tell(f"Most rows are in classes too small to judge. Is {column!r} the labels' column?")
    blanks = {"suggested": UNLABELLED, "confidence": np.nan, "label_quality": np.nan, "judged": False}
    verdicts = {}
    for name, blank in blanks.items():
        values = getattr(judgement, name).numpy(force=True)
        verdicts[name] = np.full(len(features), blank, values.dtype)
        verdicts[name][rows] = values
    return verdicts


def _earlier_results(table: LabelledTable) -> list[str]:
    """In a corrected.csv that is cleaned again, the columns that would give its labels away."""
    cells = table.cells
    if not set(RESULT_COLUMNS) <= set(cells.column_names):
        return []
    given = as_text(cells["given_label"])
    return [
        name
        for name in cells.column_names
        if re.sub(r"_\d+$", "", name) in RESULT_COLUMNS or as_text(cells[name]).equals(given)
    ]
