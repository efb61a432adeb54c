"""Duplicates and near-duplicates, as groups. A copy is far closer to a row than its other neighbours are."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from plc_lightning.cleaning.faults.likeness import Pairs, feature_pairs, image_pairs, text_pairs
from plc_lightning.cleaning.faults.neighbours import Neighbours

NO_COPY = -1
#: Two rows can share a text this short by chance, so their other columns must then agree too.
SHORT_TEXT_CHARACTERS = 30


class CopyGroups(NamedTuple):
    #: (N,) each row's group, or -1. Group 0 most needs a look.
    group: np.ndarray
    #: (G,) whether a group's labels differ.
    disagree: np.ndarray
    #: (G,) whether a group has rows in more than one split.
    leaks: np.ndarray


def find_copies(
    near: Neighbours,
    embeddings: Sequence[np.ndarray],
    columns: np.ndarray | None = None,
    texts: Sequence[Sequence[str]] = (),
    images: Sequence[Sequence[str | Path]] = (),
) -> np.ndarray:
    """(N,) a group number from 0 for each row that has a copy, and -1 for the others.

    `texts` and `images` hold one list for each such column. Rows are copies if all their images are, and
    their text is. Where there is neither, the features decide.
    """
    rows = len(near.indices)
    if rows < 2:
        return np.full(rows, NO_COPY)
    blocks = [*embeddings, *([] if columns is None else [columns])]
    alike = [] if texts else [feature_pairs(near, blocks)]
    # Features catch the crop or the mirror image that thumbnails miss.
    verdicts = [_components(rows, image_pairs(paths), *alike) for paths in images]
    if texts:
        joined = [" ".join(cells) for cells in zip(*texts, strict=True)]
        by_text = _components(rows, text_pairs(near, joined))
        lengths = np.array([len(text.strip()) for text in joined])
        if columns is not None and not images:
            short = np.bincount(by_text, lengths) < SHORT_TEXT_CHARACTERS * np.bincount(by_text)
            verdicts.append(np.where(short[by_text], np.unique(columns, axis=0, return_inverse=True)[1], -1))
        verdicts.append(by_text)
    verdicts = verdicts or [_components(rows, *alike)]
    _, group, sizes = np.unique(np.stack(verdicts, 1), axis=0, return_inverse=True, return_counts=True)
    return np.where(sizes > 1, (sizes > 1).cumsum() - 1, NO_COPY)[group]


def rank_copies(copies: np.ndarray, labels: np.ndarray, splits: np.ndarray | None = None) -> CopyGroups:
    """Renumber the groups: those whose labels disagree first, then those that leak, then the largest.

    `labels` is (N,) with -1 for none, or (N, T) bool for tags. `splits` is (N,) of any type.

    >>> rank_copies(np.array([0, 0, -1, 1, 1]), np.array([2, 2, 0, 0, 1])).group.tolist()
    [1, 1, -1, 0, 0]
    """
    copied = copies != NO_COPY
    groups = np.unique(copies[copied], return_inverse=True)[1]
    sizes = np.bincount(groups)

    def varies(values: np.ndarray, counted: np.ndarray | slice) -> np.ndarray:
        codes = np.unique(values[counted], axis=0, return_inverse=True)[1]
        distinct = np.unique(np.stack([groups[counted], codes], 1), axis=0)
        return np.bincount(distinct[:, 0], minlength=len(sizes)) > 1

    labels = labels[copied]
    disagree = varies(labels, labels >= 0 if labels.ndim == 1 else labels.any(1))
    split_names = np.zeros(len(groups)) if splits is None else np.asarray(splits)[copied].astype(str)
    leaks = varies(split_names, slice(None))
    order = np.lexsort((-sizes, ~leaks, ~disagree))
    group = np.full(len(copies), NO_COPY)
    group[copied] = order.argsort()[groups]
    return CopyGroups(group, disagree[order], leaks[order])


def _components(rows: int, *links: Pairs) -> np.ndarray:
    first, second = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(rows, rows))
    return connected_components(graph, directed=False)[1]
