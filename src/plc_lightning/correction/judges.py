"""Which training rows a network leaves out, so that they can decide between two versions of it."""

from typing import NamedTuple

import torch
from torch import Tensor

from plc_lightning.correction.folds import linked_rows, row_folds
from plc_lightning.correction.labels import LabelBuffer

#: Fewer rows decide nothing. More checks than the most teach enough among the other rows.
MIN_JUDGES, MAX_JUDGES = 30, 300
#: Of the training rows, the most that are left out.
MAX_LEFT_OUT, OTHER_FOLDS = 0.25, 10


class Judges(NamedTuple):
    rows: Tensor
    are_checks: bool
    #: (rows,) bool: the judges, their copies and their groups.
    left_out: Tensor


def choose_judges(labels: LabelBuffer, or_others: bool) -> Judges:
    """The audit's rows, or else the checks if they look like a random sample.

    Failing that, `or_others` takes a tenth of all rows.
    """
    evidence = labels.evidence
    together = torch.from_numpy(linked_rows(evidence, len(labels)))

    def judges(rows: Tensor, are_checks: bool) -> Judges:
        return Judges(rows, are_checks, torch.isin(together, together[rows]))

    is_sampled = labels.checked if evidence.audited is None else torch.from_numpy(evidence.audited)
    checks = judges(is_sampled.nonzero()[:, 0], True)
    is_few = (checks.left_out | labels.checked).float().mean() <= MAX_LEFT_OUT
    if MIN_JUDGES <= len(checks.rows) <= MAX_JUDGES and is_few and _look_random(checks.rows, labels):
        return checks
    others = (row_folds(evidence, len(labels), OTHER_FOLDS) == 0).nonzero()[:, 0]
    return judges(others[:: len(others) // MAX_JUDGES + 1] if or_others else others[:0], False)


def _look_random(rows: Tensor, labels: LabelBuffer) -> bool:
    """Whether the cleaner changed as many of these rows as of any. Suspects must not pass for typical."""
    if labels.evidence.cleaned is None:
        return True
    is_changed = torch.from_numpy(labels.evidence.cleaned >= 0).float()
    expected = is_changed.mean() * len(rows)
    return bool((is_changed[rows].sum() - expected).abs() <= 3 * expected.sqrt() + 1)
