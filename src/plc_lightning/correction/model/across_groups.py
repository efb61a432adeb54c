"""How far rows that come in groups can be judged from the other groups.

Rows of one group are alike and err alike, so sixty patients may be sixty cases however many rows they have.
And a class that lies in one group is unknown to the rest. `groups` is (rows,), numbered from 0.
"""

import torch
from torch import Tensor

from plc_lightning.correction.model.evidence import MIN_CLASS_ROWS

#: A label lies in one group if it is so many times as common there as in any other, where it may be noise.
ONE_GROUP_LEAD = 3
#: Among more groups, one that has a label so often is as likely to err.
FEW_GROUPS = 4


def row_worth(probs: Tensor, targets: Tensor, classes: Tensor, groups: Tensor) -> Tensor:
    """(rows,) each row's worth in independent rows: the inverse of its group's design effect (Moulton, 1986).

    `probs` predict `targets` for `classes`, all (rows, candidates).
    """
    alike = _correlation_in_groups(probs, classes, groups)
    alike *= _correlation_in_groups(targets - probs, classes, groups)
    return 1 / (1 + alike * (groups.bincount()[groups] - 1))


def follows(scores: Tensor, tag: Tensor, groups: Tensor) -> bool:
    """Whether the scores follow a tag, both (rows,), by three standard errors."""
    scores, target = (each.double()[:, None] - each.double().mean() for each in (scores, tag))
    fitted = scores * (scores * target).sum().clamp(min=0) / scores.square().sum().clamp(min=1e-12)
    cases = row_worth(fitted, target, torch.zeros_like(groups)[:, None], groups).sum()
    return bool(cases * fitted.square().sum() > 3**2 * target.square().sum())


def lies_in_one_group(labels: Tensor, groups: Tensor, num_classes: int) -> Tensor:
    """(rows,) bool: whether the row's label lies in one of a few groups, and that is the row's own.

    No other group can teach such a class, so its rows must teach each other.
    """
    if groups.max() >= FEW_GROUPS:
        return torch.zeros(len(labels), dtype=torch.bool)
    counts = torch.zeros(int(groups.max()) + 1, num_classes)
    counts.index_put_((groups, labels), torch.ones(len(labels)), accumulate=True)
    shares = counts / counts.sum(1, keepdim=True)
    leads = (shares >= ONE_GROUP_LEAD * shares.topk(2, dim=0).values[1]) & (counts >= MIN_CLASS_ROWS)
    return leads[groups, labels]


def _correlation_in_groups(values: Tensor, classes: Tensor, groups: Tensor) -> float:
    """The correlation, from 0 to 1, between the `values` of two rows of one group, over all classes."""
    values, sizes = values.double().flatten(), groups.bincount()
    pair = (groups[:, None] * (classes.max() + 1) + classes).flatten().unique(return_inverse=True)[1]
    squares, centre = values.square().sum(), (classes.flatten().bincount(values) / len(groups)).square().sum()
    products = (pair.bincount(values).square().sum() - squares) / (sizes * (sizes - 1)).sum().clamp(min=1)
    return float(((products - centre) / (squares / len(groups) - centre).clamp(min=1e-12)).clamp(0, 1))
