"""Rows a second of CPU time: ours beside the usual way with the same model, in turns, once loaded."""

import os
import tempfile
from pathlib import Path
from time import process_time
from unittest import mock

import torch
from PIL import Image
from public_sets import images, real_noise

from plc_lightning.data.embeddings.defaults import DEFAULT_IMAGE_ENCODER, DEFAULT_TEXT_ENCODER
from plc_lightning.data.embeddings.encoders import ImageEncoder, TextEncoder
from plc_lightning.data.embeddings.feature_cache import in_batches
from plc_lightning.data.embeddings.feeding import encode_files, encode_strings
from plc_lightning.data.images import open_image, square_pixels


def text_speed(rows: int = 400, turns: int = 2) -> list[dict]:
    texts = real_noise("agnews").text.tolist()[:rows]
    plain, fast = (_loaded(TextEncoder(DEFAULT_TEXT_ENCODER, "cpu", fast), ["a"]) for fast in (False, True))
    ways = {
        "usual": lambda: plain.network.encode(texts, show_progress_bar=False),
        "ours": lambda: encode_strings(texts, fast),
    }
    return _in_turns("agnews", rows, ways, turns)


def image_speed(side: int, rows: int, turns: int = 2) -> list[dict]:
    plain, fast = (ImageEncoder(DEFAULT_IMAGE_ENCODER, "cpu", each) for each in (False, True))
    size = plain.input_size(side)
    for each in (plain, fast):
        _loaded(each, torch.zeros(1, 3, size, size, dtype=torch.uint8))
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{row}.jpg") for row in range(rows)]
        for path, picture in zip(paths, images("cifar10-test")[0], strict=False):
            Image.fromarray(picture).resize((side, side)).save(path, quality=90)

        def usual() -> None:
            for batch in in_batches(paths, 32):
                pixels = torch.stack([square_pixels(open_image(path), size) for path in batch])
                with torch.no_grad():
                    plain.network(pixel_values=pixels / 255)

        ways = {"usual": usual, "ours": lambda: encode_files(paths, fast, size)}
        return _in_turns(f"JPEGs of {side} px", rows, ways, turns)


def _loaded(model, first_batch):
    """Both ways hash, convert and load the weights once, which is not a cost of each row."""
    model(first_batch)
    model.cache_name()
    return model


def _in_turns(data: str, rows: int, ways: dict, turns: int) -> list[dict]:
    seconds = dict.fromkeys(ways, 0.0)
    for _ in range(turns):
        for name, encode in ways.items():
            with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, PLC_CACHE=cache):
                start = process_time()
                encode()
                seconds[name] += process_time() - start
    return [{"data": data, "way": way, "rows_a_second": rows * turns / seconds[way]} for way in ways]
