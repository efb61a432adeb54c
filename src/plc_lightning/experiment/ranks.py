"""Start the processes of a DDP job.

Lightning's own launcher would run the whole command line again in each, `-m` included, so every job of a
sweep gets fresh processes here. Under torchrun and srun they exist already.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any, Literal

import torch
import torch.multiprocessing as mp
from lightning.fabric.plugins.environments import SLURMEnvironment
from lightning.fabric.plugins.environments.lightning import find_free_network_port
from pydantic import NonNegativeInt, PositiveInt

from plc_lightning.data.embeddings.devices import choose_device
from plc_lightning.errors import DivergedError, InputError, require
from plc_lightning.experiment.build import Node, checked
from plc_lightning.experiment.requeueing import hidden_from_children
from plc_lightning.runs.checkpoints import TERMINATED

#: A fork server imports torch and Lightning once for all ranks of all jobs. Forking is safe only on Linux.
START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"


def choose_accelerator(trainer: Node) -> str:
    name = checked(
        trainer["accelerator"], Literal["auto", "cpu", "gpu", "cuda", "mps"], "trainer.accelerator"
    )
    found = choose_device().type
    require(
        name in ("auto", "cpu", found) or (name == "gpu" and found != "cpu"),
        f"trainer.accelerator is {name}, but torch finds no such device. Use auto or cpu.",
    )
    # Apple's GPUs cannot do DDP.
    return "cpu" if name == "cpu" or (found == "mps" and trainer["devices"] != 1) else found


def own_device(trainer: Node, accelerator: str) -> str:
    """The one that this process will train on, for the work that comes before."""
    if accelerator != "cuda" or not isinstance(trainer["devices"], list):
        return accelerator
    return f"cuda:{trainer['devices'][int(os.environ.get('LOCAL_RANK', 0))]}"


def is_one_of_ranks() -> bool:
    """Whether a launcher, such as torchrun, started this process as a rank of a job."""
    if "RANK" not in os.environ:
        return False
    missing = [name for name in ("WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT") if not os.environ.get(name)]
    # Schedulers also give a lone process RANK=0.
    alone = os.environ["RANK"] == "0" and os.environ.get("WORLD_SIZE", "1") == "1"
    require(
        not missing or alone,
        f"The environment has RANK={os.environ['RANK']}, but no {' or '.join(missing)}. Start the ranks with "
        "torchrun, or unset RANK to train in one process.",
    )
    return not missing


def count_ranks(trainer: Node) -> int:
    """How many processes this one has to start; 1 if it trains by itself."""
    checked(trainer["strategy"], Literal["auto", "ddp", "ddp_spawn"], "trainer.strategy")
    kinds = PositiveInt | list[NonNegativeInt] | Literal["auto", -1]
    devices = checked(trainer["devices"], kinds, "trainer.devices")
    if trainer["strategy"] != "auto" or devices != 1:
        _adopt_slurm_tasks()
    if is_one_of_ranks():
        return 1
    require(
        trainer["num_nodes"] == 1, "Start a job on several nodes with torchrun or srun: see docs/scaling.md."
    )
    gpus = torch.cuda.device_count() if choose_accelerator(trainer) == "cuda" else None
    count = len(devices) if isinstance(devices, list) else (gpus or 2) if devices in ("auto", -1) else devices
    require(gpus is None or count <= gpus, f"trainer.devices is {devices}, but there are {gpus} GPUs.")
    return count


def _adopt_slurm_tasks() -> None:
    """The tasks of one `srun` become ranks. Only for a DDP job: others may be a user's independent runs."""
    tasks = os.environ.get("SLURM_STEP_NUM_TASKS", "1")
    if tasks == "1" or "RANK" in os.environ:
        return
    step = int(os.environ["SLURM_JOB_ID"]) * 16 + int(os.environ["SLURM_STEP_ID"])
    os.environ.update(
        RANK=os.environ["SLURM_PROCID"], LOCAL_RANK=os.environ["SLURM_LOCALID"], WORLD_SIZE=tasks
    )
    os.environ.setdefault(
        "MASTER_ADDR", SLURMEnvironment.resolve_root_node_address(os.environ["SLURM_STEP_NODELIST"])
    )
    # Every task must work out the same port, and two jobs on one node different ones.
    os.environ.setdefault("MASTER_PORT", str(15_000 + step % 15_000))


def run_on_ranks(job: Callable[[Node], None], config: Node, count: int) -> None:
    environment = {
        **os.environ,
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(find_free_network_port()),
        "WORLD_SIZE": str(count),
        "LOCAL_WORLD_SIZE": str(count),
        "GROUP_RANK": "0",
    }
    # For the whole process: a child inherits its parent's default, and would not know that of joblib.
    multiprocessing.set_start_method(START_METHOD, force=True)
    if START_METHOD == "forkserver":
        multiprocessing.set_forkserver_preload([job.__module__])
    refusals: Any = multiprocessing.SimpleQueue()
    arguments = (job, config, environment, max(1, torch.get_num_threads() // count), refusals)
    with hidden_from_children():
        ranks = mp.start_processes(_rank_main, arguments, count, join=False, start_method=START_METHOD)
    assert ranks is not None

    def pass_on(signum: int, _: Any) -> None:
        for process in ranks.processes:
            process.terminate()

    before = signal.signal(signal.SIGTERM, pass_on)
    try:
        while not ranks.join(grace_period=5):
            pass
    except mp.ProcessExitedException as error:
        if not refusals.empty():
            raise refusals.get() from None
        if error.exit_code in (TERMINATED, -signal.SIGTERM):
            raise SystemExit(TERMINATED) from None
        raise
    finally:
        signal.signal(signal.SIGTERM, before)


def _rank_main(
    rank: int,
    job: Callable[[Node], None],
    config: Node,
    environment: dict[str, str],
    threads: int,
    refusals: Any,
) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    os.environ.update(environment, RANK=str(rank), LOCAL_RANK=str(rank))
    torch.set_num_threads(threads)
    try:
        job(config)
    except (InputError, OSError) as error:
        refusals.put((DivergedError if isinstance(error, DivergedError) else InputError)(str(error)))
        sys.exit(1)


def _exit_with_parent() -> None:
    """An orphan would go on training, and hold the run folder's lock."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
