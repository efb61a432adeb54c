"""Scores that show a rare class, where accuracy hides it."""

from typing import NamedTuple

import torch
from torch import Tensor


class ClassCounts(NamedTuple):
    """Counts of rows, (classes,) each: predicted rightly, with the label, and predicted as it.

    >>> counts = ClassCounts.of(torch.tensor([0, 0, 0, 0]), torch.tensor([0, 0, 0, 1]), 3)
    >>> round(counts.macro_f1, 3), counts.recalls
    (0.429, [1.0, 0.0, None])
    """

    right: Tensor
    labelled: Tensor
    predicted: Tensor

    @classmethod
    def of(cls, predicted: Tensor, labels: Tensor, num_classes: int) -> "ClassCounts":
        if labels.ndim == 2:  # Tags.
            return cls((predicted & labels).sum(0), labels.sum(0), predicted.sum(0))

        def count(classes: Tensor, chosen: Tensor) -> Tensor:
            # Unlike bincount, this does not wait for the device.
            return classes.new_zeros(num_classes).index_add_(0, classes, chosen.long())

        every = torch.ones_like(labels)
        return cls(count(labels, predicted == labels), count(labels, every), count(predicted, every))

    @property
    def macro_f1(self) -> float:
        """The mean F1 score over the classes that some row has."""
        return float(
            (2 * self.right / (self.labelled + self.predicted))[self.labelled > 0].mean().nan_to_num()
        )

    @property
    def missed(self) -> list[int]:
        """The classes that some row has, but that are never predicted."""
        return ((self.labelled > 0) & (self.predicted == 0)).nonzero()[:, 0].tolist()

    def skill(self, rows: int) -> float:
        """Cohen's kappa: 1 if all rows are right, and 0 for any answers that ignore the rows."""
        right, labelled, predicted = (each.cpu().double() for each in self)
        by_chance = (labelled * predicted).sum() / rows
        room = (labelled.sum() + predicted.sum()) / 2 - by_chance
        return float((right.sum() - by_chance) / room) if room > 1e-9 else float(right.sum() > 0)

    @property
    def recalls(self) -> list[float | None]:
        pairs = zip(self.right.tolist(), self.labelled.tolist(), strict=True)
        return [round(right / rows, 7) if rows else None for right, rows in pairs]
