"""Turn images and text into features with a frozen encoder, once.

`device` is as for `choose_device`. With `fast`, the small default encoders use 8 bits, on the CPU.
"""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.data.embeddings.defaults import DEFAULT_IMAGE_ENCODER, DEFAULT_TEXT_ENCODER, NGRAM_ENCODER
from plc_lightning.data.embeddings.encoders import ImageEncoder, TextEncoder
from plc_lightning.data.embeddings.feature_cache import cached_features
from plc_lightning.data.embeddings.feeding import encode_files, encode_strings, encode_tensors, text_key
from plc_lightning.data.embeddings.ngrams import ngram_features
from plc_lightning.data.images import typical_side
from plc_lightning.errors import require


def encode_images(
    paths: Sequence[str | Path],
    encoder: str | Path = DEFAULT_IMAGE_ENCODER,
    device: str = "auto",
    side: int | None = None,
    *,
    fast: bool = False,
    whole: bool = True,
) -> tuple[Tensor, dict[int, str]]:
    """Features (rows, dimensions), and by row number why an image could not be read. Those rows are zeros.

    The images' typical shorter side sets the size that they are encoded at. `side` stands in for it.
    """
    require(len(paths), "There are no images to encode.")
    model = ImageEncoder(encoder, device, fast)
    size = model.input_size(side or typical_side(paths))
    features, unreadable = encode_files(paths, model, size, whole)
    require(len(unreadable) < len(paths), f"None of the {len(paths)} images can be read. {unreadable.get(0)}")
    return features, unreadable


def encode_texts(
    texts: Sequence[str],
    encoder: str | Path = DEFAULT_TEXT_ENCODER,
    device: str = "auto",
    *,
    fast: bool = False,
    whole: bool = True,
) -> Tensor:
    """Features (rows, dimensions). `encoder` is a model, `char-ngrams`, or both: `MODEL+char-ngrams`.

    Unless `whole`, a long text is cut off.

    >>> encode_texts(["A fine film.", "Dull."], "char-ngrams").shape
    torch.Size([2, 1024])
    """
    require(len(texts), "There are no texts to encode.")
    if encoder == NGRAM_ENCODER:
        return torch.from_numpy(ngram_features(texts, whole))
    model = str(encoder).removesuffix(f"+{NGRAM_ENCODER}")
    features = encode_strings(texts, TextEncoder(model, device, fast), whole)
    if model == str(encoder):
        return features
    return torch.cat([F.normalize(features), torch.from_numpy(ngram_features(texts, whole))], 1)


def encode_captions(texts: Sequence[str], encoder: str | Path, device: str = "auto") -> Tensor | None:
    """Texts in the space of an image encoder's features. None if the encoder reads no text."""
    model = ImageEncoder(encoder, device)
    if not model.reads_text:
        return None

    def encode(rows: list[int]) -> dict[int, Tensor]:
        return dict(zip(rows, model.encode_captions([texts[row] for row in rows]), strict=True))

    return cached_features(f"{model.cache_name()}-captions", [*map(text_key, texts)], encode, "name")


def encode_pixels(
    images: Tensor, encoder: str | Path = DEFAULT_IMAGE_ENCODER, device: str = "auto", *, fast: bool = False
) -> Tensor:
    """Features (rows, dimensions) of uint8 images (rows, channels, height, width)."""
    model = ImageEncoder(encoder, device, fast)
    return encode_tensors(images, model, model.input_size(min(images.shape[2:])))
