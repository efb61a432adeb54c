"""The tasks of one `srun` deal out their nodes' devices, so that each can start a rank on each of its own.

A task may see all the GPUs of its node, or only its own, and no variable of Slurm's says which. So the tasks
meet, and tell each other what they see.
"""

import itertools
import json
import os
from datetime import timedelta
from functools import cache
from typing import NamedTuple

import torch.distributed as dist
from lightning.fabric.plugins.environments import SLURMEnvironment

from plc_lightning.errors import require

_MEETING_TIMEOUT = timedelta(minutes=30)
_jobs = itertools.count()


class Task(NamedTuple):
    node: int
    #: What tells apart the GPUs that it sees, in the order in which it numbers them. Empty on a CPU.
    gpus: list[str]
    #: A free one, on which the job's ranks meet if this is the first task.
    port: int


def count_tasks() -> int:
    return int(os.environ.get("SLURM_STEP_NUM_TASKS", 1))


def first_node() -> str:
    nodes = os.environ["SLURM_STEP_NODELIST"]
    return os.environ.get("MASTER_ADDR") or SLURMEnvironment.resolve_root_node_address(nodes)


def meet(gpus: list[str], port: int) -> tuple[list[Task], int]:
    """All the tasks of a job, and this one's place among them. Each task calls this once a job."""
    place, places = int(os.environ["SLURM_PROCID"]), range(count_tasks())
    store = dist.PrefixStore(f"job-{next(_jobs)}", _store())
    store.set(f"task-{place}", json.dumps(Task(int(os.environ["SLURM_NODEID"]), gpus, port)))
    tasks = [Task(*json.loads(store.get(f"task-{each}"))) for each in places]
    store.set(f"read-{place}", "")
    if place == 0:  # The store ends with this process.
        store.wait([f"read-{each}" for each in places])
    return tasks, place


def deal(tasks: list[Task], devices: int | list[int] | None) -> list[list[int]]:
    """The numbers of each task's devices. `devices` is for each node, and None takes every GPU."""
    require(
        len({bool(task.gpus) for task in tasks}) == 1,
        "Only some tasks of this job see a GPU. Give srun --gpus-per-node or --gpus-per-task.",
    )
    return [_devices_of(place, tasks, devices) for place in range(len(tasks))]


def _devices_of(place: int, tasks: list[Task], devices: int | list[int] | None) -> list[int]:
    task = tasks[place]
    on_node = [at for at, each in enumerate(tasks) if each.node == task.node]
    wanted = len(devices) if isinstance(devices, list) else devices or 1
    count = max(1, len(range(on_node.index(place), wanted, len(on_node))))
    if not task.gpus:
        return list(range(count))
    sharing = [at for at in on_node if tasks[at].gpus == task.gpus]
    offered = devices if isinstance(devices, list) else range(len(task.gpus))
    own = [each for each in offered if each < len(task.gpus)][sharing.index(place) :: len(sharing)]
    seen = len({gpu for at in on_node for gpu in tasks[at].gpus})
    require(
        len(own) >= count,
        f"Task {place} of this job lacks a GPU: its node has {seen} for {len(on_node)} tasks, and "
        f"trainer.devices is {devices or 'auto'}. Ask Slurm for a GPU for each task, and use "
        "trainer.devices=auto.",
    )
    return own[:count] if isinstance(devices, int) else own


@cache
def _store() -> dist.Store:
    # Every task must work out the same port, and two jobs on one node different ones.
    step = int(os.environ["SLURM_JOB_ID"]) * 16 + int(os.environ["SLURM_STEP_ID"])
    port = int(os.environ.get("MASTER_PORT") or 15_000 + step % 15_000)
    return dist.TCPStore(
        first_node(), port, is_master=os.environ["SLURM_PROCID"] == "0", timeout=_MEETING_TIMEOUT
    )
