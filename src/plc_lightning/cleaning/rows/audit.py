"""How many labels are wrong, measured on a random sample of rows that a person has checked.

The rows stand in one random order, and only an unbroken run of checks from its start counts. A row that was
checked for being suspect therefore counts only if the sample would have held it anyway. Only blind checks
count: people tend to agree with a label that they are shown, and may accept a whole list unread.
"""

from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

#: The sample grows in steps, so that a suspect row that happens to come next in the order cannot lengthen it.
STEP, SMALLEST_SAMPLE = 10, 20
SUGGESTED_SAMPLE = 100
#: Each end of a 95% interval leaves out this much.
TAIL = 0.025
#: Predictions narrow an interval once the sample has so many wrong labels and right ones, by at most this
#: factor on its size. With fewer, their fit is mostly luck.
FEWEST_TO_FIT, MOST_GAIN = 10, 2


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
    #: Answers that were shown the label, changed or disputed. The intervals allow for either outcome.
    unsure: int = 0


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
    *,
    is_unsure: np.ndarray | None = None,
    doubts: np.ndarray | None = None,
    relabelled: int = 0,
    rejected: int = 0,
) -> Audit | None:
    """The error rates of the rows in `order`, or None if too few at its start are checked.

    Args:
        is_checked, is_unsure: (N,) the blind answers, and the audit's other ones.
        wrong_before, wrong_after: (N,), read only for those rows. The second is about the corrected label
            that a row would have without its own check.
        doubts: (N,) any guess at `wrong_before` that has seen no check.
        relabelled, rejected: How many corrected labels other checks have changed: to a new label, and back
            to the given one. Those checks had the labels in sight, so nothing shows that they are right.

    >>> rows = np.arange(1_000)
    >>> audit_errors(rows, rows < 100, rows % 5 == 0, rows % 20 == 0).before
    ErrorRate(rate=0.2, low=0.13, high=0.287, wrong_in_sample=20)
    """
    done, rows = is_checked[order], len(order)
    unsure = np.zeros(rows, bool) if is_unsure is None else is_unsure[order]
    size = rows if (done | unsure).all() else int((done | unsure).argmin()) // STEP * STEP
    if size == 0 or size < min(SMALLEST_SAMPLE, rows):
        return None
    given, corrected = wrong_before[order], wrong_after[order]
    before = _counts(given, done, unsure, size, None if doubts is None else doubts[order])
    after = _counts(corrected, done, unsure, size) - (corrected & done).sum()
    # A change that was rejected loses what the sample says that a change is worth.
    gains = given[:size].astype(int) - corrected[:size]
    worth = gains.sum() / max(1, np.count_nonzero(gains))
    after += [worth * rejected - relabelled, -rejected - relabelled, rejected]

    def shares(counts: np.ndarray, wrong: np.ndarray) -> ErrorRate:
        rate, low, high = (counts.clip(0, rows) / rows).tolist()
        return ErrorRate(rate, low, high, int(wrong[:size].sum()))

    return Audit(size, shares(before, given), shares(after, corrected), int(unsure[:size].sum()))


def _counts(
    wrong: np.ndarray, done: np.ndarray, unsure: np.ndarray, size: int, doubts: np.ndarray | None = None
) -> np.ndarray:
    """The estimated number of wrong rows, and the least and the most that it may be."""
    rows, sure, known = len(wrong), (wrong & done)[:size].sum(), (wrong & done).sum()
    shift, gain = (0, 1) if doubts is None else _help_of_predictions(wrong[:size], doubts)

    def interval(found: int) -> np.ndarray:
        scaled = (round(gain * each) for each in (np.clip(found + shift * size, 0, size), size, rows))
        return np.array(exact_interval(*scaled)) / gain

    counts = [
        (wrong[:size].mean() + shift) * rows,
        interval(sure)[0],
        interval(sure + unsure[:size].sum())[1],
    ]
    # Checks outside the sample do not enter the estimate, but what they found is certain.
    return np.clip(counts, known, known + (~done).sum())


def _help_of_predictions(wrong: np.ndarray, doubts: np.ndarray) -> tuple[float, float]:
    """What to add to the sample's rate, and how many times its size the sample is then worth.

    This is prediction-powered inference (Angelopoulos et al., 2023): a sample with more than its share of
    doubted rows has too many wrong ones. Ranks serve, as the doubts' scale is often far off.
    """
    ranks, size = pd.Series(doubts).rank(pct=True).fillna(0.5).to_numpy(), len(wrong)
    # Wrong labels crowd at the top, the more so the fewer they are.
    guide = ranks ** (1 / max(wrong.mean(), 1 / size) - 1)
    if min(wrong.sum(), (~wrong).sum()) < FEWEST_TO_FIT or not np.ptp(guide[:size]):
        return 0, 1
    slope, level = np.polyfit(guide[:size], wrong, 1)
    left = (wrong - slope * guide[:size] - level).var() * size / (size - 3)
    return slope * (guide.mean() - guide[:size].mean()), min(MOST_GAIN, max(1, wrong.var() / max(left, 1e-9)))


@lru_cache(maxsize=4096)
def exact_interval(found: int, size: int, rows: int) -> tuple[int, int]:
    """The numbers of wrong rows, of `rows`, under which `found` in a sample of `size` is no surprise."""
    from scipy.stats import hypergeom  # Slow to load, and only an audit needs it.

    counts = range(rows + 1)
    low = bisect_left(counts, True, key=lambda wrong: hypergeom.sf(found - 1, rows, wrong, size) > TAIL)
    above = bisect_left(counts, True, key=lambda wrong: hypergeom.cdf(found, rows, wrong, size) <= TAIL)
    return low, above - 1
