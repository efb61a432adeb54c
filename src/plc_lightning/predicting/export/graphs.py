"""The network, with the arithmetic of its preprocessing, as one checked ONNX graph."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper
from torch import Tensor

from plc_lightning.correction.answers import as_probabilities
from plc_lightning.data.features.columns import CategoryColumn
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.scaling import Scaling
from plc_lightning.errors import InputError, require
from plc_lightning.models.tracing import write_graph
from plc_lightning.predicting.export.standalone import open_graph
from plc_lightning.predicting.trained import Trained

NETWORK, OUTPUT = "model.onnx", "probabilities"
#: In tokens: past every usual sliding window, and short enough for the memory that attention takes.
LONGEST_PROBE = 2048
_PROSE = ("Fine", "The parcel came two days LATE,  and the lid was cracked!\nGrüße, 株価 😀 (No. 12)")
Inputs = Mapping[str, Tensor]


def write_network(
    folder: Path,
    trained: Trained,
    prepare: Callable[..., Tensor],
    traced: Inputs,
    others: Sequence[Inputs],
    free: dict[int, str],
) -> None:
    """Write a network's graph. A trace can be right for the inputs `traced` alone, so `others` check it."""

    module = trained.module

    def probabilities(*values: Tensor) -> Tensor:
        logits = module(prepare(**dict(zip(traced, values, strict=True))))
        return as_probabilities(logits, trained.model.are_tags)

    with torch.no_grad():
        cases = [(each, probabilities(*each.values())) for each in others]
    write_checked(
        folder / NETWORK,
        lambda path: write_graph(path, module, probabilities, traced, OUTPUT, free),
        cases,
        "This network",
    )


def write_checked(
    path: Path, write: Callable[[Path], object], cases: Sequence[tuple[Inputs, Tensor]], what: str
) -> None:
    """Make a graph with `write`, and refuse it unless it gives the result that stands beside each input."""
    try:
        write(path)
        session = open_graph(path)
        found = [session.run(None, {name: each.numpy() for name, each in x.items()})[0] for x, _ in cases]
    except (InputError, OSError):
        raise
    except Exception as error:  # torch and ONNX Runtime have many kinds, with no common base.
        cause = (str(error).strip() or repr(error)).splitlines()[0][:300]
        raise InputError(f"{what} cannot be written as ONNX ({cause}). Use plc-predict.") from error
    for result, (_, expected) in zip(found, cases, strict=True):
        require(
            result.shape == expected.shape
            and np.allclose(result, expected, atol=2e-3 * float(expected.abs().max())),
            f"{what} gives other results in ONNX, as one does whose steps depend on its input. "
            "Use plc-predict.",
        )


def probe_texts(tokenizer: Any, limit: int) -> list[str]:
    """Texts to check a graph on: prose, then words from the model's own vocabulary, up to its limit."""
    words = sorted({*tokenizer.get_vocab().values()} - {*tokenizer.get_added_tokens_decoder()})
    drawn = np.random.default_rng(0).choice(words, min(2 * limit, LONGEST_PROBE)).tolist()
    return [*_PROSE, *(tokenizer.decode(drawn[:count]).strip() for count in (len(drawn) // 8 + 1, None))]


def scaled(features: Tensor, scaling: Scaling) -> Tensor:
    return (features - torch.tensor(scaling.mean)) / torch.tensor(scaling.scale) if scaling.mean else features


def write_table_network(folder: Path, trained: Trained, pipeline: FeaturePipeline) -> None:
    """Write a graph from the encoders' `embeddings`, the raw `numbers` and the spelt `categories`."""
    scaling, generator = pipeline.scaling or Scaling(), torch.Generator().manual_seed(0)
    mean, std = (
        torch.tensor([getattr(each, name) for each in pipeline.numbers], dtype=torch.float64)
        for name in ("mean", "std")
    )
    least, most = torch.tensor([each.limits for each in pipeline.numbers]).float().view(-1, 2).T
    with_gaps = [place for place, each in enumerate(pipeline.numbers) if each.has_gaps]
    sizes = [len(each.values) + each.has_others for each in pipeline.categories]

    def prepare(
        embeddings: Tensor | None = None, numbers: Tensor | None = None, codes: Tensor | None = None
    ) -> Tensor:
        parts = []
        if embeddings is not None:
            parts.append(scaled(embeddings, scaling).masked_fill(embeddings.isnan(), 0))
        if numbers is not None:
            parts.append(
                ((numbers - mean) / std).float().maximum(least).minimum(most).masked_fill(numbers.isnan(), 0)
            )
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

    write_network(folder, trained, prepare, example(2), [example(1), example(5)], {0: "rows"})
    if pipeline.categories:
        _take_strings(folder / NETWORK, pipeline.categories)


def _take_strings(path: Path, columns: Sequence[CategoryColumn]) -> None:
    """Have the graph look each category up itself. An unknown one gets the code past the last."""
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
