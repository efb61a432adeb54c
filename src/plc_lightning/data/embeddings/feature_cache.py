"""Features on disk, found by each row's content, so that no row is encoded twice wherever it moves."""

import uuid
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from plc_lightning.atomic import replacing
from plc_lightning.data.cache import cache_folder
from plc_lightning.data.embeddings.waiting import announced
from plc_lightning.locks import holding

FORMAT_VERSION = 1
KEY_BYTES = 16
BATCH_ROWS = 32
#: Rows in one file: the most work that is lost if the process is killed. Ctrl-C loses one batch.
CHUNK_ROWS = 256


def in_batches(rows: list[int], size: int | None = None) -> list[list[int]]:
    size = size or min(BATCH_ROWS, CHUNK_ROWS)
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def cached_features(
    name: str,
    keys: Sequence[bytes],
    encode: Callable[[list[int]], dict[int, Tensor]],
    unit: str,
    plan: Callable[[list[int]], list[list[int]]] = in_batches,
) -> Tensor:
    """One float32 row for each key, from the cache called `name` where it is there, else from `encode`.

    `encode` gets a batch of row numbers and may leave some out. Those are zeros, and are not stored.
    `plan` divides the rows that must be encoded into batches.
    """
    folder = cache_folder("features") / f"v{FORMAT_VERSION}-{name}"
    folder.mkdir(parents=True, exist_ok=True)
    missing: dict[bytes, list[int]] = {}
    for row, key in enumerate(keys):
        missing.setdefault(key, []).append(row)
    features = np.zeros((len(keys), 0), np.float32)
    encoded: dict[int, Tensor] = {}

    def fill(found: Sequence[bytes], values: np.ndarray) -> None:
        nonlocal features
        if not features.size:
            features = np.zeros((len(keys), values.shape[1]), np.float32)
        for key, value in zip(found, values, strict=True):
            features[missing.pop(key, [])] = value

    def store() -> None:
        if encoded:
            found, values = [keys[row] for row in encoded], torch.stack([*encoded.values()]).numpy()
            encoded.clear()
            _write_chunk(folder, found, values)
            fill(found, values)

    # Ranks and sweep jobs start together: one encodes, and the others then read its work.
    with holding(folder / "lock"):
        for found, values in _read_chunks(folder, missing):
            fill(found, values)
        todo = [rows[0] for rows in missing.values()]
        try:
            for batch in announced(plan(todo) if todo else [], unit, len(set(keys)) - len(todo)):
                encoded.update(encode(batch))
                if len(encoded) >= CHUNK_ROWS:
                    store()
        finally:
            store()
    return torch.from_numpy(features)


def _write_chunk(folder: Path, keys: list[bytes], features: np.ndarray) -> None:
    with replacing(folder / f"chunk-{uuid.uuid4().hex}.npz") as scratch:
        np.savez(scratch, keys=np.array(keys, f"V{KEY_BYTES}"), features=features)


def _read_chunks(folder: Path, wanted: dict[bytes, list[int]]) -> Iterator[tuple[list[bytes], np.ndarray]]:
    for path in sorted(folder.glob("chunk-*.npz")):
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as chunk:
                keys = chunk["keys"].tolist()
                if any(key in wanted for key in keys):
                    yield keys, chunk["features"]
        except (zipfile.BadZipFile, EOFError, KeyError, ValueError):
            path.unlink()  # Damaged, by a power cut for instance: its rows are encoded again.
