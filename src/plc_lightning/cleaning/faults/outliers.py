"""Rows that fit none of the classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plc_lightning.cleaning.faults.neighbours import Neighbours


class Outliers(NamedTuple):
    #: (N,) from 0 to 1. Higher fits the classes less.
    score: np.ndarray
    #: (N,) bool: so far out that no class should be forced on the row.
    marked: np.ndarray


def find_outliers(
    near: Neighbours,
    embeddings: Sequence[np.ndarray],
    columns: np.ndarray | None,
    labels: np.ndarray | None,
    copies: np.ndarray | None = None,
) -> Outliers:
    """`labels` is (N,) with -1 for none, or None where rows have tags."""
    used = near.without_copies(copies, 10)
    distance = (near.distances * used).sum(1) / used.sum(1).clip(min=1)
    middle = np.median(distance)
    deviations = (distance - middle) / (1.4826 * np.median(np.abs(distance - middle)) or np.inf)
    return Outliers(1 / (1 + np.exp((6 - deviations).clip(-50, 50) / 2)), deviations > 6)
