"""Train a config on some rows of a cleaning folder, to see how it does on the others."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from lightning import Callback
from torch import Tensor

from plc_lightning.cleaning.holding_out import AUDIT_ROWS, share_relabelled
from plc_lightning.correction.answers import Answers
from plc_lightning.data.intake.record import Intake
from plc_lightning.experiment.assembly import make_datamodule, make_module
from plc_lightning.experiment.build import Node
from plc_lightning.experiment.inputs import read_record
from plc_lightning.experiment.method import make_method_callbacks
from plc_lightning.experiment.ranks import choose_accelerator
from plc_lightning.experiment.sizing import sized
from plc_lightning.experiment.trainer import make_trainer
from plc_lightning.runs.checkpoints import RunCheckpointIO
from plc_lightning.runs.history import RunHistory
from plc_lightning.runs.results import select_weights
from plc_lightning.runs.score import Score
from plc_lightning.runs.verdict import answers_for
from plc_lightning.training.quiet import quiet_lightning
from plc_lightning.training.seeding import SeedEachEpoch


@dataclass(frozen=True)
class Trial:
    """A network's `answers` for test `rows`, which are places in the user's data, and their `true` labels."""

    names: Sequence[str]
    rows: np.ndarray
    true: Tensor
    answers: Answers

    def of_rows(self, rows: np.ndarray) -> "Trial":
        kept = torch.from_numpy(np.isin(self.rows, rows))
        return Trial(self.names, self.rows[kept.numpy()], self.true[kept], self.answers.take(kept))

    @classmethod
    def joined(cls, trials: Sequence["Trial"]) -> "Trial":
        true, *answers = map(torch.cat, zip(*((each.true, *each.answers) for each in trials), strict=True))
        return cls(trials[0].names, np.concatenate([each.rows for each in trials]), true, Answers(*answers))


def run_trial(config: Node, intake: Intake, device: str = "auto", **keys: Any) -> Trial:
    """Train on one device as `plc-train` would, but on this record of the folder, and store nothing.

    `keys` go to the reader.
    """
    record = read_record(config["data"], {"_cleaned": intake, "_device": device}, **keys)
    assert record.test is not None
    config = sized(config, len(record.train.labels), len(record.outputs))
    config |= {"trainer": config["trainer"] | {"devices": 1, "num_nodes": 1, "enable_progress_bar": False}}
    module, accelerator, history = (
        make_module(config, record),
        choose_accelerator(config["trainer"]),
        RunHistory(None),
    )
    history.select_for(record)
    callbacks: list[Callback] = [SeedEachEpoch(config["seed"]), *make_method_callbacks(config), history]
    with quiet_lightning():
        data = make_datamodule(config, record, record.train.labels, accelerator, module)
        trainer = make_trainer(config, module, accelerator, callbacks, RunCheckpointIO(None), is_alone=True)
        trainer.fit(module, datamodule=data)
        select_weights(trainer, history)
        _, answers = answers_for(module, data.test_dataloader())
    rows = np.flatnonzero(np.array(record.source_splits) == "test")
    return Trial(record.outputs, rows, module.targets(record.test.labels), answers)


def cross_fit(config: Node, whole: Intake, folds: Iterable[tuple[np.ndarray, Intake]]) -> tuple[Trial, Score]:
    """The trials of all folds, each on its own rows; and from them the score of a network on the `whole`."""
    trials, shares = [], []
    with without_notes():
        for rows, intake in folds:
            trials.append(run_trial(config, intake).of_rows(rows))
            shares.append(share_relabelled(whole, intake))
    trial = Trial.joined(trials)
    score = Score.of(AUDIT_ROWS, trial.names, trial.true, trial.answers)
    # The networks that were scored lack some checks. They can be better or worse by what those relabel.
    doubt = float(np.mean(shares))
    return trial, replace(
        score, accuracy=score.accuracy.widened(doubt), macro_f1=score.macro_f1.widened(doubt)
    )


@contextmanager
def without_notes() -> Iterator[None]:
    """Keep the reader from saying again what the user has heard."""
    readers = logging.getLogger("plc_lightning.data")
    level = readers.level
    readers.setLevel(logging.ERROR)
    try:
        yield
    finally:
        readers.setLevel(level)
