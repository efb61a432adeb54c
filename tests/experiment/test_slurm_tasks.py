"""Devices and cores for a scheduler's tasks. tests/integration/test_slurm.py has a real scheduler."""

import os

import pytest
import torch
from jobs import settings
from lightning import LightningModule
from simulated_device import simulated

from plc_lightning import cores
from plc_lightning.errors import InputError
from plc_lightning.experiment.slurm_tasks import Task, deal
from plc_lightning.experiment.trainer import make_trainer
from plc_lightning.experiment.workers import loader_options
from plc_lightning.runs.checkpoints import RunCheckpointIO


def tasks(layout):
    """Nodes are parted by |, tasks by spaces, and each letter is a GPU that the task sees."""
    nodes = enumerate(layout.split("|"))
    return [Task(node, list(seen.strip("-")), 0) for node, on_node in nodes for seen in on_node.split()]


@pytest.mark.parametrize(
    ("layout", "devices", "expected"),
    [
        ("abcd|efgh", None, [[0, 1, 2, 3], [0, 1, 2, 3]]),
        ("abcd|efgh", 2, [[0, 1], [0, 1]]),
        ("abcd|efgh", [1, 3], [[1, 3], [1, 3]]),
        ("abc|d", None, [[0, 1, 2], [0]]),
        ("a b|c d", None, [[0]] * 4),
        ("a b|c d", 2, [[0]] * 4),
        ("ab cd", None, [[0, 1], [0, 1]]),
        ("ab ab", None, [[0], [1]]),
        ("ab ab", 1, [[0], [1]]),
        ("abc abc", None, [[0, 2], [1]]),
        ("abcd abcd", [2, 3], [[2], [3]]),
        ("- -|-", None, [[0]] * 3),
        ("- -|-", 2, [[0], [0], [0, 1]]),
    ],
)
def test_each_device_that_is_asked_for_goes_to_one_task(layout, devices, expected):
    assert deal(tasks(layout), devices) == expected


@pytest.mark.parametrize(
    ("layout", "devices", "message"),
    [("a a", None, "has 1 for 2 tasks"), ("ab|c", 2, "Task 1 .* is 2"), ("a|-", None, "Only some tasks")],
)
def test_too_few_gpus_are_refused(layout, devices, message):
    with pytest.raises(InputError, match=message):
        deal(tasks(layout), devices)


def test_a_rank_that_sees_only_its_own_gpu_trains_on_it(monkeypatch):
    launcher = {"RANK": 7, "LOCAL_RANK": 3, "WORLD_SIZE": 8, "LOCAL_WORLD_SIZE": 4, "MASTER_PORT": 1}
    for name, value in (launcher | {"MASTER_ADDR": "127.0.0.1"}).items():
        monkeypatch.setenv(name, str(value))
    config = settings("trainer=ddp", "trainer.enable_progress_bar=false")
    with simulated("cuda"):
        trainer = make_trainer(config, LightningModule(), "cuda", [], RunCheckpointIO(None))
    assert trainer.strategy.root_device == torch.device("cuda", 0)
    assert (trainer.global_rank, trainer.world_size, trainer.num_nodes * trainer.num_devices) == (7, 8, 8)


@pytest.mark.parametrize(
    ("environment", "workers"),
    [
        ({}, 8),
        ({"SLURM_CPUS_ON_NODE": "4"}, 3),
        ({"SLURM_CPUS_ON_NODE": "12", "SLURM_GTIDS": "4,5,6,7"}, 2),
        ({"SLURM_CPUS_ON_NODE": "8", "SLURM_GTIDS": "1", "LOCAL_WORLD_SIZE": "4"}, 1),
        ({"SLURM_CPUS_ON_NODE": "1", "LOCAL_WORLD_SIZE": "2"}, 0),
    ],
)
def test_workers_are_counted_from_the_job_s_cores(environment, workers, monkeypatch):
    monkeypatch.setattr(cores, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "environ", environment)
    assert loader_options({"workers": "auto"}, "cpu")["num_workers"] == workers


def test_a_process_that_is_bound_to_some_cores_counts_those(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {5}, raising=False)
    assert loader_options({"workers": "auto"}, "cpu")["num_workers"] == 0
