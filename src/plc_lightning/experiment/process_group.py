"""Join the other ranks of a job, and notice when one is gone."""

import itertools
import os
import re
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import timedelta
from functools import cache

import torch.distributed as dist

from plc_lightning.data.embeddings.devices import choose_device
from plc_lightning.errors import require
from plc_lightning.experiment.build import Node
from plc_lightning.experiment.ranks import choose_accelerator, identify_gpu, is_one_of_ranks, own_device
from plc_lightning.training.exchange import from_all_ranks

#: The other ranks wait while rank 0 trains a reference network.
COLLECTIVE_TIMEOUT = timedelta(hours=2)
#: A process that dies closes its connections at once, but a machine that dies only falls silent.
SILENT_SECONDS = 60.0
LOST = (
    "Another rank of this job has died or cannot be reached. "
    "The same command, on every node, goes on from the last checkpoint."
)
_CONNECTION_FAULT = re.compile(
    r"closed by peer|reset by peer|Broken pipe|remote process exited", re.IGNORECASE
)
_DONE = b"done"
_jobs = itertools.count()


@contextmanager
def process_group(trainer: Node) -> Iterator[None]:
    """Join the other ranks, if any. Python objects travel by gloo, a GPU's tensors by NCCL."""
    if not is_one_of_ranks():
        yield
        return
    shared, rank, ranks = _launcher_s_store()
    # The store outlives a job, and would give the next one the addresses of the last.
    store = dist.PrefixStore(f"plc-{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}-{next(_jobs)}", shared)
    accelerator = choose_accelerator(trainer)
    backend = choose_backend(accelerator)
    dist.init_process_group(backend, store=store, rank=rank, world_size=ranks, timeout=COLLECTIVE_TIMEOUT)
    try:
        _complete_environment()
        if accelerator == "cuda":
            _refuse_shared_gpus(choose_device(own_device(trainer, accelerator)).index)
        with _watching(store, rank, ranks) if int(os.environ["LOCAL_WORLD_SIZE"]) < ranks else nullcontext():
            yield
    except RuntimeError as error:
        if _CONNECTION_FAULT.search(str(error)):
            raise ConnectionError(LOST) from error
        raise
    finally:
        dist.destroy_process_group()


@cache
def _launcher_s_store() -> tuple[dist.Store, int, int]:
    return next(dist.rendezvous("env://", timeout=COLLECTIVE_TIMEOUT))


@contextmanager
def _watching(store: dist.Store, rank: int, ranks: int) -> Iterator[None]:
    """Give signs of life, and end the process if the next rank's cease."""
    ended, heard, own = threading.Event(), threading.Event(), store.clone()

    def beat() -> None:
        last = b""
        with suppress(RuntimeError):  # The store has gone, and the silence tells.
            for number in itertools.count():
                own.set(f"alive-{rank}", str(number))
                if (theirs := own.get(f"alive-{(rank + 1) % ranks}")) != last or theirs == _DONE:
                    last = theirs
                    heard.set()
                if ended.wait(SILENT_SECONDS / 20):
                    own.set(f"alive-{rank}", _DONE.decode())
                    return

    def listen() -> None:
        while heard.wait(SILENT_SECONDS) and not ended.is_set():
            heard.clear()
        if not ended.is_set():
            print(f"plc-train: {LOST}", file=sys.stderr, flush=True)
            os._exit(1)

    threads = [threading.Thread(target=each, daemon=True) for each in (beat, listen)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        ended.set()
        threads[0].join(5)


def choose_backend(accelerator: str) -> str:
    # Windows has no NCCL. gloo moves a GPU's tensors too, more slowly.
    return "cpu:gloo,cuda:nccl" if accelerator == "cuda" and dist.is_nccl_available() else "gloo"


def _refuse_shared_gpus(number: int) -> None:
    gpus = from_all_ranks((socket.gethostname(), identify_gpu(number)), dist.get_world_size())
    require(
        len(set(gpus)) == len(gpus),
        f"This job has {len(gpus)} ranks on {len(set(gpus))} GPUs, but each needs its own. Start one process "
        "for each GPU, and where a machine has several, give each process its LOCAL_RANK.",
    )


def _complete_environment() -> None:
    """Set the variables that torchrun sets and others may not. Without LOCAL_RANK, a node has one rank."""
    local_rank = int(os.environ.setdefault("LOCAL_RANK", "0"))
    on_each_node = max(from_all_ranks(local_rank, dist.get_world_size())) + 1
    os.environ.setdefault("LOCAL_WORLD_SIZE", str(on_each_node))
    os.environ.setdefault("GROUP_RANK", str(dist.get_rank() // on_each_node))
