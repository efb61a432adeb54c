"""Start the processes of a DDP job.

Lightning's own launcher would run the whole command line again in each, `-m` included, so every job of a
sweep gets fresh processes here. Under torchrun they exist already. Under srun, each task starts its share.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch
import torch.multiprocessing as mp
from lightning.fabric.plugins.environments.lightning import find_free_network_port
from pydantic import NonNegativeInt, PositiveInt

from plc_lightning.cores import usable_cores
from plc_lightning.data.embeddings.devices import choose_device
from plc_lightning.errors import DivergedError, InputError, require
from plc_lightning.experiment.build import Node, checked
from plc_lightning.experiment.requeueing import hear_sigterm, hidden_from_children
from plc_lightning.experiment.slurm_tasks import count_tasks, deal, first_node, meet
from plc_lightning.runs.checkpoints import TERMINATED
from plc_lightning.runs.pipes import outlive_readers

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
    """The device on which this process will train, which the work that comes before uses too."""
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


def is_first_process() -> bool:
    """Whether this is the one process of a command that speaks, however many a launcher has started."""
    return os.environ.get("RANK", os.environ.get("SLURM_PROCID", "0") if count_tasks() > 1 else "0") == "0"


@dataclass(frozen=True)
class Ranks:
    """The ranks that one process starts: all of a job's, or the share of one of Slurm's tasks."""

    count: int
    total: int
    port: int
    address: str = "127.0.0.1"
    first: int = 0
    task: int = 0
    #: One for each rank, if they were dealt out among the tasks.
    gpus: list[int] | None = None


def plan_ranks(trainer: Node) -> Ranks | None:
    """The ranks that this process starts, or none if it trains by itself."""
    checked(trainer["strategy"], Literal["auto", "ddp", "ddp_spawn"], "trainer.strategy")
    kinds = PositiveInt | list[NonNegativeInt] | Literal["auto", -1]
    devices = checked(trainer["devices"], kinds, "trainer.devices")
    if is_one_of_ranks():
        return None
    gpus = torch.cuda.device_count() if choose_accelerator(trainer) == "cuda" else 0
    # Only a DDP job takes the tasks of `srun`: others may be a user's independent runs.
    if count_tasks() > 1 and (trainer["strategy"], devices, trainer["num_nodes"]) != ("auto", 1, 1):
        tasks, own = meet([identify_gpu(each) for each in range(gpus)], find_free_network_port())
        dealt = deal(tasks, None if devices in ("auto", -1) else devices)
        counts = [len(each) for each in dealt]
        ranks = Ranks(counts[own], sum(counts), tasks[0].port, first_node(), sum(counts[:own]), own)
        return replace(ranks, gpus=dealt[own]) if gpus else ranks
    require(
        trainer["num_nodes"] == 1, "Start a job on several nodes with torchrun or srun: see docs/scaling.md."
    )
    count = len(devices) if isinstance(devices, list) else (gpus or 2) if devices in ("auto", -1) else devices
    require(not gpus or count <= gpus, f"trainer.devices is {devices}, but there are {gpus} GPUs.")
    return Ranks(count, count, find_free_network_port()) if count > 1 else None


def identify_gpu(number: int) -> str:
    """A GPU's name, which is the same in every process, though each may know it by another number."""
    gpu = torch.cuda.get_device_properties(number)
    return f"{gpu.uuid} on bus {gpu.pci_bus_id}"  # type: ignore[attr-defined]


def run_on_ranks(job: Callable[[Node], None], config: Node, own: Ranks) -> None:
    environment = {
        **os.environ,
        "MASTER_ADDR": own.address,
        "MASTER_PORT": str(own.port),
        "WORLD_SIZE": str(own.total),
        "LOCAL_WORLD_SIZE": str(own.count),
        "GROUP_RANK": str(own.task),
    }
    if own.gpus is not None:
        config = config | {"trainer": config["trainer"] | {"devices": own.gpus}}
    # Back to the platform's own: a child inherits its parent's default, and would not know that of joblib.
    multiprocessing.set_start_method(None, force=True)
    if START_METHOD == "forkserver":
        multiprocessing.set_forkserver_preload([job.__module__])
    # Before signals are blocked: this starts Python's resource tracker, and that unblocks them.
    refusals: Any = multiprocessing.get_context(START_METHOD).SimpleQueue()
    threads = max(1, min(torch.get_num_threads(), usable_cores()) // own.count)
    arguments = (job, config, environment, own.first, threads, refusals)
    with hidden_from_children():
        ranks = mp.start_processes(_rank_main, arguments, own.count, join=False, start_method=START_METHOD)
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
    first: int,
    threads: int,
    refusals: Any,
) -> None:
    hear_sigterm()
    multiprocessing.set_start_method(None, force=True)  # As under torchrun.
    outlive_readers()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    os.environ.update(environment, RANK=str(first + rank), LOCAL_RANK=str(rank))
    torch.set_num_threads(threads)
    try:
        job(config)
    except (InputError, OSError) as error:
        refusals.put((DivergedError if isinstance(error, DivergedError) else InputError)(str(error)))
        sys.exit(1)


def _exit_with_parent() -> None:
    """End this process when its parent ends.

    An orphan would go on training, and hold the run folder's lock.
    """
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
