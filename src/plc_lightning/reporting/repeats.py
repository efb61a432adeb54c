"""What varies between the runs of a cell, and how sure a difference between two cells is."""

from collections.abc import Iterable
from statistics import fmean, stdev
from typing import NamedTuple

from plc_lightning.reporting.names import group
from plc_lightning.reporting.runs import Run


class Difference(NamedTuple):
    mean: float
    #: The 95% interval. None from a single pair.
    low: float | None
    high: float | None
    pairs: int
    #: How many different sets of noisy labels the pairs have.
    draws: int


def paired_difference(runs: list[Run], baseline: list[Run], key: str) -> Difference | None:
    """Each run minus the baseline's run with the same seed and labels, with Student's t interval.

    Runs on one draw of noise are not independent, so with several draws each draw's mean counts once.
    """
    theirs = {run.repeat: run.result.get(key) for run in baseline}
    paired = [run for run in runs if None not in (run.result.get(key), theirs.get(run.repeat))]
    if not paired:
        return None
    draws = [
        [run.result[key] - theirs[run.repeat] for run in same]
        for same in group(paired, lambda run: run.labels_hash).values()
    ]
    units = draws[0] if len(draws) == 1 else [fmean(each) for each in draws]
    mean = fmean(units)
    if len(units) == 1:
        return Difference(mean, None, None, 1, 1)
    from scipy.special import stdtrit

    half = float(stdtrit(len(units) - 1, 0.975)) * stdev(units) / len(units) ** 0.5
    return Difference(mean, mean - half, mean + half, len(paired), len(draws))


def what_varied(cells: Iterable[list[Run]]) -> str:
    """A caption's words, such as `mean ± std over n = 6 runs: 2 training seeds × 3 draws of noise`."""
    shapes = {
        (len(runs), len({run.seed for run in runs}), len({run.labels_hash for run in runs})) for runs in cells
    }
    count, seeds, draws = (max(sizes) for sizes in zip(*shapes, strict=True))
    if count == 1:
        return "n = 1 seed"
    fewest = min(shapes)[0]
    n = f"n = {count}" if fewest == count else f"n = {fewest} to {count}"
    if draws == 1:
        return f"mean ± std over {n} training seeds on one set of training labels"
    if seeds == 1:
        return f"mean ± std over {n} draws of noise, all with one training seed"
    if len(shapes) > 1:
        return f"mean ± std over {n} runs: up to {seeds} training seeds and {draws} draws of noise"
    joined = "×" if count == seeds * draws else "and"
    return f"mean ± std over {n} runs: {seeds} training seeds {joined} {draws} draws of noise"
