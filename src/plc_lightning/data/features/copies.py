"""Duplicates and near-duplicates, as groups. A copy is far closer to a row than its other neighbours are."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from plc_lightning.correction.equal_rows import NO_COPY, linked_groups
from plc_lightning.correction.graph import Graph
from plc_lightning.data.features.copy_pairs import feature_pairs, image_pairs, text_pairs

#: Two rows can share a text this short by chance, so their other columns must then agree too.
SHORT_TEXT_CHARACTERS = 30


def find_copies(
    near: Graph | None,
    embeddings: Sequence[np.ndarray],
    columns: np.ndarray | None = None,
    texts: Sequence[Sequence[str]] = (),
    images: Sequence[Sequence[str | Path]] = (),
    whole_sets: bool = True,
) -> np.ndarray:
    """(N,) a group number from 0 for each row that has a copy, and -1 for the others.

    `texts` and `images` hold one list for each such column. Rows are copies if all their images are, and
    their text is. Where there is neither, the features decide. Earlier runs drew their splits without
    `whole_sets`, and so missed many sets of three or more.
    """
    rows = len(near.indices if near else images[0])
    if rows < 2:
        return np.full(rows, NO_COPY)
    blocks = [*embeddings, *([] if columns is None else [columns])]
    alike = [] if texts or near is None else [feature_pairs(near, blocks, whole_sets)]
    # Features catch the crop or the mirror image that thumbnails miss.
    verdicts = [linked_groups(rows, image_pairs(paths, whole_sets), *alike) for paths in images]
    if texts and near:
        joined = [" ".join(cells) for cells in zip(*texts, strict=True)]
        by_text = linked_groups(rows, text_pairs(near, joined, whole_sets))
        lengths = np.array([len(text.strip()) for text in joined])
        if columns is not None and not images:
            short = np.bincount(by_text, lengths) < SHORT_TEXT_CHARACTERS * np.bincount(by_text)
            verdicts.append(np.where(short[by_text], np.unique(columns, axis=0, return_inverse=True)[1], -1))
        verdicts.append(by_text)
    verdicts = verdicts or [linked_groups(rows, *alike)]
    _, group, sizes = np.unique(np.stack(verdicts, 1), axis=0, return_inverse=True, return_counts=True)
    return np.where(sizes > 1, (sizes > 1).cumsum() - 1, NO_COPY)[group]
