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


def test_one_task_on_each_node_starts_a_rank_for_each_device():
    job = (*SHORT, "trainer=ddp", "trainer.devices=2", "trainer.max_epochs=3")
    subprocess.run(["srun", "-N2", "-n2", SCRIPTS / "plc-train", *job], check=True, timeout=TIMEOUT)
    assert json.loads((folder_of(*job) / "environment.json").read_text())["ranks"] == 4
    assert result(folder_of(*job))["test_acc_last"] > 0.7


#: Slurm's GPUs stand in for torch's. It prints each rank, how many there are, and the rank's node and GPU.
PLAN = """
import os, torch
from plc_lightning.experiment import ranks
seen = os.environ["CUDA_VISIBLE_DEVICES"].split(",")
torch.cuda.device_count, ranks.identify_gpu = seen.__len__, seen.__getitem__
ranks.choose_accelerator = lambda trainer: "cuda"
own = ranks.plan_ranks({"strategy": "ddp", "devices": "auto", "num_nodes": 1})
for rank, gpu in enumerate(own.gpus, own.first):
    print(f"{rank}/{own.total}:{os.environ['SLURM_NODEID']}.{seen[gpu]}")
"""


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-N2 -n2 --gpus-per-node=2", "0/4:0.0 1/4:0.1 2/4:1.0 3/4:1.1"),
        ("-N1 -n2 --gpus-per-task=1", "0/2:0.0 1/2:0.1"),
    ],
)
def test_every_gpu_that_slurm_gives_gets_one_rank(options, expected):
    command = ["srun", *options.split(), sys.executable, "-c", PLAN]
    printed = subprocess.run(command, check=True, timeout=TIMEOUT, capture_output=True, text=True).stdout
    assert sorted(printed.split()) == expected.split()


def test_a_task_counts_its_own_cores():
    code = "from plc_lightning.cores import usable_cores; print(usable_cores())"
    assert subprocess.check_output(["srun", "-N1", "-n2", sys.executable, "-c", code]).split() == [b"1"] * 2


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
