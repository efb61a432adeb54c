"""Never write these fixtures again: users have folders like them. A new format gets a fixture beside them."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from jobs import SHORT, result, train

from plc_lightning.cli.table import main as plc_table

FIXTURE = Path(__file__).parents[1] / "fixtures/runs-v1"
JOB = (*SHORT, "model=linear", "method.window=1")
AS_RELEASED = ("method=plc_plus", "recipe.safe=false")


@pytest.fixture(autouse=True)
def stored(own_folders):
    shutil.copytree(FIXTURE, "runs")


def test_a_finished_run_of_format_1_is_found_again_and_tabulated(capsys):
    figures = result(train(*JOB))
    assert "Finished already" in capsys.readouterr().out
    assert plc_table(["runs"]) == 0
    assert pd.read_csv("runs/tables.csv").test_acc_last_mean.tolist() == [round(figures["test_acc_last"], 6)]


def test_a_checkpoint_of_format_1_resumes_with_its_labels_window_and_threshold():
    resumed, unbroken = train(*JOB, "method=plc_plus"), train(*JOB, *AS_RELEASED, "out=unbroken")
    assert result(resumed)["resumed_from_epoch"] == 5
    curves, expected = (pd.read_csv(folder / "metrics.csv") for folder in (resumed, unbroken))
    assert curves.delta.tolist() == expected.delta.tolist()
    assert curves.label_acc.tolist() == pytest.approx(expected.label_acc.tolist(), abs=0.005)
    assert curves.train_loss.tolist() == pytest.approx(expected.train_loss.tolist(), rel=0.01)


def test_runs_of_the_first_release_are_found_and_resumed(capsys):
    shutil.copytree(FIXTURE.with_name("runs-c6ac6de"), "released")
    job = (*JOB, "seed=1", "out=released")
    train(*job, "method=lrt")
    assert "Finished already" in capsys.readouterr().out
    resumed = result(train(*job))
    assert resumed["resumed_from_epoch"] == 5
    assert resumed["label_acc_final"] > resumed["label_acc_given"] + 0.15
    assert len(list(Path("released").glob("digits-*"))) == 2
