"""Which rows of a user's table are used, and in which split."""

import logging
from collections.abc import Callable

import numpy as np
import torch

from plc_lightning.correction.equal_rows import as_pairs, first_equal, linked_groups
from plc_lightning.data.datasets.holdout import draw_splits, without_repeats
from plc_lightning.data.datasets.table_labels import TableLabels
from plc_lightning.data.files.classes import UNLABELLED
from plc_lightning.errors import require

log = logging.getLogger(__name__)


def choose_rows(
    labels: TableLabels,
    unreadable: dict[int, str],
    scored: set[str],
    fractions: tuple[float, float],
    copies_among: Callable[[np.ndarray], np.ndarray],
    groups: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that are used, and the label and the split of each.

    `copies_among(rows)` gives each a number that it shares with its copies. `groups` has one for every row.
    """
    usable = (labels.given != UNLABELLED) | (np.isin(labels.splits, [*scored]) & (labels.true != UNLABELLED))
    usable[list(unreadable)] = False
    kept = np.flatnonzero(usable & ~labels.evidence.dropped)
    holds_out = len(kept) > 1 and (any(fractions) or (labels.splits[kept] != "train").any())
    copies = copies_among(kept) if holds_out else kept
    links = [copies] if groups is None else [copies, groups[kept]]
    together = linked_groups(len(kept), *(as_pairs(first_equal(each.tolist())) for each in links))
    # A check teaches, so its row is never drawn to score.
    is_checked = labels.evidence.checked[kept] != UNLABELLED
    splits = draw_splits(
        torch.from_numpy(labels.given[kept]), *fractions, labels.splits[kept], together, is_checked
    )
    targets = np.where(np.isin(splits, [*scored]), labels.true[kept], labels.given[kept])
    known = targets != UNLABELLED
    for split in scored:
        require(
            known[splits == split].any(),
            f"No {split} row has a true label. Fill some in, or take it out of data.score_on_true_labels.",
        )
    if left_out := len(usable) - known.sum():
        reasons = [
            f"Left out {left_out:,} rows that are unlabelled, unreadable or dropped.",
            *dict.fromkeys(unreadable.values()),
        ]
        log.warning("\n  ".join(reasons[:21]))
    known[known] = without_repeats(splits[known], copies[known])
    return kept[known], targets[known], splits[known]
