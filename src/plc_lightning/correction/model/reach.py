"""Which rows the checks speak for. Checks of one corner of a class say nothing of the rest of it."""

import torch
from torch import Tensor

from plc_lightning.correction.model.covariance import Covariance
from plc_lightning.correction.model.settings import Settings
from plc_lightning.correction.model.terms import split_rows

RANDOM_DRAWS, COMPARED_CHECKS = 300, 50
#: Rows have a variance of 1, and those nearer than this are one cluster.
SAME_CLUSTER = 0.1


def reach(covariance: Covariance, checks: Tensor, settings: Settings) -> Tensor:
    """(rows,) how far checks speak for each row: 1 as near as they are to each other, 0 far from all."""
    labels = covariance.labels

    def distances(rows: Tensor) -> Tensor:
        differ = (labels[rows, None] != labels[checks]) & (labels[rows, None] >= 0)
        return covariance.apart(rows, checks).masked_fill_(differ, torch.inf)

    among = distances(checks).fill_diagonal_(torch.inf).amin(1)
    usual = among[among.isfinite()].quantile(0.9) if among.isfinite().any() else 0
    nearest = torch.cat([distances(part).amin(1) for part in split_rows(len(labels), len(checks))])
    return (settings.reach * (usual + SAME_CLUSTER) / nearest).clamp(max=1) ** 4


def scattered_classes(
    covariance: Covariance, checked: Tensor, best: Tensor, is_new: Tensor, settings: Settings
) -> list[int]:
    """Classes that only checks name, and whose checks lie no closer together than other rows like them.

    Nothing then tells which other rows are in the class. It may be a slip, such as `dogs` for `dog`.
    `best` (rows,) is each row's class without the checks, and `is_new` is (classes,).
    """
    generator, scattered = torch.Generator().manual_seed(0), []
    for each in is_new.nonzero()[:, 0].tolist():
        if not len(rows := (checked == each).nonzero()[:COMPARED_CHECKS, 0]):
            continue
        # Checks that give the old class show that it stays, so the new one is no other name for it.
        if (checked == best[rows].mode().values).any():
            continue
        pools = [(best == old).nonzero()[:, 0] for old in best[rows]]
        draws = torch.stack(
            [pool[torch.randint(len(pool), (RANDOM_DRAWS,), generator=generator)] for pool in pools]
        )
        spreads = torch.stack([covariance.apart(some, some).sum() for some in (rows, *draws.T)])
        if (spreads[1:] <= spreads[0]).float().mean() > settings.new_class_chance:
            scattered.append(each)
    return scattered
