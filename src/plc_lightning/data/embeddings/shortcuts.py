"""Two approximations that make a small transformer faster on a CPU. docs/encoders.md gives their cost."""

import warnings
from importlib.metadata import version
from typing import Any

import torch
from packaging.version import Version
from torch import Tensor, nn

#: The share of the tokens that is merged before each of the last layers. Early merging costs more accuracy.
SHARES = (0.33, 0.2, 0.2, 0.2, 0.15, 0.15, 0.1)
MIN_TOKENS = 12


def has_fast_int8() -> bool:
    return torch.backends.quantized.engine in ("x86", "fbgemm")


def quantise_(network: nn.Module, scale_all: bool) -> None:
    """Every linear layer multiplies 8-bit integers.

    A few tokens' values dwarf the rest, so each token gets its own scale: in the layers that follow an
    activation, or with `scale_all` in every layer. Elsewhere the tokens of a batch share one.
    """
    with warnings.catch_warnings(action="ignore"):  # Deprecated, but in every version of torch that we allow.
        from torch.ao import quantization

        for parent in list(network.modules()):
            for name, child in parent.named_children():
                if isinstance(child, nn.Linear) and (scale_all or child.in_features > child.out_features):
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


def can_merge_tokens() -> bool:
    """Older layers take other arguments, or cannot be told how many tokens one stands for."""
    return Version(version("transformers")) >= Version("5.27")


def merge_tokens_(encoder: Any) -> None:
    """Like patches become one in the later layers (Token Merging: Bolya et al., ICLR 2023).

    `encoder` is the stack of layers of a DINOv2 model. Its class token keeps its place.
    """
    encoder.layer = nn.ModuleList([_MergingLayers(encoder.layer)])


class _MergingLayers(nn.Module):
    def __init__(self, layers: nn.ModuleList) -> None:
        super().__init__()
        self.layers, self.shares = layers, [*[0.0] * len(layers), *SHARES][-len(layers) :]

    def forward(self, tokens: Tensor, *_: Any, **__: Any) -> Tensor:
        sizes, attention_mask = tokens.new_ones(*tokens.shape[:2], 1), None
        for layer, share in zip(self.layers, self.shares, strict=True):
            if (count := min(int(share * (tokens.shape[1] - 1)), tokens.shape[1] - MIN_TOKENS)) > 0:
                tokens, sizes = merge(tokens, sizes, layer.get_submodule("norm1")(tokens), count)
                # A token draws the attention that its parts would have drawn together.
                attention_mask = sizes.log().mT[:, None]
            tokens = layer(tokens, attention_mask=attention_mask)
        return tokens


def merge(tokens: Tensor, sizes: Tensor, keys: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Average `count` odd tokens into the even ones whose `keys` are most like theirs. Token 0 stays.

    `tokens` and `keys` are (batch, tokens, width), and `sizes` (batch, tokens, 1) counts each one's parts.
    """
    lengths = keys.square().sum(2)
    distances = lengths[:, 1::2, None] + lengths[:, None, 2::2] - 2 * keys[:, 1::2] @ keys[:, 2::2].mT
    own, other = sizes[:, 1::2], sizes[:, 2::2].mT
    # Ward's criterion: what merging adds to the squared error.
    costs, partners = (distances * own * other / (own + other)).min(2, keepdim=True)
    order = costs.argsort(dim=1)
    leaving, staying = order[:, :count], order[:, count:]
    sums = torch.cat([tokens * sizes, sizes], 2)
    width = (-1, -1, sums.shape[2])
    odd, targets = sums[:, 1::2], partners.gather(1, leaving).expand(width)
    even = sums[:, 2::2].scatter_add(1, targets, odd.gather(1, leaving.expand(width)))
    sums = torch.cat([sums[:, :1], odd.gather(1, staying.expand(width)), even], 1)
    return sums[..., :-1] / sums[..., -1:], sums[..., -1:]
