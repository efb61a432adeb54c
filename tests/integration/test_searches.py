"""Searches as users run them: the tutorial, and Hydra's Optuna sweeper."""

import re
import shlex
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import yaml
from jobs import SHORT, finish, result, start, wait_until
from own_rows import make_rows

from plc_lightning.cli.table import main as plc_table

TUTORIAL = Path(__file__).parents[2] / "docs/own-data.md"


def test_the_tutorial_with_two_values_of_each_swept_key(capsys):
    make_rows(300).to_csv("news.csv", index=False)
    script = "".join(re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text(), re.DOTALL))
    script = re.sub(r"(=[\d.]+,[\d.]+),[\d.]+", r"\1", script)
    # The shell only expands the commands; they run in processes that have the libraries loaded already.
    echo = 'plc-train() { echo train "$@" trainer.max_epochs=12; }; plc-table() { echo table "$@"; }\n'
    for line in subprocess.check_output(["bash", "-ec", echo + script], text=True).splitlines():
        command, *arguments = line.split()
        assert (finish(start(*arguments)) if command == "train" else plc_table(arguments)) == 0
    printed, out = capsys.readouterr().out, Path("runs/news")
    assert "on clean test labels" in printed and "Difference from Standard" in printed
    assert len(list(out.glob("table-news-none-linear-plc-delta=*-warmup_epochs=*-seed0-*"))) == 4
    for name in re.findall(r"`(figures/\S+|\w+\.(?:tex|csv))`", TUTORIAL.read_text()):
        assert name == "news.csv" or list(out.glob(name)), name

    ranked = pd.read_csv(out / "search.csv")
    assert ranked.method.unique().tolist() == ["Standard", "SL", "PLC"]
    plc = ranked[ranked.method == "PLC"]
    assert len(plc) >= 4 and plc.val_acc_last_mean.is_monotonic_decreasing
    pasted = shlex.split(re.findall(r"^plc-train (.*)$", printed, re.MULTILINE)[-1])
    assert f"method.delta={plc['method.delta'].iloc[0]}" in pasted
    before = sorted(out.iterdir())
    assert finish(start(*pasted)) == 0 and sorted(out.iterdir()) == sorted([*before, out / "newest.json"])


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_optuna_finds_the_best_validation_score_in_either_direction(direction):
    pytest.importorskip("optuna")
    sweeper = [
        f"hydra.sweeper.{each}"
        for each in ("n_trials=3", "n_jobs=1", "sampler.seed=0", f"direction={direction}")
    ]
    space = ("optim.lr=tag(log,interval(1e-5,0.1))", "method.delta=interval(0.1,0.9)")
    assert finish(start("-m", "hydra/sweeper=optuna", *sweeper, *SHORT, "trainer.max_epochs=2", *space)) == 0
    runs = sorted(Path("runs").glob("digits-*-lr=*-delta=*"), key=lambda run: result(run)["val_acc_last"])
    assert result(runs[0])["val_acc_last"] < result(runs[2])["val_acc_last"]
    (found,) = Path("runs/.sweeps").glob("*/optimization_results.yaml")
    best = yaml.safe_load(found.read_text())["best_params"]
    assert best["optim.lr"] == yaml.safe_load((runs[2] / "config.yaml").read_text())["optim"]["lr"]


OPTUNA = ("-m", "hydra/sweeper=optuna", "hydra.sweeper.n_jobs=1", *SHORT[::2], "trainer.max_epochs=2")


def test_a_search_outlives_a_diverged_trial_and_keeps_its_study_in_sqlite():
    study = ("hydra.sweeper.storage=sqlite:///study.db", "hydra.sweeper.study_name=rates")
    job = (
        *OPTUNA,
        *study,
        "hydra.sweeper.n_trials=4",
        "hydra.sweeper.sampler.seed=1",
        "optim.lr=choice(0.05,1e9)",
    )
    assert finish(start(*job)) == 0, Path("errors.txt").read_text()
    assert "not finite" in Path("errors.txt").read_text()
    found = pytest.importorskip("optuna").load_study("rates", "sqlite:///study.db")
    assert found.best_params == {"optim.lr": 0.05} and len(found.trials) == 4


def test_a_killed_search_goes_on():
    job = (
        *OPTUNA,
        "hydra.sweeper.storage=sqlite:///study.db",
        "hydra.sweeper.n_trials=5",
        "optim.lr=interval(0.01,0.1)",
    )
    first = start(*job)
    wait_until(lambda: len(list(Path("runs").glob("*/result.json"))) >= 2)
    first.kill(), first.join()
    assert finish(start(*job)) == 0
    assert len(list(Path("runs").glob("digits-*"))) == len(list(Path("runs").glob("*/result.json"))) == 5
