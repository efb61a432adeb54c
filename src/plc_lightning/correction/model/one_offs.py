"""A label too rare to learn: is it a small class, or a slip, such as a language model's `billing_problem`?

A slip sits on a row like any other of its true class. A row of a small class scores low for every other.
"""

import torch
from torch import Tensor

from plc_lightning.correction.model.evidence import MIN_CLASS_ROWS
from plc_lightning.correction.model.rows import Rows
from plc_lightning.correction.model.settings import Settings


def weigh_one_offs(
    from_labels: Tensor,
    from_features: Tensor,
    scores: Tensor,
    classes: Tensor,
    rows: Rows,
    settings: Settings,
) -> Tensor:
    """The labels' weight, `from_labels`, set anew for rows of a tiny class.

    Tensors are (rows, candidates).
    """
    labels, is_small = rows.labels, rows.sizes < MIN_CLASS_ROWS
    is_rare, is_common = (labels >= 0) & is_small[labels], (labels >= 0) & ~is_small[labels]
    is_common &= ~rows.held_out
    if not is_rare.any():
        return from_labels
    slip = torch.zeros(int(is_rare.sum()))
    if is_common.any():
        score, place = scores.masked_fill(is_small[classes], -1e4).max(1)
        best = classes.gather(1, place[:, None])[:, 0]
        rank = _ranks(score, best, is_common, is_rare)
        # Features that cannot tell the common classes apart would not set a small one apart either.
        right = (best == labels)[is_common].float().mean()
        chance = rows.sizes[~is_small].max() / rows.sizes[~is_small].sum()
        skill = ((right - chance) / (1 - chance + 1e-9)).clamp(0, 1)
        skew = settings.foreign_skew / (1 - 0.9 * skill)
        foreign = skill * skew * (1 - rank) ** (skew - 1) + 1 - skill
        slip = skill * _chance_of_a_slip(foreign.clamp(min=1e-3), labels[is_rare])
    is_own, features = classes[is_rare] == labels[is_rare, None], from_features[is_rare]
    others = features.masked_fill(is_small[classes[is_rare]], -1e4).log_softmax(1)
    slip = slip.clamp(1e-4, 1 - 1e-4)[:, None]
    wanted = torch.where(is_own, (1 - slip).log(), (slip.log() + others).clamp(min=-30))
    return from_labels.index_put((is_rare,), wanted - features)


def _ranks(score: Tensor, best: Tensor, among: Tensor, asked: Tensor) -> Tensor:
    """From 0 to 1: where each `asked` row's score stands `among` the rows of the same best class."""
    keys = best * len(score) + score.argsort().argsort()
    known, start = keys[among].sort().values, best[asked] * len(score)
    first, own, end = (torch.searchsorted(known, each) for each in (start, keys[asked], start + len(score)))
    return (own - first) / (end - first + 1)


def _chance_of_a_slip(foreign: Tensor, labels: Tensor) -> Tensor:
    """How likely a rare label is a slip.

    `foreign` is its row's likelihood in a small class, against 1 as a slip.

    The share of slips among such labels is learnt too. Each repeat halves a label's odds of being one.
    """
    _, group, sizes = labels.unique(return_inverse=True, return_counts=True)
    against = 2.0 ** (sizes - 1) * (group.bincount(foreign.log()) / sizes).exp()
    shares = torch.linspace(0.01, 0.99, 50)[:, None]
    either = shares + (1 - shares) * against
    weights = (either.log().sum(1) + (1 - shares[:, 0]).log()).softmax(0)
    return (weights[:, None] * shares / either).sum(0).float()[group]
