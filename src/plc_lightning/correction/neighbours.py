"""Each row's nearest rows, on the device that holds the points.

Up to 8,000 rows, every pair is compared. Past that the search is approximate, and its time grows little
faster than the number of rows: k-means divides the rows into cells, and a row is compared only with the
members of the cells nearest to it (an inverted-file index).
"""

import math
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional as F

EXACT_ROWS = 8_000
SEARCH_DIMENSIONS = 96
PROBED_CELLS = 8
SAMPLE_ROWS = 20_000
SAMPLE_ROWS_PER_CELL = 40
KMEANS_STEPS = 6
# These bound the working memory: the pairs compared at once, and the candidates held at once.
BLOCK_ELEMENTS = 2**21
CANDIDATE_ELEMENTS = 2**23


def principal_axes(points: Tensor, count: int) -> Tensor:
    """(dimensions, count): the directions along which the points vary most."""
    # On the CPU, so that every device draws the same numbers; MPS also lacks these factorisations.
    sample = points[:: math.ceil(len(points) / SAMPLE_ROWS)].cpu()
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        return torch.pca_lowrank(sample, q=min(count, *sample.shape), niter=3)[2].to(points.device)


def nearest_rows(points: Tensor, count: int, among: int | None = None, rows: Tensor | None = None) -> Tensor:
    """(rows, count) indices of each row's nearest other rows, by Euclidean distance, nearest first.

    `points` is (rows, dimensions). Only the first `among` rows, at least 2, can be neighbours: put rows
    that only ask after them. Fewer columns come back where there are fewer rows. With `rows`, only those ask.

    >>> nearest_rows(torch.tensor([[0.0], [1.0], [5.0]]), 1).tolist()
    [[1], [0], [1]]
    """
    among = len(points) if among is None else among
    count, asking = min(count, among - 1), slice(None) if rows is None else rows
    with torch.no_grad(), torch.autocast(points.device.type, enabled=False):
        points = points.float()
        # Distances come from dot products, which lose their digits far from the origin.
        centre = points.mean(dim=0)
        if among > EXACT_ROWS and points.shape[1] > SEARCH_DIMENSIONS:
            axes = principal_axes(points, SEARCH_DIMENSIONS)
            points = (points @ axes).sub_(centre @ axes)
        else:
            points = points - centre
        if among <= EXACT_ROWS:
            found = _closest(points[asking], points[:among], count + 1)[1]
        else:
            found = _search_cells(points, count + 1, among, asking)
    # Among duplicates, a row need not find itself first, or at all.
    itself = found == torch.arange(len(points), device=found.device)[asking, None]
    return torch.where(itself.cumsum(dim=1)[:, :count] > 0, found[:, 1:], found[:, :count])


def neighbour_mean(values: Tensor, neighbours: Tensor) -> Tensor:
    """(rows, columns): the mean of `values` over each row's neighbours."""
    return F.embedding_bag(neighbours, values, mode="mean")


def neighbour_votes(labels: Tensor, neighbours: Tensor, num_classes: int) -> Tensor:
    """(rows, classes): the share of each row's neighbours that hold each label."""
    votes = torch.zeros(len(neighbours), num_classes, device=labels.device)
    return votes.scatter_add_(
        1, labels[neighbours], votes.new_full(neighbours.shape, 1 / neighbours.shape[1])
    )


def _blocks(rows: int, width: int) -> Iterator[slice]:
    step = max(1, BLOCK_ELEMENTS // max(1, width))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def _closest(queries: Tensor, targets: Tensor, count: int, ordered: bool = True) -> tuple[Tensor, Tensor]:
    """Scores and indices of the closest targets, (queries, count). A score is (|query|² - distance²) / 2."""
    offsets = targets.square().sum(dim=1).mul_(-0.5)
    scores = queries.new_empty(len(queries), count)
    indices = torch.empty_like(scores, dtype=torch.long)
    for block in _blocks(len(queries), len(targets)):
        products = torch.addmm(offsets, queries[block], targets.T)
        scores[block], indices[block] = products.topk(count, sorted=ordered)
    return scores, indices


def _cell_centres(points: Tensor, cells: int) -> Tensor:
    """(cells, dimensions): a few steps of k-means on a sample."""
    order = torch.randperm(len(points), generator=torch.Generator().manual_seed(0))
    sample = points[order[: cells * SAMPLE_ROWS_PER_CELL].to(points.device)]
    centres = sample[:cells]
    for _ in range(KMEANS_STEPS):
        cell = _closest(sample, centres, 1)[1][:, 0]
        sizes = torch.bincount(cell, minlength=cells)[:, None]
        means = torch.zeros_like(centres).index_add_(0, cell, sample) / sizes.clamp(min=1)
        centres = torch.where(sizes > 0, means, centres)
    return centres


def _group(cell: Tensor, cells: int) -> tuple[Tensor, ...]:
    """The positions that hold each cell's number."""
    return cell.argsort(stable=True).split(torch.bincount(cell, minlength=cells).tolist())


def _search_cells(points: Tensor, count: int, among: int, asking: Tensor | slice) -> Tensor:
    cells = max(1, int(among**0.75 / 12))
    probes = min(PROBED_CELLS, cells)
    probed = _closest(points, _cell_centres(points[:among], cells), probes)[1]
    members = _group(probed[:among, 0], cells)
    queries, probed = points[asking], probed[asking]
    found = probed.new_empty(len(queries), count)
    # Rows of one cell probe much the same cells, so taking them together keeps the products large.
    for rows in probed[:, 0].argsort(stable=True).split(max(1, CANDIDATE_ELEMENTS // (probes * count))):
        scores = points.new_full((len(rows) * probes, count), -math.inf)
        candidates = torch.zeros_like(scores, dtype=torch.int32)
        for targets, slots in zip(members, _group(probed[rows].flatten(), cells), strict=True):
            if len(targets) and len(slots):
                width = min(count, len(targets))
                best, index = _closest(queries[rows[slots // probes]], points[targets], width, ordered=False)
                scores[slots, :width], candidates[slots, :width] = best, targets.int()[index]
        best, index = scores.view(len(rows), -1).topk(count)
        found[rows] = candidates.view(len(rows), -1).gather(1, index).long()
        # Where the probed cells hold too few rows, compare with every row.
        if len(short := rows[best[:, -1] == -math.inf]):
            found[short] = _closest(queries[short], points[:among], count)[1]
    return found
