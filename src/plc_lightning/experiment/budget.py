"""How long training should take. It is worked out from sizes and the kind of device, and never timed."""

import math

import torch

from plc_lightning.models.precision import has_fast_bf16

#: What `plc-train` allows itself for a cleaning folder.
BUDGET_SECONDS = 15 * 60
#: Operations a second in training: of one core, in float32 and in bfloat16, and of a modest GPU.
CORE, CORE_BF16, GPUS = 50e9, 150e9, {"cuda": 10e12, "mps": 1e12}
#: Of a step, besides its arithmetic; and of judging one row's label, on one core.
STEP_SECONDS, CLEANING_SECONDS = 0.004, 0.003
#: A step takes three passes of two operations for each weight.
OPERATIONS_PER_WEIGHT = 6


def training_seconds(weights: float, passes: float, steps: float, accelerator: str, casts: bool) -> float:
    """For `passes` rows or tokens through a network of so many `weights`, in bfloat16 if it `casts`."""
    core = CORE_BF16 if casts and has_fast_bf16("cpu") else CORE
    speed = GPUS.get(accelerator, core * _cores())
    return OPERATIONS_PER_WEIGHT * weights * passes / speed + STEP_SECONDS * steps


def cleaning_seconds(rows: int) -> float:
    return CLEANING_SECONDS * rows / _cores()


def in_words(seconds: float) -> str:
    minutes = math.ceil(seconds / 60)
    return "under a minute" if minutes < 2 else f"about {minutes:,} minutes"


def _cores() -> float:
    """Each further core adds less, and past eight next to nothing."""
    return min(torch.get_num_threads(), 8) ** 0.8
