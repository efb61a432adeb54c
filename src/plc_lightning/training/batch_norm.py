"""Batch normalisation over the rows of all ranks, so that the number of ranks does not change a recipe."""

from functools import partial
from typing import Any

import torch
import torch.distributed as dist
from lightning.pytorch.plugins import LayerSync, TorchSyncBatchNorm
from torch import Tensor, nn

BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)


def batch_norm_across_ranks(accelerator: str) -> LayerSync:
    """The Trainer's plugin that shares batch normalisation among the ranks."""
    return SyncInPlace() if accelerator == "cpu" else SyncOnGpus()


class SyncInPlace(LayerSync):
    """Shared statistics on any device: `torch.nn.SyncBatchNorm` refuses a CPU.

    A layer with unknown steps stays.
    """

    def apply(self, model: nn.Module) -> nn.Module:
        for layer in model.modules():
            if isinstance(layer, BATCH_NORMS) and (_is_plain(layer) or _is_timm_s(layer)):
                vars(layer)["forward"] = partial(_forward, layer)
        return model

    def revert(self, model: nn.Module) -> nn.Module:
        for layer in model.modules():
            if isinstance(layer, BATCH_NORMS):
                vars(layer).pop("forward", None)
        return model


class SyncOnGpus(LayerSync):
    """Shared statistics by torch's own layer, which is faster but replaces whatever a subclass adds."""

    def apply(self, model: nn.Module) -> nn.Module:
        are_plain = all(_is_plain(layer) for layer in model.modules() if isinstance(layer, BATCH_NORMS))
        self._chosen = TorchSyncBatchNorm() if are_plain else SyncInPlace()
        return self._chosen.apply(model)

    def revert(self, model: nn.Module) -> nn.Module:
        return getattr(self, "_chosen", TorchSyncBatchNorm()).revert(model)


def _is_plain(layer: nn.Module) -> bool:
    return type(layer).forward is nn.BatchNorm2d.forward


def _is_timm_s(layer: nn.Module) -> bool:
    """Whether the layer is timm's `BatchNormAct2d`, which ends in dropout and an activation."""
    return type(layer).forward.__qualname__ == "BatchNormAct2d.forward"


def _forward(layer: Any, inputs: Tensor) -> Tensor:
    if not layer.training:
        return type(layer).forward(layer, inputs)
    normalised = _normalise(layer, inputs)
    return normalised if _is_plain(layer) else layer.act(layer.drop(normalised))


class _SumOverRanks(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor) -> Tensor:
        total = values.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total)
        return total

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        return _SumOverRanks.apply(*gradients)


def _normalise(layer: Any, inputs: Tensor) -> Tensor:
    values = inputs.to(torch.promote_types(inputs.dtype, torch.float32))
    variance, mean = (
        each.double() for each in torch.var_mean(values, [0, *range(2, inputs.ndim)], correction=0)
    )
    own = torch.stack([torch.ones_like(mean), mean, variance + mean**2]) * (inputs.numel() // len(mean))
    count, total, squares = _SumOverRanks.apply(own)
    mean = total / count
    variance = (squares / count - mean**2).clamp(min=0)
    if layer.track_running_stats:
        with torch.no_grad():
            layer.num_batches_tracked += 1
            rate = 1 / int(layer.num_batches_tracked) if layer.momentum is None else layer.momentum
            layer.running_mean += rate * (mean - layer.running_mean)
            layer.running_var += rate * (variance * count / (count - 1) - layer.running_var)
    scale = (variance + layer.eps).rsqrt() * (layer.weight if layer.affine else 1)
    shift = (layer.bias if layer.affine else 0) - mean * scale
    shape = (-1, *[1] * (inputs.ndim - 2))
    scale, shift = (each.to(values.dtype).view(shape) for each in (scale, shift))
    return torch.addcmul(shift, values, scale).to(inputs.dtype)
