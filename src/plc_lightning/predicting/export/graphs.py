"""The network, with the arithmetic of its preprocessing, as one checked ONNX graph."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import TensorProto, helper
from torch import Tensor, nn

from plc_lightning.data.features.columns import CLIP, CategoryColumn
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.scaling import Scaling
from plc_lightning.errors import InputError, require
from plc_lightning.models.tracing import write_graph

NETWORK, OUTPUT = "model.onnx", "probabilities"
Inputs = Mapping[str, Tensor]


def write_network(
    folder: Path,
    module: nn.Module,
    prepare: Callable[..., Tensor],
    traced: Inputs,
    other: Inputs,
    free: dict[int, str],
) -> None:
    """`prepare` takes the inputs by name. A trace can be right for `traced` alone, so `other` checks it."""

    def probabilities(*values: Tensor) -> Tensor:
        return module(prepare(**dict(zip(traced, values, strict=True)))).float().softmax(1)

    with torch.no_grad():
        expected = probabilities(*other.values())
    try:
        write_graph(folder / NETWORK, module, probabilities, traced, OUTPUT, free)
    except (RuntimeError, torch.onnx.OnnxExporterError) as error:
        raise InputError(f"This network cannot be written as ONNX: {error}") from error
    check_graph(
        folder / NETWORK, {name: each.numpy() for name, each in other.items()}, expected, "This network"
    )


def check_graph(path: Path, inputs: Mapping[str, np.ndarray], expected: Tensor, what: str) -> None:
    found = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"]).run(None, inputs)[0]
    require(
        found.shape == expected.shape
        and np.allclose(found, expected, atol=2e-3 * float(expected.abs().max())),
        f"{what} gives other results in ONNX, as one does whose steps depend on its input. Use plc-predict.",
    )


def scaled(features: Tensor, scaling: Scaling) -> Tensor:
    return (features - torch.tensor(scaling.mean)) / torch.tensor(scaling.scale) if scaling.mean else features


def write_table_network(folder: Path, module: nn.Module, pipeline: FeaturePipeline) -> None:
    """Its inputs are the encoders' `embeddings`, the raw `numbers` and the spelt `categories`."""
    scaling, generator = pipeline.scaling or Scaling(), torch.Generator().manual_seed(0)
    mean, std = (
        torch.tensor([getattr(each, name) for each in pipeline.numbers], dtype=torch.float64)
        for name in ("mean", "std")
    )
    with_gaps = [place for place, each in enumerate(pipeline.numbers) if each.has_gaps]
    sizes = [len(each.values) + each.has_others for each in pipeline.categories]

    def prepare(
        embeddings: Tensor | None = None, numbers: Tensor | None = None, codes: Tensor | None = None
    ) -> Tensor:
        parts = []
        if embeddings is not None:
            parts.append(scaled(embeddings, scaling).masked_fill(embeddings.isnan(), 0))
        if numbers is not None:
            parts.append(((numbers - mean) / std).float().clamp(-CLIP, CLIP).masked_fill(numbers.isnan(), 0))
            parts += [numbers.isnan().float()[:, with_gaps]] if with_gaps else []
        if codes is not None:
            parts += [
                (codes[:, place, None] == torch.arange(size)).float() for place, size in enumerate(sizes)
            ]
        return torch.cat(parts, 1)

    def example(rows: int) -> Inputs:
        inputs = {
            "embeddings": torch.tensor(scaling.mean)
            + torch.tensor(scaling.scale) * torch.randn(rows, len(scaling.mean), generator=generator),
            "numbers": mean + std * torch.randn(rows, len(mean), generator=generator),
            "codes": torch.randint(2, (rows, len(sizes)), generator=generator),
        }
        return {name: each for name, each in inputs.items() if each.numel()}

    write_network(folder, module, prepare, example(2), example(5), {0: "rows"})
    if pipeline.categories:
        _take_strings(folder / NETWORK, pipeline.categories)


def _take_strings(path: Path, columns: Sequence[CategoryColumn]) -> None:
    """The graph looks each category up itself. An unknown one gets the code past the last."""
    model, names, nodes = onnx.load(path), [f"category_{place}" for place in range(len(columns))], []
    graph = model.graph
    nodes.append(helper.make_node("Split", ["categories"], names, axis=1, num_outputs=len(names)))
    for name, column in zip(names, columns, strict=True):
        known = {"keys_strings": column.values, "values_int64s": range(len(column.values))}
        nodes.append(
            helper.make_node(
                "LabelEncoder",
                [name],
                [f"{name}_code"],
                domain="ai.onnx.ml",
                default_int64=len(column.values),
                **known,
            )
        )
    nodes.append(helper.make_node("Concat", [f"{name}_code" for name in names], ["codes"], axis=1))
    for place, node in enumerate(nodes):
        graph.node.insert(place, node)
    codes = next(each for each in graph.input if each.name == "codes")
    codes.CopyFrom(helper.make_tensor_value_info("categories", TensorProto.STRING, ["rows", len(names)]))
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 2))
    onnx.save(model, path)
