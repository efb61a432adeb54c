"""Each row's nearest rows, with their distances. The cleaner searches once, for every kind of fault."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch.nn import functional as F

from plc_lightning.correction.neighbours import nearest_rows
from plc_lightning.correction.space import Blocks

NEIGHBOURS = 40
_CHUNK_VALUES = 1 << 18


@dataclass(frozen=True)
class Graph:
    """For N points, the K nearest other ones of each, nearest first.

    >>> Graph.of(np.float32([[0], [1], [5]]), 1).distances.tolist()
    [[1.0], [1.0], [4.0]]
    """

    #: (N, D) float32.
    points: np.ndarray
    #: (N, K) each.
    indices: np.ndarray
    distances: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, count: int = NEIGHBOURS) -> Self:
        """The graph of these points. The search may be approximate, so the distances are measured again."""
        if len(points) < 2:
            return cls(points, np.empty((len(points), 0), np.int64), np.empty((len(points), 0), np.float32))
        return cls.measured(points, nearest_rows(torch.from_numpy(points), count).numpy())

    @classmethod
    def measured(cls, points: np.ndarray, indices: np.ndarray) -> Self:
        """The graph with these neighbours, put in the order of their distances."""
        distances = _distances_to(points, indices)
        order = distances.argsort(1, kind="stable")
        return cls(points, *(np.take_along_axis(each, order, 1) for each in (indices, distances)))


def graph_of_features(embeddings: Sequence[np.ndarray], columns: np.ndarray | None = None) -> Graph:
    """The graph of rows with these features, as for `Blocks.of`. Every kind weighs the same."""
    return Graph.of(Blocks.of(embeddings, columns).evenly().numpy())


def _distances_to(points: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """(N, K) the distances from each of the points to each of its neighbours."""
    whole, step = torch.from_numpy(points), max(1, _CHUNK_VALUES // (neighbours.shape[1] * points.shape[1]))
    # Filled in place: small results kept between large temporaries would fragment gigabytes of memory.
    distances = torch.empty(neighbours.shape)
    parts = (each.split(step) for each in (whole, torch.from_numpy(neighbours), distances))
    for rows, found, out in zip(*parts, strict=True):
        out.copy_(F.embedding(found, whole).sub_(rows[:, None]).norm(dim=2))
    return distances.numpy()


def nearest_but_copies(neighbours: np.ndarray, copies: np.ndarray | None, count: int) -> np.ndarray:
    """(N, K) bool: each row's `count` nearest neighbours that are not copies of it."""
    apart = np.ones(neighbours.shape, bool)
    if copies is not None:
        apart = (copies[neighbours] != copies[:, None]) | (copies[:, None] < 0)
    return apart & (apart.cumsum(1) <= count)
