"""Jobs on a real Slurm cluster."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from jobs import SCRIPTS, SHORT, TIMEOUT, finish, folder_of, outcome, result, start, train, wait_for_epochs
from slurm_cluster import IS_POSSIBLE, running_cluster

pytestmark = pytest.mark.skipif(not IS_POSSIBLE, reason="needs root, and Slurm and munge on PATH")
ON_SLURM = ("hydra/launcher=slurm", "hydra.launcher.gpus_per_node=null", "hydra.launcher.cpus_per_task=2")


@pytest.fixture(scope="module")
def cluster():
    with running_cluster() as conf:
        yield conf


@pytest.fixture(autouse=True)
def on_the_cluster(cluster, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", cluster)


@pytest.mark.parametrize("trainer", ["default", "ddp"])
def test_a_job_whose_time_is_up_saves_is_requeued_and_ends_as_an_unbroken_one(trainer):
    job = (*SHORT, f"trainer={trainer}", "trainer.max_epochs=40", "checkpoint.every_n_epochs=1000")
    sweep = start("-m", *ON_SLURM, *job)
    wait_for_epochs(folder := folder_of(*job), 5)
    # What Slurm sends two minutes before the limit, which cannot be under a minute.
    subprocess.run(["scancel", "--signal=USR2", "--user=root"], check=True)
    assert finish(sweep) == 0, Path("errors.txt").read_text()
    assert result(folder)["resumed_from_epoch"] >= 6
    assert outcome(folder) == outcome(train(*job, "out=unbroken"))


def test_the_tasks_of_srun_are_the_ranks_of_each_job_of_a_sweep():
    command = ["srun", "-n2", SCRIPTS / "plc-train", "-m", *SHORT, "trainer=ddp", "seed=0,1"]
    subprocess.run(command, check=True, timeout=TIMEOUT)
    assert [json.loads(each.read_text())["ranks"] for each in Path("runs").glob("*/environment.json")] == [
        2,
        2,
    ]


def test_a_table_submits_only_what_is_unfinished():
    def reproduce(*arguments):
        script = Path(__file__).parents[2] / "experiments/reproduce.py"
        command = [
            sys.executable,
            script,
            "--tier=smoke",
            "noise.type=1",
            "noise.rate=0.35",
            *ON_SLURM,
            *arguments,
        ]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=TIMEOUT).stdout

    train("out=runs/pmd-smoke", "recipe.epochs=8", "method=standard")
    assert "Jobs to submit: 1," in reproduce("method=standard,plc")
    assert len(list(Path("runs").glob("*/.sweeps/*/.submitit/*/*_result.pkl"))) == 1
    assert len(pd.read_csv("runs/pmd-smoke/runs.csv")) == 2
