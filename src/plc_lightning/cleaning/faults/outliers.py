"""Rows that fit none of the classes.

A lone stray is far from its neighbours. Rows of a missing class are close to each other, so it takes other
signs to find them: they are far from every class's centre, and the labels among them are scattered.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy.sparse import coo_array
from scipy.special import expit

from plc_lightning.correction.graph import Graph, nearest_but_copies
from plc_lightning.correction.space import looks_like_embeddings

VOTERS = 10
#: Fewer rows do not show what is usual.
MIN_ROWS = 30
#: A row is marked if it is this many deviations further out than the median row, ...
FAR_OUT = 4.5
#: ... or its cosine with its neighbours is under this share of the median row's, ...
UNLIKE = 0.5
#: ... or labels around it have gone this share of the way from their usual agreement to mere chance.
SCATTERED = 0.8
_CHUNK_ROWS = 4_096


class Outliers(NamedTuple):
    #: (N,) from 0 to 1. Higher fits the classes less. The marked rows are those above a half.
    score: np.ndarray
    #: (N,) bool: so far out that no class should be forced on the row.
    marked: np.ndarray


def find_outliers(
    near: Graph,
    embeddings: Sequence[np.ndarray],
    columns: np.ndarray | None,
    labels: np.ndarray,
    copies: np.ndarray | None = None,
) -> Outliers:
    """Score how little each row fits the classes. `labels` is (N,) with -1 for none."""
    rows = len(near.indices)
    if rows < 2:
        return Outliers(np.zeros(rows), np.zeros(rows, bool))
    voters = nearest_but_copies(near.indices, copies, VOTERS)

    def around(values: np.ndarray) -> np.ndarray:
        return _mean(values[near.indices], voters, values)

    if not (labels >= 0).any():
        labels = np.zeros(rows, np.int64)
    labelled = labels >= 0
    agreement = _mean(labels[near.indices] == labels[:, None], voters & labelled[near.indices], 1.0)
    discord = _mean(
        1 - agreement[near.indices],
        nearest_but_copies(near.indices, copies, 16) & labelled[near.indices],
        0.0,
    )
    discord = (discord + around(discord)) / 2
    # A label that its neighbours do not share hardly moves its class's centre.
    to_class, nearest = _distance_to_a_class(near.points, labels, agreement + 0.02)
    remote = _deviations((to_class + around(to_class)) / 2)
    far_out = (remote + _deviations(_mean(near.distances, voters, 0.0))) / 2
    scatter = _deviations(discord, smallest_unit=0.15)

    # By class: errors that run one way scatter the labels of one class alone.
    usual = np.maximum(np.median(discord), pd.Series(discord).groupby(nearest).transform("median").to_numpy())
    excess = discord - usual
    by_chance = 1 - np.square(np.bincount(labels[labelled]) / labelled.sum()).sum() - usual
    marked = (far_out > FAR_OUT) | ((excess > np.maximum(SCATTERED * by_chance, 0.3)) & (remote > 0.5))
    if (
        columns is None
        and len(embeddings) == 1
        and looks_like_embeddings(torch.tensor(embeddings[0][:20_000]))
    ):
        # Between embeddings, distance stops growing at a right angle, which may be only two deviations out.
        cosine = 1 - _mean(near.distances**2 / 2, voters, 0.0) * _spread_on_sphere(embeddings[0])
        marked |= (cosine < UNLIKE * np.median(cosine)) & (remote > 2)
    marked &= rows >= MIN_ROWS
    evidence = np.logaddexp(far_out + 0.3 * scatter, scatter + 0.4 * remote)
    return Outliers((expit(evidence / 2 - 2) + marked) / 2, marked)


def _mean(values: np.ndarray, counted: np.ndarray, otherwise: np.ndarray | float) -> np.ndarray:
    counts = counted.sum(1)
    return np.where(counts > 0, (values * counted).sum(1) / counts.clip(min=1), otherwise)


def _deviations(values: np.ndarray, smallest_unit: float = 0.01) -> np.ndarray:
    """Each value's distance from the median, in what would be a normal distribution's deviations."""
    middle, upper = np.quantile(values, [0.5, 0.84])
    return (values - middle) / max(upper - middle, smallest_unit)


def _distance_to_a_class(
    points: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's distance to the nearest class centre, and its class.

    Tiny classes count only among their like.
    """
    sizes = np.bincount(labels[labels >= 0])
    rows = np.flatnonzero((labels >= 0) & (sizes[labels] >= min(3, sizes.max())))
    classes = np.unique(labels[rows], return_inverse=True)[1]
    shares = (weights[rows] / np.bincount(classes, weights[rows])[classes]).astype(np.float32)
    centres = coo_array((shares, (classes, rows)), shape=(classes.max() + 1, len(points))).tocsr() @ points
    lengths = np.square(centres).sum(1)
    parts = np.split(points, range(_CHUNK_ROWS, len(points), _CHUNK_ROWS))
    nearest = np.concatenate([(lengths - 2 * (part @ centres.T)).argmin(1) for part in parts])
    found = zip(parts, np.split(nearest, range(_CHUNK_ROWS, len(points), _CHUNK_ROWS)), strict=True)
    return np.concatenate([np.linalg.norm(part - centres[own], axis=1) for part, own in found]), nearest


def _spread_on_sphere(embedding: np.ndarray) -> float:
    """1 - the mean cosine of two rows: the factor from half a squared distance to 1 - cosine."""
    sample = embedding[:: len(embedding) // 5_000 + 1].astype(np.float64)
    unit = sample / np.linalg.norm(sample, axis=1, keepdims=True).clip(min=1e-300)
    return float(1 - np.square(unit.mean(0)).sum())
