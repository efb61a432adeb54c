"""The processes that load a job's data."""

import multiprocessing
import os
import signal
import sys
import threading
from typing import Any, Literal

from pydantic import NonNegativeInt

from plc_lightning.cores import usable_cores
from plc_lightning.experiment.build import Node, checked


def loader_options(node: Node, accelerator: str) -> dict[str, Any]:
    """The options of a DataLoader for data that streams from disk."""
    workers = checked(node["workers"], NonNegativeInt | Literal["auto"], "data.workers")
    if workers == "auto":
        cores_for_each_rank = usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        workers = min(max(cores_for_each_rank - 1, 0), 8)
    options = {"num_workers": workers, "persistent_workers": workers > 0, "pin_memory": accelerator == "cuda"}
    # Only on Linux does a signal say who sent it. A fork server would be one more process for it to kill.
    if workers and sys.platform == "linux":
        return options | {"worker_init_fn": _end_only_with_parent, "multiprocessing_context": "fork"}
    return options


def _end_only_with_parent(worker_id: int) -> None:
    """Have a worker outlive SIGTERM, which schedulers send to every process: the epoch must end and be saved.

    A worker cannot simply ignore the signal, since that is also how its parent ends it.
    """
    parent = multiprocessing.parent_process()
    assert parent is not None
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])

    def wait() -> None:
        while parent.is_alive():
            if (sent := signal.sigtimedwait([signal.SIGTERM], 0.5)) and sent.si_pid == parent.pid:
                break
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
