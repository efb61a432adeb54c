"""Choose the fast path from the hardware."""

from typing import Any, Literal

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor, nn

from plc_lightning.models.precision import has_fast_bf16
from plc_lightning.optim.fused import match_state_layout
from plc_lightning.training.batch_norm import BATCH_NORMS
from plc_lightning.training.compiling import compile_networks

#: Parameters, from which a network without convolutions, such as a transformer, is worth casting.
LARGE_NETWORK = 10_000_000

Precision = Literal["32-true", "bf16-mixed", "16-mixed"]


def fastest_precision(accelerator: str, convolutional: bool) -> Precision:
    if not convolutional:
        return "32-true"  # Casting would cost a small network more than it saves.
    if has_fast_bf16(accelerator):
        return "bf16-mixed"
    return "16-mixed" if accelerator == "cuda" else "32-true"


def gains_from_mixed_precision(module: nn.Module) -> bool:
    if any(isinstance(layer, nn.Conv2d) for layer in module.modules()):
        return True
    return sum(each.numel() for each in module.parameters()) >= LARGE_NETWORK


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
    """A callback that keeps filters channels-last, except on MPS, and compiles networks where that pays."""

    def __init__(self, channels_last: bool = True, compile: bool | Literal["auto"] = "auto") -> None:
        self._channels_last = channels_last
        self._compile = compile

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage != "fit":
            return
        if trainer.strategy.root_device.type == "cpu" and trainer.precision == "bf16-mixed":
            for layer in pl_module.modules():
                if isinstance(layer, nn.Conv2d):
                    layer.register_forward_hook(_in_float32_if_tiny)
        if trainer.strategy.root_device.type == "mps":
            # There, BatchNorm's gradients are wrong for any input that is not contiguous (pytorch #175189).
            for layer in pl_module.modules():
                if isinstance(layer, BATCH_NORMS):
                    layer.register_forward_pre_hook(_contiguous)
        elif self._channels_last:
            # Convolutions hand their filters' layout on, so the inputs need no conversion.
            pl_module.to(memory_format=torch.channels_last)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        for optimizer in trainer.optimizers:
            match_state_layout(optimizer)
        networks = list(getattr(pl_module, "networks", pl_module.children)())
        compile_networks(trainer, networks, self._compile, passes=getattr(pl_module, "views", 1))


def _in_float32_if_tiny(layer: nn.Conv2d, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
    """A convolution's output, computed again if its input is so small that bf16 would spoil the gradient.

    On a CPU, oneDNN reads stray memory for a map that is narrower than the stride or half the filter.
    """
    least = max(*layer.stride, (max(layer.kernel_size) + 1) // 2)
    if not inputs or not output.requires_grad or min(inputs[0].shape[-2:]) >= least:
        return output
    with torch.autocast("cpu", enabled=False):
        return layer.forward(inputs[0].float(), *inputs[1:]).to(output.dtype)


def _contiguous(_: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return tuple(each.contiguous() for each in inputs)
