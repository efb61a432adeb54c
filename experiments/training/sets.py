"""Real noise as a user would bring it: a table with a test split, and a file of 100 checks."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from plc_lightning import clean_labels
from plc_lightning.data.record import DataRecord
from plc_lightning.experiment.config import compose_config
from plc_lightning.experiment.inputs import load_data
from plc_lightning.experiment.job import run_job
from plc_lightning.runs.naming import run_folder_path
from plc_lightning.runs.run_folder import RunFolder

DATA = Path(os.environ.get("PLC_DATA", "data"))
SETS = ("agnews", "trec", "hausa", "polarity", "labelme", "chemprot", "bugs")
ROWS, CHECKS = 3000, 100
#: The defaults were chosen with seed 100.
SEEDS = (1901, 1902, 1903)


def real_noise(name: str) -> pd.DataFrame:
    return pd.read_csv(DATA / f"real-noise/{name}.csv.xz", keep_default_na=False)[:ROWS]


@dataclass
class Draw:
    name: str
    seed: int
    folder: Path
    #: With the columns id, label and true_label. By default the real set of that name.
    table: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        table = real_noise(self.name) if self.table is None else self.table.copy()
        order = np.random.default_rng(self.seed).permutation(len(table))
        is_test = np.isin(np.arange(len(table)), order[: len(table) // 4])
        true = table.pop("true_label")
        table = table.assign(
            label=table.label.where(~is_test, true), split=np.where(is_test, "test", "train")
        )
        table.to_csv(self.folder / "given.csv", index=False)
        table.assign(label=true).to_csv(self.folder / "reference.csv", index=False)
        table.assign(label=true)[["id", "label"]].iloc[order[-CHECKS:]].to_csv(self.checks, index=False)
        self.true_names = true[~is_test].astype(str).to_numpy()

    @property
    def checks(self) -> Path:
        return self.folder / "checks.csv"

    @property
    def cleaned(self) -> Path:
        return self.folder / "cleaned"

    def clean(self, with_checks: bool) -> pd.DataFrame:
        """The result of `plc-clean`, or of a further round with the checks."""
        trusted = self.checks if with_checks else None
        if self.cleaned.exists():
            return clean_labels(self.cleaned, trusted=trusted)
        return clean_labels(self.folder / "given.csv", trusted=trusted, out=self.cleaned)

    def config(self, *overrides: str, labels: str = "given.csv") -> dict:
        data = ("data=table", f"data.path={self.folder / labels}", f"out={self.folder}/runs")
        quiet = ("trainer.enable_progress_bar=false", "checkpoint.every_n_epochs=30")
        return compose_config(*data, *quiet, f"seed={self.seed}", *overrides)

    def train(self, *overrides: str, labels: str = "given.csv") -> dict:
        """The result of one `plc-train` command."""
        run_job(config := self.config(*overrides, labels=labels))
        return RunFolder(run_folder_path(config)).result()

    @cached_property
    def record(self) -> DataRecord:
        """The features that `plc-train` makes, with the checks and no validation split."""
        return load_data(self.config(f"data.trusted={self.checks}")["data"]).record

    @cached_property
    def true(self) -> np.ndarray:
        """Of the training rows. It only scores."""
        return pd.Index(self.record.classes).get_indexer(self.true_names)
