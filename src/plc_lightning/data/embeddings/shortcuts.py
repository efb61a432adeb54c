"""8-bit products, which make a small transformer faster on a CPU. docs/encoders.md gives their cost."""

import warnings

import torch
from torch import Tensor, nn


def has_fast_int8() -> bool:
    return torch.backends.quantized.engine in ("x86", "fbgemm")


def quantise_(network: nn.Module) -> None:
    """Every linear layer multiplies 8-bit integers. A few tokens dwarf the rest, so each is scaled apart."""
    with warnings.catch_warnings(action="ignore"):  # Deprecated, but in every version of torch that we allow.
        from torch.ao import quantization

        for parent in list(network.modules()):
            for name, child in parent.named_children():
                if isinstance(child, nn.Linear):
                    setattr(parent, name, _RowScaled(child))
        settings = {nn.Linear: quantization.per_channel_dynamic_qconfig}
        quantization.quantize_dynamic(network, settings, inplace=True)


class _RowScaled(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.bias, self.linear = linear.bias, linear
        linear.register_parameter("bias", None)

    def forward(self, activations: Tensor) -> Tensor:
        scale = torch.maximum(activations.amax(-1, keepdim=True), -activations.amin(-1, keepdim=True)) + 1e-6
        return self.linear(activations / scale).mul_(scale).add_(self.bias)
