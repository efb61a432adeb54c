"""Features of a span of a text, such as a name, as a frozen encoder sees it among the words around it."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from plc_lightning.data.embeddings.encoders import TextEncoder
from plc_lightning.data.embeddings.feature_cache import cached_features
from plc_lightning.data.embeddings.feeding import text_key
from plc_lightning.models.pieces import span_features


class TokenEncoder(TextEncoder):
    """A text encoder that gives features for each token, (1, tokens, dimensions), and pools none."""

    def __init__(self, name: str | Path, device: str = "auto", fast: bool = False) -> None:
        super().__init__(name, device, fast)
        self.variant.append("tokens")

    def of_tokens(self, tokens: Tensor) -> Tensor:
        mask = None if self.has_eight_bits else torch.ones_like(tokens)
        layers = self.network[0].auto_model(tokens, mask, output_hidden_states=True).hidden_states
        # The last layer has learnt to serve the mean of a whole text. The middle one knows each word better.
        return layers[len(layers) // 2] + layers[-1]

    def of_span(self, text: str, *names: str) -> Tensor:
        (tokenise, limit), run = self._tokenizer, self.of_pieces

        def encode(tokens: np.ndarray) -> np.ndarray:
            return run([tokens])[0].numpy()

        return torch.from_numpy(span_features(tokenise, encode, limit, text, names))


def encode_spans(rows: Sequence[Sequence[str]], model: TokenEncoder) -> Tensor:
    """Features (rows, dimensions) from each row's text and names, as `span_features` takes them."""

    def encode(numbers: list[int]) -> dict[int, Tensor]:
        return {row: model.of_span(*rows[row]) for row in numbers}

    keys = [text_key(json.dumps(row)) for row in rows]
    return cached_features(f"{model.cache_name()}-{len(rows[0])}", keys, encode, "span")
