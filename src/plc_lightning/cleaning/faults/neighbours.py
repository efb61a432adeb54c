"""One space for all of a row's features, and the one search for each row's nearest rows in it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from plc_lightning.correction.neighbours import nearest_rows
from plc_lightning.errors import require

NEIGHBOURS = 32
#: An embedding is wide, and its dimensions share one scale. Other arrays are taken for a table's columns.
EMBEDDING_MIN_WIDTH = 128
EMBEDDING_MAX_SPREAD = 20
_CHUNK_VALUES = 1 << 18


class Neighbours(NamedTuple):
    """For N rows, the K nearest other rows of each, nearest first."""

    #: (N, K) int64.
    indices: np.ndarray
    #: (N, K) float32: 1 for equal rows, 0 for a typical pair. It is 1 - distance² / 2.
    similarities: np.ndarray

    @property
    def distances(self) -> np.ndarray:
        return np.sqrt(2 * (1 - self.similarities).clip(min=0))

    def without_copies(self, copies: np.ndarray | None, count: int) -> np.ndarray:
        """(N, K) bool: each row's `count` nearest neighbours that are not copies of it."""
        apart = np.ones(self.indices.shape, bool)
        if copies is not None:
            apart = (copies[self.indices] != copies[:, None]) | (copies[:, None] < 0)
        return apart & (apart.cumsum(1) <= count)


def find_neighbours(
    embeddings: Sequence[np.ndarray], columns: np.ndarray | None = None, device: str = "cpu"
) -> Neighbours:
    """Each of `embeddings` is (N, D), and `columns` is (N, D) a table's other columns as numbers.

    >>> find_neighbours([], np.array([[0.0], [1.0], [5.0]])).indices[:, 0].tolist()
    [1, 0, 1]
    """
    return search(joined_points(embeddings, columns), NEIGHBOURS, device)


def search(points: np.ndarray, count: int, device: str = "cpu") -> Neighbours:
    """The search may be approximate, so the distances are measured again, and the order follows them."""
    if len(points) < 2:
        return Neighbours(np.empty((len(points), 0), np.int64), np.empty((len(points), 0), np.float32))
    tensor = torch.from_numpy(points)
    indices = nearest_rows(tensor.to(device), count).cpu()
    step = max(1, _CHUNK_VALUES // (indices.shape[1] * points.shape[1]))
    # Filled in place: small results kept between large temporaries would fragment gigabytes of memory.
    distances = torch.empty(indices.shape)
    for rows, found, out in zip(*(each.split(step) for each in (tensor, indices, distances)), strict=True):
        out.copy_(torch.nn.functional.embedding(found, tensor).sub_(rows[:, None]).norm(dim=2))
    distances, order = distances.sort(dim=1, stable=True)
    return Neighbours(indices.gather(1, order).numpy(), (1 - distances**2 / 2).numpy())


def joined_points(embeddings: Sequence[np.ndarray], columns: np.ndarray | None) -> np.ndarray:
    """(N, D) float32, centred, with a mean squared length of 1 in which every block has an equal share."""
    blocks = [_on_sphere(block) if is_embedding(block) else _standardised(block) for block in embeddings]
    if columns is not None and columns.shape[1]:
        blocks.append(_standardised(columns))
    require(blocks, "Rows can only be compared by their features, and there are none.")
    return blocks[0] if len(blocks) == 1 else np.hstack(blocks) / np.float32(len(blocks) ** 0.5)


def is_embedding(block: np.ndarray) -> bool:
    spread = block[:: len(block) // 5_000 + 1].std(0, dtype=np.float64)
    return len(spread) >= EMBEDDING_MIN_WIDTH and spread.max() < EMBEDDING_MAX_SPREAD * np.median(spread)


def _on_sphere(block: np.ndarray) -> np.ndarray:
    """Unit length comes before centring: the other way round, all foreign rows would point one way."""
    points = np.divide(block, np.abs(block).max() or 1, dtype=np.float32)
    points /= np.sqrt(np.einsum("nd,nd->n", points, points)).clip(min=1e-30)[:, None]
    points -= points.mean(0, dtype=np.float64).astype(np.float32)
    return _unit_spread(points)


def _standardised(block: np.ndarray) -> np.ndarray:
    """Long tails are drawn in. Indicator columns keep their scale, or the rare ones would rule."""
    points = np.empty(block.shape, np.float32)
    for start in range(0, block.shape[1], 64):
        values = block[:, start : start + 64].astype(np.float64)
        standard = (values - values.mean(0)) / values.std(0).clip(min=1e-30)
        values = np.where(((values == 0) | (values == 1)).all(0), values, 2 * np.arcsinh(standard / 2))
        points[:, start : start + 64] = values - values.mean(0)
    return _unit_spread(points)


def _unit_spread(points: np.ndarray) -> np.ndarray:
    points /= np.sqrt(np.einsum("nd,nd->n", points, points).mean()) or 1
    return points
