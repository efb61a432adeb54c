"""Choose the fast path from the hardware."""

from typing import Any, Literal

import torch
from lightning import Callback, LightningModule, Trainer

from plc_lightning.models.precision import has_fast_bf16

#: Compiling takes about a minute, which a shorter run does not win back.
COMPILE_FROM_STEPS = 20_000

Precision = Literal["32-true", "bf16-mixed", "16-mixed"]


def fastest_precision(accelerator: str, convolutional: bool) -> Precision:
    if not convolutional:
        return "32-true"  # Casting would cost a small network more than it saves.
    if has_fast_bf16(accelerator):
        return "bf16-mixed"
    return "16-mixed" if accelerator == "cuda" else "32-true"


def compiling_pays(device: torch.device, steps: float) -> bool:
    # Triton, which compiles for CUDA, needs Volta or later.
    return (
        device.type == "cuda"
        and torch.cuda.get_device_capability(device)[0] >= 7
        and steps >= COMPILE_FROM_STEPS
    )


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return torch.cpu.get_capabilities()["cpu_name"] if device.type == "cpu" else device.type


def describe_hardware(trainer: Trainer) -> dict[str, Any]:
    return {
        "device": device_name(trainer.strategy.root_device),
        "ranks": trainer.world_size,
        "threads": torch.get_num_threads(),
        "precision": trainer.precision,
    }


class FastConvolutions(Callback):
    """Keeps images and filters channels-last, and compiles the networks where that pays."""

    def __init__(self, channels_last: bool = True, compile: bool | Literal["auto"] = "auto") -> None:
        self._channels_last = channels_last
        self._compile = compile

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        # Convolutions hand their filters' layout on, so the inputs need no conversion.
        if self._channels_last:
            pl_module.to(memory_format=torch.channels_last)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        device = pl_module.device
        pays = compiling_pays(device, trainer.estimated_stepping_batches)
        if pays if self._compile == "auto" else self._compile:
            networks = list(pl_module.children())
            # CUDA graphs reuse their output buffers, which is safe for one network on one GPU.
            graphs = device.type == "cuda" and len(networks) == 1 and trainer.world_size == 1
            for network in networks:
                # In place, so that checkpoint keys stay as they are.
                network.compile(mode="reduce-overhead" if graphs else None, dynamic=False)
