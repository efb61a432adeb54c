"""A run's frozen encoders as files: with 8-bit products if the run's features had them, else exact."""

import shutil
from pathlib import Path
from typing import Any

import torch

from plc_lightning.data.embeddings import ngrams
from plc_lightning.data.embeddings.defaults import NGRAM_ENCODER
from plc_lightning.data.embeddings.encoders import ImageEncoder, TextEncoder
from plc_lightning.data.embeddings.span_encoder import TokenEncoder
from plc_lightning.data.media.image import ImageColumn
from plc_lightning.data.media.text import TextColumn
from plc_lightning.errors import require
from plc_lightning.models import pieces
from plc_lightning.predicting.export.graphs import probe_texts, write_checked


def write_image_encoder(folder: Path, name: str, column: ImageColumn) -> dict[str, Any]:
    """Write an image encoder's graph, and return its entry in model.json."""
    encoder, graph = ImageEncoder(column.encoder, "cpu", column.fast), folder / f"{name}.onnx"
    size = encoder.input_size(column.side)
    probe = torch.randint(
        256, (1, 3, size, size), dtype=torch.uint8, generator=torch.Generator().manual_seed(0)
    )
    features = encoder.in_float32()(probe)

    def write(path: Path) -> None:
        if encoder.has_eight_bits:
            shutil.copyfile(encoder.eight_bit_graph(size), path)
        else:
            encoder.write_graph(path, size)

    write_checked(graph, write, [({"pixels": probe}, features)], f"The encoder {column.encoder}")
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
        "context": column.context,
    }
    if has_ngrams:
        shutil.copyfile(ngrams.__file__, folder / "ngrams.py")
    if not model:
        return entry
    from tokenizers import Tokenizer

    encoder = (TokenEncoder if column.context else TextEncoder)(model, "cpu", column.fast).in_float32()
    require(
        not encoder.is_static,
        f"{model} is a table of word vectors, which cannot be exported. Use plc-predict, or train with "
        "another encoder.",
    )
    graph, tokenizer = folder / f"{name}.onnx", folder / f"{name}-tokenizer.json"
    shutil.copyfile(encoder.tokenizer_file(), tokenizer)
    shutil.copyfile(pieces.__file__, folder / "pieces.py")
    plain = Tokenizer.from_file(str(tokenizer))
    # The library's own features are the standard, so whatever else it does to a text shows as a difference.
    cases = []
    for text in probe_texts(plain, (plain.truncation or {})["max_length"]):
        tokens = torch.tensor([plain.encode((encoder.prompt + text).strip()).ids])
        cases.append(
            ({"tokens": tokens}, encoder.of_pieces([*tokens.numpy()]) if column.context else encoder([text]))
        )

    def write(path: Path) -> None:
        if encoder.has_eight_bits:
            shutil.copyfile(encoder.eight_bit_graph(), path)
        else:
            encoder.write_graph(path)

    write_checked(graph, write, cases, f"The encoder {model}")
    entry["width"] += cases[0][1].shape[-1] * max(len(column.context), 1)
    return entry | {"graph": graph.name, "tokenizer": tokenizer.name, "prompt": encoder.prompt}
