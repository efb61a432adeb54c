"""Write a network as an ONNX graph, and its tokenizer as a file for the `tokenizers` library."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast
from unittest.mock import patch

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from plc_lightning.errors import require

OPSET = 20


class _Traced(nn.Module):
    def __init__(self, network: nn.Module, call: Callable[..., Tensor]) -> None:
        super().__init__()
        self.network = network
        self.call = call

    def forward(self, *inputs: Tensor) -> Tensor:
        with _JoiningNoEmpties():
            return self.call(*inputs)


class _JoiningNoEmpties(TorchFunctionMode):
    """A mode that leaves empty tensors out of joins.

    The exporter takes DINOv3's unused registers to have one item.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.cat and args:
            args = ([each for each in args[0] if each.numel()] or args[0], *args[1:])
        return func(*args, **kwargs or {})


def write_graph(
    path: Path,
    network: nn.Module,
    call: Callable[..., Tensor],
    inputs: Mapping[str, Tensor],
    output: str,
    free_axes: Mapping[int, str],
) -> None:
    """The graph of `call(*inputs)`, whose weights are `network`'s. An input's `free_axes` take any size.

    Weights of over 2 GB, which the format cannot hold, go beside it as `<name>.data`.
    """
    for part in network.modules():
        # ONNX Runtime runs the plain form of attention a fifth faster than the trace of torch's fused one.
        if hasattr(part, "set_attn_implementation"):
            cast(Any, part).set_attn_implementation("eager")
    with _mended_exporter(), torch.no_grad(), TemporaryDirectory(dir=path.parent) as folder:
        # The tracing exporter is deprecated, but in every torch that we allow, and ten times as quick.
        torch.onnx.export(
            _Traced(network, call).eval(),
            tuple(inputs.values()),
            str(written := Path(folder, path.name)),
            input_names=list(inputs),
            output_names=[output],
            dynamic_axes={name: dict(free_axes) for name in inputs},
            opset_version=OPSET,
            dynamo=False,
        )
        if [*Path(folder).iterdir()] == [written]:
            written.replace(path)
        else:  # torch names a file after each tensor, and two graphs would overwrite each other's.
            import onnx

            onnx.save(onnx.load(written), path, save_as_external_data=True, location=f"{path.name}.data")


@contextmanager
def _mended_exporter() -> Iterator[None]:
    """Give torch's exporter the operators that it lacks, and keep it from printing a graph if it fails."""
    operators: dict[str, Callable[..., Any]] = {
        "aten::_upsample_bicubic2d_aa": partial(_smooth_resize, "cubic"),
        "aten::_upsample_bilinear2d_aa": partial(_smooth_resize, "linear"),
    }
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(patch.object(torch._C, "_jit_onnx_log", create=True))
        for name, translate in operators.items():
            torch.onnx.register_custom_op_symbolic(name, translate, OPSET)
            stack.callback(torch.onnx.unregister_custom_op_symbolic, name, OPSET)
        yield


def _smooth_resize(mode: str, graph: Any, images: Any, size: Any, *_: Any) -> Any:
    """`F.interpolate(antialias=True)`, which follows Pillow, as in DINOv2 with registers."""
    unused = graph.op("Constant", value_t=torch.empty(0))
    sizes = graph.op("Concat", graph.op("Shape", images, end_i=2), size, axis_i=0)
    as_pillow = {"antialias_i": 1, "cubic_coeff_a_f": -0.5, "exclude_outside_i": 1}
    return graph.op("Resize", images, unused, unused, sizes, mode_s=mode, **as_pillow)


def plain_tokenizer(tokenizer: Any, max_length: int) -> str:
    """A transformers tokenizer as JSON for the `tokenizers` library. It pads no text, and cuts long ones."""
    from tokenizers import Tokenizer

    require(
        hasattr(tokenizer, "backend_tokenizer"),
        f"The tokenizer of {tokenizer.name_or_path} ({type(tokenizer).__name__}) runs only inside "
        "transformers, so it cannot be exported. Use plc-predict, or train with another model.",
    )
    plain = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    plain.no_padding()
    plain.enable_truncation(min(max_length, 2**31))  # A model without a limit says 1e30.
    return plain.to_str()
