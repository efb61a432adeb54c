"""Two approximations that make a small transformer faster on a CPU. docs/encoders.md gives their cost."""

import inspect
import warnings
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

#: The share of its patch tokens that DINOv2 merges before each of its last layers. Early merging costs more.
MERGED_SHARES = (0.33, 0.2, 0.2, 0.2, 0.15, 0.15, 0.1)


def has_fast_int8() -> bool:
    return torch.backends.quantized.engine in ("x86", "fbgemm")


def quantise_(network: nn.Module, scale_rows: bool) -> None:
    """Every linear layer multiplies 8-bit integers.

    All tokens of a batch share one scale. With `scale_rows`, each token has its own in the layers that
    follow an activation, where a few tokens' values dwarf the rest.
    """
    with warnings.catch_warnings(action="ignore"):  # Deprecated, but in every version of torch that we allow.
        from torch.ao import quantization

        for parent in list(network.modules()) if scale_rows else []:
            for name, child in parent.named_children():
                if isinstance(child, nn.Linear) and child.in_features > child.out_features:
                    setattr(parent, name, _RowScaled(child))
        settings = {nn.Linear: quantization.per_channel_dynamic_qconfig}
        quantization.quantize_dynamic(network, settings, inplace=True)


class _RowScaled(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.bias, self.linear = linear.bias, linear
        linear.register_parameter("bias", None)

    def forward(self, activations: Tensor) -> Tensor:
        # GELU's negative values are above -0.17, so the maximum sets the scale.
        scale = activations.amax(-1, keepdim=True).clamp_(min=0.17)
        return self.linear(activations.div_(scale)).mul_(scale).add_(self.bias)


def merge_tokens_(dinov2: Any) -> None:
    """Like patches become one token in the later layers (Token Merging: Bolya et al., ICLR 2023)."""
    layers = dinov2.encoder.layer
    # Older versions of transformers have no way to tell a layer how many patches a token stands for.
    if "attention_mask" in inspect.signature(layers[0].forward).parameters:
        dinov2.encoder.layer = nn.ModuleList([_MergingLayers(layers)])


class _MergingLayers(nn.Module):
    def __init__(self, layers: nn.ModuleList) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, tokens: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        sizes, log_sizes = tokens.new_ones(*tokens.shape[:2], 1), None
        shares = [*[0.0] * len(self.layers), *MERGED_SHARES][-len(self.layers) :]
        for layer, share in zip(self.layers, shares, strict=True):
            if count := int(share * (tokens.shape[1] - 1)):
                tokens, sizes = merge(tokens, sizes, layer.norm1(tokens), count)
                log_sizes = sizes.log().mT[:, None]
            # A token draws the attention that its patches would have drawn together.
            tokens = layer(tokens, attention_mask=log_sizes)
        return tokens


def merge(tokens: Tensor, sizes: Tensor, keys: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Average `count` odd tokens into the even ones whose `keys` are most like theirs. Token 0 stays.

    `tokens` and `keys` are (batch, tokens, width), and `sizes` (batch, tokens, 1) counts each one's patches.
    """
    keys = F.normalize(keys - keys[:, 1:].mean(1, keepdim=True), dim=2)
    cosines, partners = (keys[:, 1::2] @ keys[:, 2::2].mT).max(2, keepdim=True)
    own, other = sizes[:, 1::2], sizes[:, 2::2].gather(1, partners)
    # Ward's criterion: what merging adds to the squared error.
    order = ((1 - cosines) * own * other / (own + other)).argsort(dim=1)
    leaving, staying = order[:, :count], order[:, count:]
    sums = torch.cat([tokens * sizes, sizes], 2)
    width = (-1, -1, sums.shape[2])
    odd, targets = sums[:, 1::2], partners.gather(1, leaving).expand(width)
    even = sums[:, 2::2].scatter_add(1, targets, odd.gather(1, leaving.expand(width)))
    sums = torch.cat([sums[:, :1], odd.gather(1, staying.expand(width)), even], 1)
    return sums[..., :-1] / sums[..., -1:], sums[..., -1:]
