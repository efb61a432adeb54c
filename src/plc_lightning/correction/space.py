"""Put features on a scale where distances mean something, whether they are embeddings or raw columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from plc_lightning.correction.neighbours import neighbour_mean, principal_axes

EMBEDDING_WIDTH = 128
EMBEDDING_MAX_SPREAD = 20
MAX_WIDTH = 1024
NEAR = 10


@dataclass(frozen=True)
class Blocks:
    """Rows' features, scaled: one block for each embedding, and one for all raw columns."""

    embeddings: list[Tensor]
    columns: Tensor | None

    @classmethod
    def of(
        cls, arrays: Sequence[np.ndarray], columns: np.ndarray | None, rows: np.ndarray | None = None
    ) -> Self:
        """The blocks, from copies of the `rows` of `columns` and of the `arrays`, each an embedding or more
        columns.
        """

        def copy(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array.copy() if rows is None else array[rows]).float()

        embeddings: list[Tensor] = []
        raw: list[Tensor] = []
        for block in map(copy, arrays):
            (embeddings if looks_like_embeddings(block) else raw).append(block)
        if columns is not None and columns.shape[1]:
            raw.append(copy(columns))
        return cls(
            [*map(_scale_embeddings_, embeddings)], _scale_columns_(torch.cat(raw, 1)) if raw else None
        )

    def on_sphere_(self) -> Self:
        """Give rows unit length.

        Distance then follows the angle, which suits a classifier but hides a remote row.

        Many columns count too: they are most often an encoder's features, saved as a table.
        """
        for block in self.all:
            if block.shape[1] >= EMBEDDING_WIDTH:
                _unit_length_(block)
        return self

    @property
    def all(self) -> list[Tensor]:
        return self.embeddings if self.columns is None else [*self.embeddings, self.columns]

    def evenly(self) -> Tensor:
        """The blocks side by side, with a mean squared length of 1 in which each has an equal share."""
        points = torch.cat(self.all, dim=1)
        for block in points.split([block.shape[1] for block in self.all], dim=1):
            block /= (block.norm(dim=1).square().mean() * len(self.all)).sqrt().clamp(min=1e-30)
        return points


def looks_like_embeddings(features: Tensor) -> bool:
    """Whether an array has many columns on one scale. Raw columns are few, or mix their units."""
    spread = features[:20_000].std(0, correction=0)
    return len(spread) >= EMBEDDING_WIDTH and bool(spread.max() < EMBEDDING_MAX_SPREAD * spread.median())


def _scale_embeddings_(features: Tensor) -> Tensor:
    """Give rows unit length, then centre them: the other way round, foreign rows would point one way."""
    return _unit_length_(features).sub_(features.mean(0))


def _unit_length_(features: Tensor) -> Tensor:
    return features.div_(features.norm(dim=1, keepdim=True).clamp_(min=1e-30))


def _scale_columns_(features: Tensor) -> Tensor:
    """Standardise, and draw outliers in. Indicator columns stay as they are, or rare ones would rule."""
    for columns in features.split(64, dim=1):
        wide = columns.double()
        is_indicator = ((wide == 0) | (wide == 1)).all(0)
        standard = (wide - wide.mean(0)) / wide.std(0, correction=0).clamp(min=1e-30)
        columns.copy_(torch.where(is_indicator, wide, 2 * torch.asinh(standard / 2)))
    return features.sub_(features.mean(0))


def joined(blocks: list[Tensor], weights: Tensor) -> Tensor:
    """The blocks side by side, each column times its weight."""
    return narrowed(torch.cat(blocks, dim=1).mul_(weights))


def narrowed(points: Tensor) -> Tensor:
    """The points in fewer dimensions, because ridge regression costs the width squared."""
    return points if points.shape[1] <= MAX_WIDTH else points @ principal_axes(points, MAX_WIDTH // 2)


def smoothed(points: Tensor, neighbours: Tensor) -> Tensor:
    """Half a row's own features and half its neighbours'. That takes noise out of embeddings alone."""
    if points.shape[1] < EMBEDDING_WIDTH:
        return points
    return neighbour_mean(points, neighbours[:, :NEAR]).add_(points).div_(2)
