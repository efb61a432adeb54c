"""What `plc-train` does around a job: try the networks, keep the best, and say how good it is."""

import logging
import math
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from plc_lightning.cleaning.for_training import cleaned_record, open_for_training
from plc_lightning.cleaning.holding_out import AUDIT_ROWS, FOLDS, cleaned_without, how_to_audit
from plc_lightning.correction.answers import are_right
from plc_lightning.errors import InputError, TagsError
from plc_lightning.experiment.budget import BUDGET_SECONDS, cleaning_seconds, in_words
from plc_lightning.experiment.build import Node, checked
from plc_lightning.experiment.candidates import Candidate, Compose, fine_tunings, quick_network
from plc_lightning.experiment.config import METHOD_KEYS, NETWORK_KEYS, names_any
from plc_lightning.experiment.finished import conclude, has_learnt
from plc_lightning.experiment.inputs import training_rows
from plc_lightning.experiment.job import run_job
from plc_lightning.experiment.method import check_tags
from plc_lightning.experiment.ranks import is_first_process
from plc_lightning.experiment.resolvers import is_cleaned
from plc_lightning.experiment.trials import Trial, cross_fit
from plc_lightning.runs.naming import locate, run_folder_path
from plc_lightning.runs.pipes import say
from plc_lightning.runs.run_folder import RunFolder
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
    if is_sweep or is_first_process():
        conclude(config, is_sweep)
    return config


class _FolderCommand:
    """A command that trains on a cleaning folder."""

    def __init__(self, compose: Compose, arguments: Sequence[str]) -> None:
        self._compose, self._arguments, self._config = compose, arguments, compose()
        self._path = Path(str(self._config["data"]["path"])).expanduser()
        self._outcome, self._stored = open_for_training(self._path)
        self._intake = cleaned_record(self._outcome, self._stored, self._path)
        self._audit = self._outcome.audit_rows
        self._spare_seconds = 0.0
        check_tags(self._config, self._intake.table.tags is not None)

    def run(self) -> Node:
        best, *others = self._plan()
        run_job(best.config)
        for other in others:
            try:
                run_job(other.config)
            except InputError as error:
                log.warning(f"Keeping the quick network, as fine-tuning has failed: {error}")
            else:
                best = self._better(best, other) if is_first_process() else best
        if is_first_process() and has_learnt(best.config):
            say("\n  ".join(self._closing_lines(best, is_last=not others)))
        return best.config

    def _plan(self) -> list[Candidate]:
        """Say and return what is to be trained, the quick network first."""
        config = self._config
        if config["model"]["name"] != "tabular" or not isinstance(config["trainer"]["max_epochs"], int):
            return [Candidate(config, "", math.inf)]
        tried = [quick := quick_network(config, self._intake)]
        seconds, words = quick.seconds, f"Training {quick.words}."
        with_choice = seconds + self._trial_seconds(quick) * bool(self._intake.checks)
        is_open = not names_any(self._arguments, (*METHOD_KEYS, *NETWORK_KEYS))
        for other in fine_tunings(self._compose, self._intake) if is_open else ():
            if with_choice + other.seconds <= BUDGET_SECONDS:
                tried, seconds = [quick, other], with_choice + other.seconds
                words += f" Then {other.words}; rows that are held out choose between them."
                break
        self._spare_seconds = BUDGET_SECONDS - seconds
        seconds += self._trial_seconds(tried[-1]) if self._may_score(tried[-1]) else 0
        if is_first_process():
            only_quick = " model=tabular trains only the first." * (len(tried) > 1)
            say(f"{words} That should take {in_words(seconds)}.{only_quick}")
        return tried

    def _better(self, quick: Candidate, tuned: Candidate) -> Candidate:
        """The one that gets more rows right of those that did not teach it."""
        if not (has_learnt(quick.config) and has_learnt(tuned.config)):
            return tuned if has_learnt(tuned.config) else quick
        if self._may_score(tuned):
            scores = [self._audit_score(each) for each in (quick, tuned)]
            rows, old, new = scores[0].rows, *(round(each.accuracy.value * each.rows) for each in scores)
        else:
            rows, old, new = _result(tuned.config).get("choice") or self._on_held_out_rows(quick, tuned)
        _add_to_result(tuned.config, choice=[rows, old, new])
        best = quick if old > new else tuned
        say(
            f"Of {rows:,} held-out rows, the quick network gets {old:,} right, and the fine-tuned one "
            f"{new:,}. Keeping {best.words}."
        )
        return best

    def _on_held_out_rows(self, quick: Candidate, tuned: Candidate) -> list[int]:
        """How many rows the fine-tuned network has left out, and how many of them each gets right."""
        own = _held_out_hits(tuned.config)
        if own.index.isin([*self._intake.checks]).all():
            # The cleaner spreads a check to the rows near it, in just the features that this network sees.
            trial, _ = self._cross_fit(quick.config, own.index.to_numpy())
            other = pd.Series(are_right(trial.answers.labels, trial.true).numpy(), trial.rows)
        else:
            other = _held_out_hits(quick.config)
        both = pd.DataFrame({"quick": other, "tuned": own}).dropna().astype(int)
        return [len(both), *both.sum().tolist()]

    def _closing_lines(self, best: Candidate, is_last: bool) -> Iterator[str]:
        """Which run to use, and its score on right labels, or how to get one."""
        result = _result(best.config)
        score = told = score_in(result)
        if result.get("test_labels") != "clean" and self._may_score(best):
            score = self._audit_score(best)
        yield f"plc-predict and plc-export will use {_folder(best.config).path}."
        if score and not (is_last and score == told):
            yield str(score)
        if score and (result["test_labels"] == "clean" or score.scored_on == AUDIT_ROWS):
            return
        if len(self._audit):
            kept = [each for each in self._arguments if not each.startswith("score=")]
            wait = f", in {in_words(self._trial_seconds(best))}" if math.isfinite(best.seconds) else ""
            yield f"For its score on the audit{wait}: {shlex.join(['plc-train', *kept, 'score=true'])}"
        else:
            advice = f"{how_to_audit(self._outcome)} Then repeat this command."
            yield f"For a score on labels that are known to be right, {self._path} needs an audit. {advice}"

    def _audit_score(self, candidate: Candidate) -> Score:
        """The run's score on the audit, which is measured once and stored."""
        score = score_in(_result(candidate.config))
        if score is None or score.scored_on != AUDIT_ROWS:
            _, score = self._cross_fit(locate(candidate.config)[1], self._audit)
            _add_to_result(candidate.config, score=asdict(score))
        return score

    def _may_score(self, candidate: Candidate) -> bool:
        wanted = self._config.get("score", "auto")
        if wanted == "auto":
            wanted = self._trial_seconds(candidate) <= self._spare_seconds
        return wanted and len(self._audit) > 0

    def _trial_seconds(self, candidate: Candidate) -> float:
        return FOLDS * (candidate.seconds + cleaning_seconds(len(self._stored.rows)))

    def _cross_fit(self, config: Node, rows: np.ndarray) -> tuple[Trial, Score]:
        return cross_fit(config, self._intake, cleaned_without(self._outcome, self._stored, self._path, rows))


def _folder(config: Node) -> RunFolder:
    return RunFolder(run_folder_path(config))


def _result(config: Node) -> Node:
    return _folder(config).result() or {}


def _add_to_result(config: Node, **figures: Any) -> None:
    _folder(config).finish(_result(config) | figures)


def _held_out_hits(config: Node) -> pd.Series:
    """By a row's place in the user's data: whether the network, not trained on it, gives its label."""
    folder = _folder(config)
    labels = pd.read_csv(folder.path / "labels.csv").set_axis(training_rows(folder))
    labels = labels.reindex(columns=["held_out_label", "corrected_label"]).dropna()
    return labels.held_out_label == labels.corrected_label
