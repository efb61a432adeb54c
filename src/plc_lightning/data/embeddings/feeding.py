"""Feed an encoder in batches that waste little, through the cache."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor
from tqdm import tqdm

from plc_lightning.data.embeddings.encoders import ImageEncoder, TextEncoder
from plc_lightning.data.embeddings.feature_cache import KEY_BYTES, cached_features, in_batches
from plc_lightning.data.images import open_image, square_pixels
from plc_lightning.errors import InputError

#: A CPU is fastest on a batch that stays in its caches, and a GPU on one that fills it.
TOKENS_PER_THREAD, GPU_TOKENS = 768, 16_384
PATCH_SIDE = 14
#: Texts that the encoder is handed at once. It makes its own batches of them.
TEXTS_AT_ONCE = 64


def encode_strings(texts: Sequence[str], model: TextEncoder, whole: bool = True) -> Tensor:
    keys = [*map(text_key, texts)]

    def plan(rows: list[int]) -> list[list[int]]:
        # Texts of like length need little padding. By key, the parts then come in no order of cost, which
        # keeps the estimate of the wait fair, and the features do not depend on the order of the rows.
        parts = in_batches(sorted(rows, key=lambda row: (len(texts[row]), keys[row])), TEXTS_AT_ONCE)
        return sorted(parts, key=lambda part: keys[part[0]])

    def encode(rows: list[int]) -> dict[int, Tensor]:
        return dict(
            zip(rows, (model.encode_whole if whole else model)([texts[row] for row in rows]), strict=True)
        )

    # Not "-whole": under tokenizers 0.23.1 and 0.23.2, earlier releases stored cut texts by that name.
    return cached_features(model.cache_name() + "-pieces" * whole, keys, encode, "text", plan)


def encode_files(
    paths: Sequence[str | Path], model: ImageEncoder, size: int, whole: bool
) -> tuple[Tensor, dict[int, str]]:
    files = tqdm(paths, desc="Reading", unit="image", delay=2, leave=False, disable=None)
    keys = [_file_key(path) for path in files]
    return _encode_images(keys, lambda row: open_image(paths[row], size, whole), model, size, whole)


def encode_tensors(images: Tensor, model: ImageEncoder, size: int) -> Tensor:
    def read(row: int) -> Image.Image:
        return Image.fromarray(images[row].expand(3, -1, -1).permute(1, 2, 0).numpy())

    keys = [_key(f"{image.shape}".encode() + image.tobytes()) for image in images.numpy()]
    return _encode_images(keys, read, model, size, whole=False)[0]


def _encode_images(
    keys: list[bytes], read: Callable[[int], Image.Image], model: ImageEncoder, size: int, whole: bool
) -> tuple[Tensor, dict[int, str]]:
    unreadable: dict[int, str] = {}
    decoding: dict[int, Future[Tensor | None]] = {}
    batch_size = max(1, batch_tokens(model.device) // max(1, size // PATCH_SIDE) ** 2)
    waiting = iter(list[int]())

    def decode(row: int) -> Tensor | None:
        try:
            return square_pixels(read(row), size, whole)
        except InputError as error:
            unreadable[row] = str(error)
            return None

    def plan(rows: list[int]) -> list[list[int]]:
        nonlocal waiting
        rows = sorted(rows, key=keys.__getitem__)
        waiting = iter(rows)
        return in_batches(rows, batch_size)

    def encode(rows: list[int]) -> dict[int, Tensor]:
        # The next batch is decoded while the model works on this one.
        for row in islice(waiting, 2 * batch_size - len(decoding)):
            decoding[row] = threads.submit(decode, row)
        images = {row: image for row in rows if (image := decoding.pop(row).result()) is not None}
        return dict(zip(images, model(torch.stack([*images.values()])), strict=True)) if images else {}

    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        features = cached_features(
            f"{model.cache_name()}-{size}px" + "-whole" * whole, keys, encode, "image", plan
        )
    # Only the first of several identical files was tried, and each needs a message with its own name.
    failed = {keys[row] for row in unreadable}
    for row, key in enumerate(keys):
        if key in failed and row not in unreadable:
            decode(row)
    return features, dict(sorted(unreadable.items()))


def batch_tokens(device: torch.device) -> int:
    return (
        min(TOKENS_PER_THREAD * torch.get_num_threads(), GPU_TOKENS) if device.type == "cpu" else GPU_TOKENS
    )


def text_key(text: str) -> bytes:
    return _key(text.encode(errors="surrogatepass"))


def _key(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:KEY_BYTES]


def _file_key(path: str | Path) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()[:KEY_BYTES]
    except (OSError, ValueError):
        return _key(b"")  # As for an empty file: never in the cache, and `open_image` will say what is wrong.
