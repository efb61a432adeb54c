"""Rows are in random order, so the first are a fair sample. Scores of all at once may not fit in memory."""

import torch
from torch import Tensor

SAMPLE_VALUES = 200_000
MIN_SAMPLE_ROWS = 2000
CHUNK_VALUES = 1 << 21
CHUNK_ROWS = 8192


def sample_rows(count: int, num_classes: int) -> Tensor:
    """Enough of the first `count` rows to fit a few numbers on."""
    return torch.arange(min(count, max(MIN_SAMPLE_ROWS, SAMPLE_VALUES // num_classes)))


def in_chunks(count: int, num_classes: int) -> tuple[Tensor, ...]:
    """The first `count` rows, a few at a time."""
    return torch.arange(count).split(min(CHUNK_ROWS, max(1, CHUNK_VALUES // num_classes)))
