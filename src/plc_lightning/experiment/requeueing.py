"""When a job's time runs out, submitit gets SIGUSR2 and requeues it at once. Save the epoch first."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from plc_lightning.runs.checkpoints import TERMINATED

#: Windows has no such signal.
TIME_IS_UP = getattr(signal, "SIGUSR2", None)


@contextmanager
def saving_before_requeue(grace_seconds: float) -> Iterator[None]:
    """The signal stops the job as SIGTERM does, and only then reaches submitit."""
    requeue = TIME_IS_UP and signal.getsignal(TIME_IS_UP)
    if (
        TIME_IS_UP is None
        or not callable(requeue)
        or threading.current_thread() is not threading.main_thread()
    ):
        yield
        return
    owner, is_due = os.getpid(), threading.Event()

    def stop_waiting() -> None:
        is_due.set()
        os.kill(owner, TIME_IS_UP)

    # A little sooner than SIGTERM's own deadline, which would exit without requeueing.
    deadline = threading.Timer(0.9 * grace_seconds, stop_waiting)
    deadline.daemon = True

    def on_signal(signum: int, frame: Any) -> None:
        # Slurm signals a loader's workers too.
        if os.getpid() != owner:
            return
        if is_due.is_set():
            requeue(signum, frame)
        elif deadline.ident is None:
            deadline.start()
            signal.raise_signal(signal.SIGTERM)

    signal.signal(TIME_IS_UP, on_signal)
    try:
        yield
    except SystemExit as stop:
        if stop.code == TERMINATED and deadline.ident is not None:
            deadline.cancel()
            requeue(TIME_IS_UP, None)
        raise
    finally:
        deadline.cancel()
        signal.signal(TIME_IS_UP, requeue)


@contextmanager
def hidden_from_children() -> Iterator[None]:
    """Processes that start now ignore the signal, and hold SIGTERM back until they `hear_sigterm`.

    Slurm sends both to all processes. They would kill the fork server, without which the ranks count as dead.
    """
    if TIME_IS_UP is None:
        yield
        return
    before = signal.signal(TIME_IS_UP, signal.SIG_IGN)
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        signal.signal(TIME_IS_UP, before)


def hear_sigterm() -> None:
    if TIME_IS_UP is not None:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
