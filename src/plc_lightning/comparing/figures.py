"""Two models' predictions of the same reference rows, as figures and as text."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from torch import Tensor

from plc_lightning.correction.answers import are_right
from plc_lightning.correction.class_counts import ClassCounts
from plc_lightning.experiment.trials import Trial
from plc_lightning.runs.score import resampled

#: Of the normal distribution, for a 95% interval.
Z = 1.96


@dataclass(frozen=True)
class Change:
    """A score before and after, from 0 to 1. `low` and `high` bound the paired difference, at 95%."""

    given: float
    corrected: float
    difference: float
    low: float
    high: float


@dataclass(frozen=True)
class Recall:
    label: str
    rows: int
    given: float
    corrected: float


@dataclass(frozen=True)
class Comparison:
    """The scores of one model that is trained twice: on the `given` labels, and on the `corrected` ones."""

    scored_on: str
    rows: int
    accuracy: Change
    macro_f1: Change
    #: Of each class that a reference row has.
    recalls: list[Recall]
    #: In words, what was trained.
    network: str

    @classmethod
    def of(cls, scored_on: str, network: str, given: Trial, corrected: Trial) -> Self:
        """Score two trials on the same rows."""
        true, names, predicted = (
            corrected.true,
            corrected.names,
            (given.answers.labels, corrected.answers.labels),
        )

        def counts(rows: Tensor | slice) -> list[ClassCounts]:
            return [ClassCounts.of(each[rows], true[rows], len(names)) for each in predicted]

        def gain(rows: Tensor | slice) -> float:
            old, new = counts(rows)
            return new.macro_f1 - old.macro_f1

        before, after = counts(slice(None))
        macro_f1 = Change(before.macro_f1, after.macro_f1, gain(slice(None)), *resampled(gain, true))
        by_class = zip(names, before.labelled.tolist(), before.recalls, after.recalls, strict=True)
        recalls = [Recall(name, rows, old or 0, new or 0) for name, rows, old, new in by_class if rows]
        accuracy = _accuracy(*(are_right(each, true).numpy() for each in predicted))
        return cls(scored_on, len(true), accuracy, macro_f1, recalls, network)

    @property
    def verdict(self) -> str:
        change = self.accuracy
        if change.low > 0 or change.high < 0:
            found = f"Cleaning made the model {'better' if change.low > 0 else 'worse'}"
        else:
            found = "These rows do not show whether cleaning made the model better"
        return f"{found}: {_points(change)} points of accuracy, on {self.rows:,} rows."

    def __str__(self) -> str:
        lines = [("", "Given labels", "Corrected", "Difference (95% interval)")]
        for name, each in (("Accuracy", self.accuracy), ("Macro-F1", self.macro_f1)):
            lines.append((name, f"{each.given:.1%}", f"{each.corrected:.1%}", _points(each)))
        for recall in self.recalls:
            name, gain = f"Recall of {recall.label!r} ({recall.rows:,} rows)", recall.corrected - recall.given
            lines.append((name, f"{recall.given:.1%}", f"{recall.corrected:.1%}", f"{100 * gain:+.1f}"))
        width = max(len(line[0]) for line in lines)
        table = [f"{name:<{width}}  {old:>12}  {new:>9}  {change}" for name, old, new, change in lines]
        model = f"Both models are {self.network}, as plc-train makes it."
        return "\n".join([self.verdict, "", *table, "", model, f"They were scored on {self.scored_on}."])


def _accuracy(was_right: np.ndarray, is_right: np.ndarray) -> Change:
    """Agresti and Min's interval for paired shares: half a row is added to each of the four outcomes."""
    gained, lost = (
        float((first & ~second).sum()) + 0.5
        for first, second in ((is_right, was_right), (was_right, is_right))
    )
    rows = len(was_right) + 2
    centre, error = (gained - lost) / rows, (gained + lost - (gained - lost) ** 2 / rows) ** 0.5 / rows
    before, after = float(was_right.mean()), float(is_right.mean())
    return Change(before, after, after - before, max(-1, centre - Z * error), min(1, centre + Z * error))


def _points(change: Change) -> str:
    return f"{100 * change.difference:+.1f} ({100 * change.low:+.1f} to {100 * change.high:+.1f})"
