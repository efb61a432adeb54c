"""Each row's nearest rows, in time that grows little faster than their number."""

import math
from typing import Any

import faiss
import torch
from torch import Tensor
from torch.nn import functional as F

EXACT_ROWS = 8_000
SEARCH_DIMENSIONS = 96
PROBED_CELLS = 8
SAMPLE_ROWS = 20_000


def principal_axes(points: Tensor, count: int) -> Tensor:
    """(dimensions, count): the directions along which the points vary most."""
    sample = points[:: math.ceil(len(points) / SAMPLE_ROWS)]
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        return torch.pca_lowrank(sample, q=min(count, *sample.shape), niter=3)[2]


def nearest_rows(points: Tensor, count: int, among: int | None = None) -> Tensor:
    """(rows, count) indices, nearest first, of other rows among the first `among`, which must be 2 or more.

    Fewer columns come back where there are fewer rows. Past 8,000 rows the search is approximate.
    """
    among = len(points) if among is None else among
    count = min(count, among - 1)
    index: Any
    if among <= EXACT_ROWS:
        index = faiss.IndexFlatL2(points.shape[1])
    else:
        if points.shape[1] > SEARCH_DIMENSIONS:
            points = points @ principal_axes(points, SEARCH_DIMENSIONS)
        cells = int(among**0.75 / 12)
        index = faiss.index_factory(points.shape[1], f"IVF{cells},Flat")
        index.cp.niter, index.cp.max_points_per_centroid, index.nprobe = 6, 40, PROBED_CELLS
    array = points.contiguous().numpy()
    index.train(array[:among])
    index.add(array[:among])
    found = torch.from_numpy(index.search(array, count + 1)[1])
    rows = torch.arange(len(points))[:, None]
    # Among duplicates, a row need not find itself first, or at all.
    found = found.gather(1, (found == rows).byte().argsort(dim=1, stable=True)[:, :count])
    # Where the probed cells hold too few rows, faiss pads with -1.
    nearest = torch.where(found[:, :1] < 0, (rows + 1) % among, found[:, :1])
    return torch.where(found < 0, nearest, found)


def neighbour_mean(values: Tensor, neighbours: Tensor) -> Tensor:
    return F.embedding_bag(neighbours, values, mode="mean")


def neighbour_votes(labels: Tensor, neighbours: Tensor, num_classes: int) -> Tensor:
    """(rows, classes): the share of each row's neighbours that hold each label."""
    votes = torch.zeros(len(neighbours), num_classes)
    return votes.scatter_add_(1, labels[neighbours], torch.full(neighbours.shape, 1 / neighbours.shape[1]))
