"""Time contenders in turn, so that a slow spell of the machine falls on all of them."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple


class Row(NamedTuple):
    work: str
    unit: str
    ours: float
    baseline: str = ""
    theirs: float | None = None

    @property
    def figure(self) -> float:
        return self.ours if self.theirs is None else self.ours / self.theirs


def seconds(work: Callable[[], Any]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def best_of(rounds: int, **contenders: Callable[[], float]) -> dict[str, float]:
    """Each contender returns its own seconds. The least is kept: other work on a machine only adds time."""
    # Shuffled, so that none always follows the same other, and pays for what that one left behind.
    orders = (Random(seed).sample(list(contenders), len(contenders)) for seed in range(rounds))
    times = [{name: contenders[name]() for name in order} for order in orders]
    return {name: min(each[name] for each in times) for name in contenders}


class Usage(NamedTuple):
    seconds: float
    peak_gigabytes: float


def run_process(*command: Any) -> Usage:
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    errors = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed:\n{errors.decode()}")
    return Usage(
        time.perf_counter() - began, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    )
