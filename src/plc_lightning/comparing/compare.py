"""`compare_models`: train on the given and on the corrected labels, and score both on the same rows."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from plc_lightning.cleaning.folder.files import is_cleaning_folder
from plc_lightning.cleaning.for_training import cleaned_record, open_for_training
from plc_lightning.cleaning.holding_out import AUDIT_ROWS, cleaned_without, how_to_audit
from plc_lightning.comparing.figures import Comparison
from plc_lightning.data.embeddings.devices import choose_device
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.intake.record import Intake
from plc_lightning.errors import require
from plc_lightning.experiment.budget import BUDGET_SECONDS
from plc_lightning.experiment.build import Node
from plc_lightning.experiment.candidates import Candidate, fine_tunings, quick_network
from plc_lightning.experiment.config import compose_config
from plc_lightning.experiment.trials import Trial, run_trial, without_notes


def compare_models(
    folder: str | Path,
    test: str | Path | pd.DataFrame | None = None,
    *,
    test_split: bool = False,
    fine_tune: bool = False,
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
        fine_tune: Compare the network that `plc-train` fine-tunes, in place of its quick one.
        encoding: Of `test`, if it is a text file.
        device: Where `test` is encoded, and the kind of device that trains.
    """
    path = Path(folder).expanduser()
    require(is_cleaning_folder(path), f"{path} is not a folder that plc-clean wrote. Give its --out.")
    require(test is None or not test_split, "Give --test or --test-split, not both.")
    outcome, stored = open_for_training(path)
    intake = cleaned_record(outcome, stored, path)
    network = _network(intake, path, fine_tune, device)
    both = partial(_both, network.config, device=device)
    if test is not None:
        require(
            isinstance(intake.form, FeaturePipeline),
            f"{path} was cleaned with features of your own, which other rows lack. Clean those rows with it, "
            "as its test split, and give --test-split.",
        )
        # The folder's own test rows make way, and still teach nothing.
        table = replace(intake.table, splits=np.where(intake.splits == "test", "val", intake.splits))
        given, corrected = both(replace(intake, table=table), test_path=test, encoding=encoding)
        source = "the data frame" if isinstance(test, pd.DataFrame) else test
        return Comparison.of(f"the rows of {source}", network.words, given, corrected)
    if test_split:
        require("test" in intake.splits, f"{path} has no test split. Leave out --test-split.")
        is_known = (
            outcome.findings.labels.is_labelled | outcome.findings.labels.is_checked
        ) & ~intake.dropped
        scoring, scored_on = np.flatnonzero((intake.splits == "test") & is_known), "the test split"
    else:
        scoring, scored_on = outcome.audit_rows, f"the {AUDIT_ROWS}"
        require(
            len(scoring),
            f"{path} has no rows whose labels are known to be right. {how_to_audit(outcome)} Or give other "
            "rows with --test FILE, or the folder's own with --test-split.",
        )
    folds = cleaned_without(outcome, stored, path, scoring, 1 if test_split else None)
    with without_notes():
        pairs = [[each.of_rows(rows) for each in both(anew)] for rows, anew in folds]
    return Comparison.of(scored_on, network.words, *map(Trial.joined, zip(*pairs, strict=True)))


def _network(intake: Intake, folder: Path, fine_tune: bool, device: str) -> Candidate:
    def compose(*overrides: str) -> Node:
        method = "standard" if intake.table.tags is not None else "plc_plus"
        fixed = ("data=table", "data.path=none", "data.val_fraction=0", "data.test_fraction=0")
        config = compose_config(
            *fixed, f"method={method}", f"trainer.accelerator={choose_device(device).type}", *overrides
        )
        config["data"]["path"] = str(folder)
        return config

    if not fine_tune:
        return quick_network(compose("model=tabular"), intake)
    found = [*fine_tunings(compose, intake)]
    require(found, f"plc-train fine-tunes no network on {folder}. Leave out --fine-tune.")
    return next((each for each in found if each.seconds <= BUDGET_SECONDS), found[-1])


def _both(config: Node, intake: Intake, **keys: Any) -> tuple[Trial, Trial]:
    """Trials on the same rows: after plain training on the given labels, and as `plc-train` trains."""
    corrected = run_trial(config, intake, **keys)
    known: dict[str, Any] = dict.fromkeys(("cleaned", "audited", "candidates", "beliefs"))
    as_given = replace(
        intake,
        evidence=replace(intake.evidence, **known),
        checks={row: check for row, check in intake.checks.items() if intake.splits[row] != "train"},
    )
    with without_notes():
        given = run_trial(config | {"method": {"name": "standard"}}, as_given, **keys)
    return given.of_rows(corrected.rows), corrected.of_rows(given.rows)
