"""A run's frozen encoders as files: with 8-bit products if the run's features had them, else exact."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import torch

from plc_lightning.data.embeddings import ngrams
from plc_lightning.data.embeddings.defaults import NGRAM_ENCODER
from plc_lightning.data.embeddings.encoders import ImageEncoder, TextEncoder
from plc_lightning.data.features.encoded_columns import ImageColumn, TextColumn
from plc_lightning.errors import require
from plc_lightning.predicting.export.graphs import check_graph

_PROBE = "The parcel came two days late, and the lid was cracked."


def write_image_encoder(folder: Path, name: str, column: ImageColumn) -> dict[str, Any]:
    """Returns its entry in model.json."""
    encoder, graph = ImageEncoder(column.encoder, "cpu", column.fast), folder / f"{name}.onnx"
    size = encoder.input_size(column.side)
    probe = torch.randint(
        256, (1, 3, size, size), dtype=torch.uint8, generator=torch.Generator().manual_seed(0)
    )
    features = encoder.in_float32()(probe)
    if encoder.has_eight_bits:
        shutil.copyfile(encoder.eight_bit_graph(size), graph)
    else:
        encoder.write_graph(graph, size)
    check_graph(graph, {"pixels": probe.numpy()}, features, column.encoder)
    return {
        "column": column.column,
        "width": features.shape[1],
        "graph": graph.name,
        "size": size,
        "whole": column.whole,
    }


def write_text_encoder(folder: Path, name: str, column: TextColumn) -> dict[str, Any]:
    model = column.encoder.removesuffix(NGRAM_ENCODER).removesuffix("+")
    has_ngrams = model != column.encoder
    entry: dict[str, Any] = {
        "column": column.column,
        "width": ngrams.DIMENSIONS * has_ngrams,
        "ngrams": has_ngrams,
        "whole": column.whole,
    }
    if has_ngrams:
        shutil.copyfile(ngrams.__file__, folder / "ngrams.py")
    if not model:
        return entry
    from tokenizers import Tokenizer

    encoder = TextEncoder(model, "cpu", column.fast).in_float32()
    require(
        encoder.fits_a_graph,
        f"{model} prepares its texts in a way that cannot be exported. Train with another encoder.",
    )
    graph, tokenizer, features = folder / f"{name}.onnx", folder / f"{name}-tokenizer.json", encoder([_PROBE])
    shutil.copyfile(encoder.tokenizer_file(), tokenizer)
    if encoder.has_eight_bits:
        shutil.copyfile(encoder.eight_bit_graph(), graph)
    else:
        encoder.write_graph(graph)
    tokens = Tokenizer.from_file(str(tokenizer)).encode(encoder.prompt + _PROBE).ids
    check_graph(graph, {"tokens": np.array([tokens], np.int64)}, features, model)
    entry["width"] += features.shape[1]
    return entry | {"graph": graph.name, "tokenizer": tokenizer.name, "prompt": encoder.prompt}
