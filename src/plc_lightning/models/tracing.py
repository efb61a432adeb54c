"""Write a network as an ONNX graph."""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor, nn

OPSET = 20


class _Traced(nn.Module):
    def __init__(self, network: nn.Module, call: Callable[..., Tensor]) -> None:
        super().__init__()
        self.network = network
        self.call = call

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.call(*inputs)


def write_graph(
    path: Path,
    network: nn.Module,
    call: Callable[..., Tensor],
    inputs: Mapping[str, Tensor],
    output: str,
    free_axes: Mapping[int, str],
) -> None:
    """The graph of `call(*inputs)`, whose weights are `network`'s. An input's `free_axes` take any size."""
    for part in network.modules():
        # ONNX Runtime runs the plain form of attention a fifth faster than the trace of torch's fused one.
        if hasattr(part, "set_attn_implementation"):
            cast(Any, part).set_attn_implementation("eager")
    # The tracing exporter is deprecated, but in every torch that we allow, and ten times as quick.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            _Traced(network, call).eval(),
            tuple(inputs.values()),
            str(path),
            input_names=list(inputs),
            output_names=[output],
            dynamic_axes={name: dict(free_axes) for name in inputs},
            opset_version=OPSET,
            dynamo=False,
        )


def plain_tokenizer(tokenizer: Any, max_length: int) -> str:
    """As JSON for the `tokenizers` library. It pads no text, and cuts long ones into pieces."""
    from tokenizers import Tokenizer

    plain = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    plain.no_padding()
    plain.enable_truncation(max_length)
    return plain.to_str()
