"""Turn images and text into features with a frozen encoder, once."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median_low
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from tqdm import tqdm

from plc_lightning.data.embeddings.encoders import ImageEncoder, TextEncoder
from plc_lightning.data.embeddings.feature_cache import KEY_BYTES, cached_features
from plc_lightning.data.images import ImageFiles, open_image, shorter_side, square_pixels
from plc_lightning.data.record import DataRecord, Split
from plc_lightning.errors import InputError, require

DEFAULT_IMAGE_ENCODER = "facebook/dinov2-small"
DEFAULT_TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def encode_images(
    paths: Sequence[str | Path],
    encoder: str | Path = DEFAULT_IMAGE_ENCODER,
    device: str = "auto",
    side: int | None = None,
) -> tuple[Tensor, dict[int, str]]:
    """Features (rows, dimensions), and by row number why an image could not be read. Those rows are zeros."""
    require(len(paths), "There are no images to encode.")
    model = ImageEncoder(encoder, device)
    features, unreadable = _encode_files(paths, model, model.input_size(side or _typical_side(paths)))
    require(len(unreadable) < len(paths), f"None of the {len(paths)} images can be read. {unreadable.get(0)}")
    return features, unreadable


def encode_texts(
    texts: Sequence[str], encoder: str | Path = DEFAULT_TEXT_ENCODER, device: str = "auto"
) -> Tensor:
    """Features (rows, dimensions)."""
    require(len(texts), "There are no texts to encode.")
    model = TextEncoder(encoder, device)
    # A batch is padded to its longest text, so texts of like length go together.
    order = sorted(range(len(texts)), key=lambda row: len(texts[row]))
    ordered = [texts[row] for row in order]

    def encode(rows: list[int]) -> dict[int, Tensor]:
        return dict(zip(rows, model([ordered[row] for row in rows]), strict=True))

    keys = [_key(text.encode(errors="surrogatepass")) for text in ordered]
    return cached_features(model.fingerprint()[:32], keys, encode, "text")[torch.tensor(order).argsort()]


def default_text_encoder(texts: Sequence[str]) -> str:
    return DEFAULT_TEXT_ENCODER


def encode_captions(texts: Sequence[str], encoder: str | Path, device: str = "auto") -> Tensor | None:
    """Texts in the space of an image encoder's features. None if it reads no text."""
    return None


def encode_record(
    record: DataRecord, encoder: str | Path = DEFAULT_IMAGE_ENCODER, device: str = "auto"
) -> DataRecord:
    """The record with raw features in place of its images, in every split."""
    images = record.train.inputs
    if isinstance(images, ImageFiles):
        side = _typical_side(_paths(images))
    elif isinstance(images, Tensor) and images.dtype == torch.uint8 and images.ndim == 4:
        side = min(images.shape[2:])
    else:
        raise InputError(
            f"The encoder {encoder} needs images, and this data set holds features. Leave it out."
        )
    model = ImageEncoder(encoder, device)
    size = model.input_size(side)

    def encode(split: Split) -> Split:
        if isinstance(split.inputs, Tensor):
            return replace(split, inputs=_encode_pixels(split.inputs, model, size))
        assert isinstance(split.inputs, ImageFiles)
        features, unreadable = _encode_files(_paths(split.inputs), model, size)
        faults = list(unreadable.values())
        require(not faults, "\n  ".join([f"{len(faults)} images cannot be read:", *faults[:20]]))
        return replace(split, inputs=features)

    splits: dict[str, Any] = {name: encode(split) for name, split in record.splits.items()}
    return replace(record, transform=None, **splits)


def _encode_files(
    paths: Sequence[str | Path], model: ImageEncoder, size: int
) -> tuple[Tensor, dict[int, str]]:
    keys = [_file_key(path) for path in tqdm(paths, desc="Reading", unit="image", delay=2, leave=False)]
    return _encode(keys, lambda row: open_image(paths[row], at_least=size), model, size)


def _encode_pixels(images: Tensor, model: ImageEncoder, size: int) -> Tensor:
    def read(row: int) -> Image.Image:
        return Image.fromarray(images[row].expand(3, -1, -1).permute(1, 2, 0).numpy())

    keys = [_key(f"{image.shape}".encode() + image.tobytes()) for image in images.numpy()]
    return _encode(keys, read, model, size)[0]


def _encode(
    keys: list[bytes], read: Callable[[int], Image.Image], model: ImageEncoder, size: int
) -> tuple[Tensor, dict[int, str]]:
    unreadable: dict[int, str] = {}

    def decode(row: int) -> Tensor | None:
        try:
            return square_pixels(read(row), size)
        except InputError as error:
            unreadable[row] = str(error)
            return None

    def encode(rows: list[int]) -> dict[int, Tensor]:
        decoded = zip(rows, threads.map(decode, rows), strict=True)
        images = {row: image for row, image in decoded if image is not None}
        return dict(zip(images, model(torch.stack([*images.values()])), strict=True)) if images else {}

    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        features = cached_features(f"{model.fingerprint()[:32]}-{size}px", keys, encode, "image")
    # Only the first of several identical files was tried, and each needs a message with its own name.
    failed = {keys[row] for row in unreadable}
    for row, key in enumerate(keys):
        if key in failed and row not in unreadable:
            decode(row)
    return features, dict(sorted(unreadable.items()))


def _typical_side(paths: Sequence[str | Path]) -> int:
    sides = []
    for path in paths[:: max(1, len(paths) // 100)]:
        with suppress(InputError):
            sides.append(shorter_side(path))
    return median_low(sides or [0])


def _paths(files: ImageFiles) -> list[str]:
    return [files.path(index) for index in range(len(files))]


def _key(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:KEY_BYTES]


def _file_key(path: str | Path) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()[:KEY_BYTES]
    except (OSError, ValueError):
        return _key(b"")  # As for an empty file: never in the cache, and `open_image` will say what is wrong.
