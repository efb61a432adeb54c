"""How many cores a process may keep busy."""

import os

from joblib import cpu_count


def usable_cores() -> int:
    """How many cores this process may use: the least of its affinity, its container's quota and its Slurm
    task.
    """
    # Not every cluster confines a job to the cores that it was given.
    if not (on_node := os.environ.get("SLURM_CPUS_ON_NODE", "")).isdigit():
        return cpu_count()
    tasks_on_node = len(os.environ.get("SLURM_GTIDS", "").split(","))
    return max(1, min(cpu_count(), int(on_node) // tasks_on_node))
