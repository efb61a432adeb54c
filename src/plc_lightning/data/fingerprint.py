"""A content hash that tells when the data behind a config has changed."""

import hashlib
import json
import logging
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from plc_lightning.data.images import ImageFiles
from plc_lightning.data.record import DataRecord

#: Of a larger Dataset, this many evenly spaced items are read.
MAX_ITEMS_READ = 50_000

log = logging.getLogger(__name__)


def fingerprint(record: DataRecord) -> str:
    """A hash of every split's labels and inputs, and of the evidence. Encoded rows count by their source.

    Streamed images count by their names and content. Any other Dataset counts by what its own `fingerprint()`
    method returns, else by its items.
    """
    digest = hashlib.sha256()
    for split in record.splits.values():
        for part in (split.labels, split.inputs)[: 1 if record.encoded_from else 2]:
            if isinstance(part, Tensor):
                digest.update(_tensor_bytes(part))
            elif isinstance(part, ImageFiles):
                digest.update(part.fingerprint().encode())
            else:
                digest.update(_of_dataset(part).encode())
        # Other inputs were made from the texts, and stand for them.
        if split.texts is not None and isinstance(split.inputs, Tensor) and not split.inputs.numel():
            digest.update(json.dumps(list(split.texts)).encode())
    digest.update(f"{record.evidence.sha256() or ''}{record.encoded_from or ''}".encode())
    for known in (record.evidence.probs, record.evidence.groups):
        digest.update(b"" if known is None else known.tobytes())
    return digest.hexdigest()


def _of_dataset(dataset: Any) -> str:
    if callable(getattr(dataset, "fingerprint", None)):
        return str(dataset.fingerprint())
    rows = np.linspace(0, len(dataset) - 1, min(len(dataset), MAX_ITEMS_READ)).round().astype(int).tolist()
    if _of_items(dataset, rows[:8]) != _of_items(dataset, rows[:8]):
        log.warning(
            "%s gives other items each time it is read, so a change to its data will go unnoticed. "
            "Give it a method fingerprint() that returns a string, such as the data's version.",
            type(dataset).__name__,
        )
        return f"{len(dataset)} items"
    return _of_items(dataset, rows)


def _of_items(dataset: Any, rows: list[int]) -> str:
    digest = hashlib.sha256()
    with same_random_numbers():
        for row in rows:
            for piece in _pieces(dataset[row]):
                digest.update(hashlib.sha256(piece).digest())
    return digest.hexdigest()


def _pieces(item: Any) -> Iterator[bytes | memoryview]:
    if isinstance(item, Tensor):
        yield _tensor_bytes(item)
    elif isinstance(item, Image.Image) or (isinstance(item, np.ndarray) and item.dtype != object):
        yield item.tobytes()
    elif isinstance(item, Mapping | list | tuple | np.ndarray):
        for part in item.items() if isinstance(item, Mapping) else item:
            yield from _pieces(part)
    elif type(item).__repr__ is object.__repr__:  # Which holds a memory address.
        yield from _pieces(getattr(item, "__dict__", type(item).__name__))
    else:
        yield repr(item).encode()


def _tensor_bytes(tensor: Tensor) -> memoryview:
    if not tensor.numel():
        return memoryview(b"")
    return tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data


@contextmanager
def same_random_numbers() -> Iterator[None]:
    """Fix the random numbers for a while, since a Dataset may augment its items at random."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            random.seed(0)
            np.random.seed(0)
            torch.default_generator.manual_seed(0)
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
