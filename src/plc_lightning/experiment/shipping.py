"""What `plc-train` does around a job: try the networks, keep the best, and say how good it is."""

import logging
import math
import shlex
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from plc_lightning.cleaning.for_training import cleaned_record, open_for_training
from plc_lightning.cleaning.holding_out import AUDIT_ROWS, FOLDS, cleaned_without, how_to_audit
from plc_lightning.correction.answers import are_right
from plc_lightning.errors import InputError, TagsError, require
from plc_lightning.experiment.budget import BUDGET_SECONDS, cleaning_seconds, in_words
from plc_lightning.experiment.build import Node, checked
from plc_lightning.experiment.candidates import Candidate, Compose, fine_tunings, quick_network
from plc_lightning.experiment.config import METHOD_KEYS, NETWORK_KEYS, names_any
from plc_lightning.experiment.inputs import training_rows
from plc_lightning.experiment.job import run_job
from plc_lightning.experiment.method import check_tags
from plc_lightning.experiment.ranks import is_first_process
from plc_lightning.experiment.resolvers import is_cleaned
from plc_lightning.experiment.trials import Trial, run_trial, without_notes
from plc_lightning.runs.naming import locate, run_folder_path
from plc_lightning.runs.pipes import say
from plc_lightning.runs.run_folder import NEWEST, RunFolder
from plc_lightning.runs.score import Score
from plc_lightning.runs.verdict import score_in

log = logging.getLogger(__name__)


def train_to_ship(compose: Compose, arguments: Sequence[str], is_sweep: bool = False) -> Node:
    """Run the command that has these `arguments`, and return the config of the run that is to be used.

    A sweep's job trains just what its config says, and one that learnt nothing does not stop the sweep.
    """
    config = compose()
    checked(config.get("score", "auto"), bool | Literal["auto"], "score")
    try:
        if is_cleaned(config["data"]) and not is_sweep:
            config = _FolderCommand(compose, arguments).run()
        else:
            run_job(config)
    except TagsError:
        if names_any(arguments, METHOD_KEYS):
            raise
        # The cleaner alone corrects tags.
        plain = ("method=standard", *["model=tabular"] * (config["model"]["name"] == "tabular"))
        return train_to_ship(lambda *more: compose(*plain, *more), [*arguments, *plain], is_sweep)
    folder = _folder(config)
    if is_sweep:
        (folder.path.parent / NEWEST).unlink(missing_ok=True)
    elif is_first_process():
        require(_has_learnt(config), "The run has failed: it is no better than a constant.")
        RunFolder(folder.path.parent).write(NEWEST, {"run": folder.path.name})
    return config


class _FolderCommand:
    """A command that trains on a cleaning folder."""

    def __init__(self, compose: Compose, arguments: Sequence[str]) -> None:
        self._compose, self._arguments, self._config = compose, arguments, compose()
        self._path = Path(str(self._config["data"]["path"])).expanduser()
        self._outcome, self._stored = open_for_training(self._path)
        self._intake = cleaned_record(self._outcome, self._stored, self._path)
        self._audit = self._outcome.audit_rows
        check_tags(self._config, self._intake.table.tags is not None)

    def run(self) -> Node:
        tried, spare = self._plan()
        run_job((best := tried[0]).config)
        for other in tried[1:]:
            try:
                run_job(other.config)
            except InputError as error:
                log.warning(f"Keeping the quick network, as fine-tuning has failed: {error}")
            else:
                best = self._better(best, other) if is_first_process() else best
        if is_first_process() and _has_learnt(best.config):
            say("\n  ".join(self._closing_lines(best, spare, was_said=len(tried) == 1)))
        return best.config

    def _plan(self) -> tuple[list[Candidate], float]:
        """Say and return what is to be trained, the quick network first; and the seconds that are left."""
        config = self._config
        if config["model"]["name"] != "tabular" or not isinstance(config["trainer"]["max_epochs"], int):
            return [Candidate(config, "", math.inf)], 0
        tried = [quick := quick_network(config, self._intake)]
        seconds, words = quick.seconds, f"Training {quick.words}."
        with_choice = seconds + self._trial_seconds(quick) * bool(self._intake.checks)
        is_open = not names_any(self._arguments, (*METHOD_KEYS, *NETWORK_KEYS))
        for other in fine_tunings(self._compose, self._intake) if is_open else ():
            if with_choice + other.seconds <= BUDGET_SECONDS:
                tried, seconds = [quick, other], with_choice + other.seconds
                words += f" Then {other.words}; rows that are held out choose between them."
                break
        spare = BUDGET_SECONDS - seconds
        seconds += max(self._trial_seconds(each) * self._scores(each, spare) for each in tried)
        if is_first_process():
            only_quick = " model=tabular trains only the first." * (len(tried) > 1)
            say(f"{words} That should take {in_words(seconds)}.{only_quick}")
        return tried, spare

    def _better(self, quick: Candidate, tuned: Candidate) -> Candidate:
        """The one that gets more of the rows right which the fine-tuned network has held out."""
        if not (_has_learnt(quick.config) and _has_learnt(tuned.config)):
            return tuned if _has_learnt(tuned.config) else quick
        result = _folder(tuned.config).result() or {}
        if "choice" not in result:
            own = _held_out_hits(tuned.config)
            if own.index.isin([*self._intake.checks]).all():
                # The cleaner spreads a check to the rows near it in just those features that this one sees.
                trial = self._trial(quick.config, own.index.to_numpy())
                other = pd.Series(are_right(trial.answers.labels, trial.true).numpy(), trial.rows)
            else:
                other = _held_out_hits(quick.config)
            both = pd.DataFrame({"quick": other, "fine_tuned": own}).dropna().astype(int)
            result["choice"] = {"rows": len(both), **both.sum().to_dict()}
            _folder(tuned.config).finish(result)
        choice = result["choice"]
        best = quick if choice["quick"] > choice["fine_tuned"] else tuned
        say(
            f"Of {choice['rows']:,} held-out rows, the quick network gets {choice['quick']:,} right, and the "
            f"fine-tuned one {choice['fine_tuned']:,}. Keeping {best.words}."
        )
        return best

    def _closing_lines(self, best: Candidate, spare: float, was_said: bool) -> list[str]:
        """Which run to use, with its score on right labels, which is now measured if it may be."""
        path, config = locate(best.config)
        result = RunFolder(path).result() or {}
        score = score_in(result)
        is_final = score is not None and (result["test_labels"] == "clean" or score.scored_on == AUDIT_ROWS)
        if not is_final and self._scores(best, spare):
            trial = self._trial(config, self._audit)
            score, is_final, was_said = (
                Score.of(AUDIT_ROWS, trial.names, trial.true, trial.answers),
                True,
                False,
            )
            RunFolder(path).finish(result | {"score": asdict(score)})
        lines = [
            f"plc-predict and plc-export will use {path}.",
            *([str(score)] if score and not was_said else []),
        ]
        command = shlex.join(
            ["plc-train", *(each for each in self._arguments if not each.startswith("score="))]
        )
        if is_final:
            return lines
        if not len(self._audit):
            advice = f"{how_to_audit(self._outcome)} Then repeat this command."
            return [
                *lines,
                f"For a score on labels that are known to be right, {self._path} needs an audit. {advice}",
            ]
        wait = f", in {in_words(self._trial_seconds(best))}" if math.isfinite(best.seconds) else ""
        return [*lines, f"For its score on the audit{wait}: {command} score=true"]

    def _scores(self, candidate: Candidate, spare: float) -> bool:
        wanted = self._config.get("score", "auto")
        return len(self._audit) > 0 and (
            self._trial_seconds(candidate) <= spare if wanted == "auto" else wanted
        )

    def _trial_seconds(self, candidate: Candidate) -> float:
        return FOLDS * (candidate.seconds + cleaning_seconds(len(self._stored.rows)))

    def _trial(self, config: Node, rows: np.ndarray) -> Trial:
        folds = cleaned_without(self._outcome, self._stored, self._path, rows)
        with without_notes():
            return Trial.joined([run_trial(config, intake).of_rows(own) for own, intake in folds])


def _folder(config: Node) -> RunFolder:
    return RunFolder(run_folder_path(config))


def _has_learnt(config: Node) -> bool:
    return (_folder(config).result() or {}).get("beats_constant", True)


def _held_out_hits(config: Node) -> pd.Series:
    """By a row's place in the user's data: whether the network, not trained on it, gives its label."""
    folder = _folder(config)
    labels = pd.read_csv(folder.path / "labels.csv").set_axis(training_rows(folder))
    labels = labels.reindex(columns=["held_out_label", "corrected_label"]).dropna()
    return labels.held_out_label == labels.corrected_label
