"""`compare_models`: train on the given and on the corrected labels, and score both on the same rows."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from plc_lightning.cleaning.comparison.figures import Comparison
from plc_lightning.cleaning.comparison.linear_model import fit_and_predict
from plc_lightning.cleaning.folder.as_data import as_intake
from plc_lightning.cleaning.folder.evidence_file import StoredEvidence
from plc_lightning.cleaning.folder.files import is_cleaning_folder
from plc_lightning.cleaning.for_training import open_for_training
from plc_lightning.cleaning.rounds import run_round
from plc_lightning.cleaning.rows.audit import SMALLEST_SAMPLE, SUGGESTED_SAMPLE
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.correction.equal_rows import equal_features
from plc_lightning.correction.model.evidence import spread
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.scaling import Scaling
from plc_lightning.data.features.unusual_values import warn_of_unknown_values
from plc_lightning.data.intake.encoding import copies_among, with_features
from plc_lightning.data.intake.groups import group_codes
from plc_lightning.data.intake.options import ReadingOptions
from plc_lightning.data.intake.reader import read_data
from plc_lightning.data.intake.record import Precedent
from plc_lightning.errors import InputError, require

log = logging.getLogger(__name__)

FOLDS = 4
_NOTHING_TRAINS = (
    "Every training row is a copy of a row that scores, or is in its group. Score on other rows. If "
    "a group's rows are independent, clean again with --group-column false."
)


def compare_models(
    folder: str | Path,
    test: str | Path | pd.DataFrame | None = None,
    *,
    test_split: bool = False,
    encoding: str = "utf-8",
    device: str = "auto",
) -> Comparison:
    """Whether the corrected labels of a cleaning folder train a better model than the given ones.

    By default the audit's checked rows score, a quarter at a time: each quarter is kept out of the cleaning
    and of both models. Nothing is written.

    Args:
        folder: One that `clean_labels` wrote.
        test: Other rows, whose labels are right, to score on instead: a table or a folder of images.
        test_split: Score on the folder's own test split instead. That declares its labels to be right.
        encoding: Of `test`, if it is a text file.
        device: Where `test` is encoded.
    """
    path = Path(folder).expanduser()
    require(is_cleaning_folder(path), f"{path} is not a folder that plc-clean wrote. Give its --out.")
    require(test is None or not test_split, "Give --test or --test-split, not both.")
    outcome, stored = open_for_training(path)
    if test is not None:
        return _on_other_rows(
            path,
            outcome,
            stored,
            test if isinstance(test, pd.DataFrame) else Path(test).expanduser(),
            encoding,
            device,
        )
    labels, split = outcome.findings.labels, outcome.findings.table.split
    true = np.where(labels.is_checked, labels.checked, labels.given)
    if test_split:
        require(split is not None and "test" in split, f"{path} has no test split. Leave out --test-split.")
        parts, scored_on = (
            [np.flatnonzero((split == "test") & (true >= 0) & ~labels.dropped)],
            "the test split",
        )
    elif outcome.audit:
        sample = outcome.audit_order[: outcome.audit.sample_size]
        parts = [sample[fold::FOLDS] for fold in range(min(FOLDS, len(sample)))]
        scored_on = "the audit's rows, each by models and corrections that were made without it"
    else:
        size = min(SUGGESTED_SAMPLE, len(outcome.audit_order))
        raise InputError(
            f"{path} has no rows whose labels are known to be right. Check the audit's {size} "
            f"rows on its review page (at least {min(size, SMALLEST_SAMPLE)}), and give them to plc-clean "
            "with --trusted. Or give other rows with --test FILE, or the folder's own with --test-split."
        )
    parts = [rows for each in parts if len(rows := np.intersect1d(each, stored.rows))]
    require(parts, "None of the rows that would score has a label and can be read.")
    predicted = []
    for number, rows in enumerate(parts, 1):
        log.info(
            f"Cleaning and training without {len(rows):,} rows that will score ({number} of {len(parts)})."
        )
        features = np.hstack(stored.evidence.blocks)
        predicted.append(
            _both(_without(outcome, stored, rows), stored, features[np.searchsorted(stored.rows, rows)])
        )
    return Comparison.of(scored_on, labels.names, true[np.concatenate(parts)], *np.hstack(predicted))


def _without(outcome: Outcome, stored: StoredEvidence, rows: np.ndarray) -> Outcome:
    """The folder cleaned anew, with `rows`, their copies and their groups held out."""
    findings, table = outcome.findings, outcome.findings.table
    split = np.full(len(table.cells), "train") if table.split is None else table.split.copy()
    split[rows] = "test"
    if findings.faults is not None:
        groups = findings.faults.duplicate_group
        split[(groups >= 0) & np.isin(groups, groups[rows])] = "test"
    if (together := stored.evidence.groups) is not None:
        split[stored.rows[np.isin(together, together[np.searchsorted(stored.rows, rows)])]] = "test"
    require("train" in split, _NOTHING_TRAINS)
    findings = replace(findings, table=replace(table, split=split))
    findings, _ = run_round(findings, replace(stored, reusable={}), findings.labels.checks())
    return Outcome(findings, outcome.min_confidence)


def _both(
    outcome: Outcome, stored: StoredEvidence, new: np.ndarray, linked: np.ndarray | None = None
) -> np.ndarray:
    """(2, rows): the classes of the features `new`, learnt from the given labels and the corrected.

    The `linked` rows of the folder do not train.
    """
    labels, split, features = (
        outcome.findings.labels,
        outcome.findings.table.split,
        np.hstack(stored.evidence.blocks),
    )
    trains = np.ones(len(features), bool) if split is None else split[stored.rows] == "train"
    if (first := equal_features([np.vstack([new, features])])) is not None:
        trains &= first[len(new) :] >= len(new)
    if linked is not None:
        trains &= ~linked[stored.rows]
    require(trains.any(), _NOTHING_TRAINS)
    width = sum(each.shape[1] for each in stored.evidence.embeddings)
    scaling = Scaling.fit(features[trains, :width]) if width else Scaling()
    features, new, predicted = scaling.apply_(features), scaling.apply_(new.copy()), []
    for known in (labels.given, np.where(labels.dropped, -1, outcome.corrected)):
        used = trains & (known[stored.rows] >= 0)
        require(used.any(), "No labelled row is left to train on. Add rows, or score on fewer.")
        predicted.append(fit_and_predict(features[used], known[stored.rows][used], new))
    return np.stack(predicted)


def _on_other_rows(
    folder: Path,
    outcome: Outcome,
    stored: StoredEvidence,
    test: Path | pd.DataFrame,
    encoding: str,
    device: str,
) -> Comparison:
    own = as_intake(outcome, stored, folder)
    if not isinstance(own.form, FeaturePipeline):
        raise InputError(
            f"{folder} was cleaned with features of your own, which other rows lack. Clean those rows "
            "with it, as its test split, and give --test-split."
        )
    options = ReadingOptions(
        label_column=own.table.label_column, encoding=encoding, device=device
    ).for_other_rows()
    other = read_data(test, options, Precedent(own.classes, own.fitted(np.arange(len(own.given))).form))
    require(
        ((other.given >= 0) & (other.given < len(own.classes))).any(),
        f"No label in {other.table.source} is one of the folder's classes.",
    )
    assert isinstance(other.form, FeaturePipeline)
    warn_of_unknown_values(other.form.numbers, other.form.categories, other.inputs)
    other, count = with_features(other, options, with_names=False), len(own.given)
    rows = other.readable[other.given[other.readable] >= 0]
    if left_out := len(other.given) - len(rows):
        log.warning(f"Left out {left_out:,} test rows that are unlabelled or unreadable.")
    copies = copies_among([own, other], np.concatenate([stored.rows, count + rows]))[0]
    theirs = copies[len(stored.rows) :]
    linked = spread(np.isin(copies[: len(stored.rows)], theirs[theirs >= 0]), stored.rows, count, False)
    if column := own.group_column:
        linked |= np.isin(group_codes(own.table, column), group_codes(other.table, column)[rows])
    if linked.any():
        log.warning(
            f"Left out {linked.sum():,} training rows that are copies of test rows, or in their groups."
        )
    predicted = _both(outcome, stored, np.hstack(other.evidence.blocks)[rows], linked)
    return Comparison.of(f"the rows of {other.table.source}", other.classes, other.given[rows], *predicted)
