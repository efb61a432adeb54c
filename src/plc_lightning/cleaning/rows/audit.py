"""How many labels are wrong, measured on a random sample of rows that a person has checked.

The rows stand in one random order, and only an unbroken run of checks from its start counts. A row that was
checked for being suspect therefore counts only if the sample would have held it anyway. Only blind checks
count: people tend to agree with a label that they are shown, and may accept a whole list unread.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

#: The sample grows in steps, so that a suspect row that happens to come next in the order cannot lengthen it.
STEP, SMALLEST_SAMPLE = 10, 20
SUGGESTED_SAMPLE = 100
#: Each end of a 95% interval leaves out this much.
TAIL = 0.025


@dataclass(frozen=True)
class ErrorRate:
    """The share of wrong labels among all the rows that an audit stands for, with its 95% interval."""

    rate: float
    low: float
    high: float
    wrong_in_sample: int


@dataclass(frozen=True)
class Audit:
    sample_size: int
    #: Of the given labels, and of the corrected ones.
    before: ErrorRate
    after: ErrorRate


def audit_order(row_ids: np.ndarray, labelled: np.ndarray, seed: int = 0) -> np.ndarray:
    """The labelled rows in a random order. Each row's place depends only on the seed and on its (N,) id."""
    salt = pd.util.hash_array(np.array([seed + 1], dtype=np.uint64))
    order = np.argsort(pd.util.hash_array(row_ids.astype(np.uint64) ^ salt), kind="stable")
    return order[labelled[order]]


def audit_errors(
    order: np.ndarray,
    is_checked: np.ndarray,
    wrong_before: np.ndarray,
    wrong_after: np.ndarray,
    mended: int = 0,
) -> Audit | None:
    """The error rates of the rows in `order`, or None if too few at its start are checked.

    The flags are (N,), and the last two are read only for checked rows. `wrong_after` is about the corrected
    label that a row would have without its own check. `mended` rows were changed by checks that were not
    blind. Those may well be right, so they lower the bottom of the second interval.

    >>> rows = np.arange(1_000)
    >>> audit_errors(rows, rows < 100, rows % 5 == 0, rows % 20 == 0).before
    ErrorRate(rate=0.2, low=0.13, high=0.287, wrong_in_sample=20)
    """
    done = is_checked[order]
    size = len(order) if done.all() else int(done.argmin()) // STEP * STEP
    if size == 0 or size < min(SMALLEST_SAMPLE, len(order)):
        return None
    before = _error_rate(wrong_before[order], done, size, checks_mend=False)
    after = _error_rate(wrong_after[order], done, size, checks_mend=True)
    return Audit(size, before, replace(after, low=max(0.0, after.low - mended / len(order))))


def _error_rate(wrong: np.ndarray, done: np.ndarray, size: int, checks_mend: bool) -> ErrorRate:
    rows, in_sample, known = len(wrong), int(wrong[:size].sum()), int((wrong & done).sum())
    counts = [in_sample / size * rows, *exact_interval(in_sample, size, rows)]
    # Checks outside the sample do not enter the estimate, but what they found is certain.
    possible = np.clip(counts, known, known + (~done).sum())
    rate, low, high = ((possible - known if checks_mend else possible) / rows).tolist()
    return ErrorRate(rate, low, high, in_sample)


def exact_interval(found: int, size: int, rows: int) -> tuple[int, int]:
    """The numbers of wrong rows, of `rows`, under which `found` in a sample of `size` is no surprise."""
    from scipy.stats import hypergeom  # Slow to load, and only an audit needs it.

    counts = range(rows + 1)
    low = bisect_left(counts, True, key=lambda wrong: hypergeom.sf(found - 1, rows, wrong, size) > TAIL)
    above = bisect_left(counts, True, key=lambda wrong: hypergeom.cdf(found, rows, wrong, size) <= TAIL)
    return low, above - 1
