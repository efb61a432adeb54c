"""How good a model is: the figures that training, prediction and an export all show."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from plc_lightning.correction.answers import Answers, are_right
from plc_lightning.correction.class_counts import ClassCounts
from plc_lightning.data.files.cells import listed

#: Each end of a 95% interval leaves out this much.
TAIL = 0.025
#: Many rows get fewer resamples, as their interval is narrow anyway.
MIN_RESAMPLES, MAX_RESAMPLES, RESAMPLED_VALUES = 50, 1000, 20_000_000
CONFIDENCES = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


@dataclass(frozen=True)
class Share:
    """A figure from 0 to 1, with its 95% interval."""

    value: float
    low: float
    high: float

    def widened(self, by: float) -> "Share":
        """The figure with a further, independent error of up to `by`.

        >>> Share(0.8, 0.77, 0.83).widened(0.04)
        Share(value=0.8, low=0.75, high=0.85)
        """
        below, above = (math.hypot(self.value - end, by) for end in (self.low, self.high))
        return Share(*_rounded(self.value, max(0, self.value - below), min(1, self.value + above)))

    def __str__(self) -> str:
        return f"{self.value:.1%} ({self.low:.1%} to {self.high:.1%})"


@dataclass(frozen=True)
class Confident:
    """Of the rows whose confidence is `at_least` so high: their share of all, and the share that is right."""

    at_least: float
    coverage: float
    accuracy: float


@dataclass(frozen=True)
class Score:
    """A model's figures on `rows`, which `scored_on` describes.

    >>> answers = Answers(torch.tensor([0, 0, 0, 0]), torch.tensor([0.9, 0.9, 0.9, 0.6]))
    >>> score = Score.of("rows", ["cat", "dog"], torch.tensor([0, 0, 0, 1]), answers)
    >>> str(score.accuracy), score.never_predicted
    ('75.0% (19.4% to 99.4%)', ['dog'])
    """

    scored_on: str
    rows: int
    accuracy: Share
    macro_f1: Share
    by_confidence: list[Confident]
    #: Classes that some of these rows have.
    never_predicted: list[str]
    are_tags: bool

    @classmethod
    def of(cls, scored_on: str, names: Sequence[str], true: Tensor, answers: Answers) -> Self:
        def counts(rows: Tensor | slice) -> ClassCounts:
            return ClassCounts.of(answers.labels[rows], true[rows], len(names))

        is_right, whole = are_right(answers.labels, true), counts(slice(None))
        low, high = resampled(lambda rows: counts(rows).macro_f1, true)
        # Resampling cannot show an error that these rows lack, and would make a perfect score certain.
        unseen = 1 - _exact_share(len(true), len(true)).low
        f1 = Share(*_rounded(whole.macro_f1, max(0, min(low, whole.macro_f1 - unseen)), high))
        by_confidence = [
            Confident(least, *_rounded(is_sure.double().mean(), is_right[is_sure].double().mean()))
            for least in CONFIDENCES
            if (is_sure := answers.confidence >= least).any()
        ]
        accuracy = _exact_share(int(is_right.sum()), len(true))
        return cls(
            scored_on,
            len(true),
            accuracy,
            f1,
            by_confidence,
            [names[at] for at in whole.missed],
            true.ndim == 2,
        )

    def __str__(self) -> str:
        name = "Accuracy of all tags at once" if self.are_tags else "Accuracy"
        figures = f"{name} {self.accuracy}, macro-F1 {self.macro_f1}, with 95% intervals"
        never = (
            f" No row of these is predicted as {listed(self.never_predicted)}."
            if self.never_predicted
            else ""
        )
        return f"{figures}, on {self.rows:,} {self.scored_on}.{never}"


def resampled(figure: Callable[[Tensor], float], true: Tensor) -> tuple[float, float]:
    """The 95% interval of a figure, which is computed from rows that are drawn again and again."""
    random, count = np.random.default_rng(0), len(true)
    times = min(max(RESAMPLED_VALUES // true.numel(), MIN_RESAMPLES), MAX_RESAMPLES)
    found = [figure(torch.from_numpy(random.integers(count, size=count))) for _ in range(times)]
    low, high = np.quantile(found, [TAIL, 1 - TAIL]).tolist()
    return low, high


def _exact_share(right: int, rows: int) -> Share:
    """Clopper and Pearson's interval, which holds at any number of rows."""
    from scipy.stats import binomtest  # Slow to load.

    return Share(*_rounded(right / rows, *binomtest(right, rows).proportion_ci(1 - 2 * TAIL)))


def _rounded(*values: float | Tensor) -> list[float]:
    return [round(float(each), 7) for each in values]
