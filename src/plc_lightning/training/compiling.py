"""Whether and how to compile a network with `torch.compile`."""

import warnings
from collections.abc import Sequence
from functools import cache
from typing import Literal

import torch
from lightning import Trainer
from torch import nn

from plc_lightning.errors import require

#: Compiling takes about a minute, which a shorter run does not win back.
COMPILE_FROM_STEPS = 20_000
#: Each size of batch is compiled anew, for training and for evaluation.
MAX_SHAPES = 64


def compiling_pays(device: torch.device, steps: float) -> bool:
    # Triton, which compiles for CUDA, needs Volta or later.
    return (
        device.type == "cuda"
        and torch.cuda.get_device_capability(device)[0] >= 7
        and steps >= COMPILE_FROM_STEPS
    )


@cache
def compiler_fault(device: torch.device) -> str | None:
    """Why `torch.compile` fails here, as for lack of a C++ compiler or of Triton. None if it works."""
    try:
        torch.compile(lambda values: values.relu() + 1)(torch.ones(8, device=device))
    except Exception as error:  # Each missing tool has an error of its own, and none is public.
        return f"{type(error).__name__}: {error}".splitlines()[0]
    return None


def compile_networks(
    trainer: Trainer, networks: Sequence[nn.Module], wanted: bool | Literal["auto"], passes: int = 1
) -> None:
    """Compile the networks in place, so that checkpoint keys stay.

    A step calls each network `passes` times.
    """
    device = trainer.strategy.root_device
    if wanted == "auto":
        # Each exchange of batch statistics would cut the compiled graph in two.
        cut_up = any(isinstance(layer, nn.SyncBatchNorm) for each in networks for layer in each.modules())
        if cut_up or not compiling_pays(device, trainer.estimated_stepping_batches):
            return
    elif not wanted:
        return
    # The limit on recompilations counts for the whole process: a sweep's first jobs would use it up.
    torch.compiler.reset()
    if fault := compiler_fault(device):
        require(
            wanted == "auto",
            f"speed.compile is true, but torch.compile fails here ({fault}). It needs a C++ compiler and, "
            "for CUDA, Triton. Install them, or set speed.compile=false.",
        )
        warnings.warn(f"Training without compilation: torch.compile fails here ({fault}).", stacklevel=1)
        return
    # A CUDA graph overwrites its outputs and gradients at the next call, so a step may make only one.
    calls = len(networks) * passes * trainer.accumulate_grad_batches
    graphs = device.type == "cuda" and calls == 1 and trainer.world_size == 1
    # Past the limit, further shapes run uncompiled. On CUDA, a step that calls one BatchNorm both ways fails.
    torch._dynamo.config.recompile_limit = max(MAX_SHAPES, torch._dynamo.config.recompile_limit)
    # Without this, torch 2.11 passes over an nn.Sequential, and compiles only the blocks inside it.
    with torch._dynamo.config.patch(wrap_top_frame=True):
        for network in networks:
            network.compile(mode="reduce-overhead" if graphs else None, dynamic=False)
