"""PLC as its authors' code runs it on Clothing1M."""

import torch
from lightning import Trainer
from torch import Tensor

from plc_lightning.correction.rules import correct_labels
from plc_lightning.training.correction import LabelCorrection

#: A row whose top probability, after the second softmax, is under this takes its prediction untested.
CONFIDENT = 0.1


class DoubleSoftmaxCorrection(LabelCorrection):
    """A correction that tests the softmax of the window's mean f, though f holds probabilities already.

    The ratio rule then reads f[h] - f[y] > -log(delta), so their delta of 0.7 is the margin rule's 0.643.
    Only rows that pass this test keep a round from being quiet. Takes the arguments of `LabelCorrection`.

    Example:
        >>> callback = DoubleSoftmaxCorrection(1, delta=0.7, delta_limit=1, quiet_fraction=0, safe=False)
    """

    _passed = 0

    def propose(self, trainer: Trainer) -> Tensor:
        current = self.data.labels.current
        proposed, self._passed = current.clone(), 0
        # Their window starts as zeros, so its mean is too small until it is full.
        filled = len(self.window) / self._window_length
        for rows, probs in self.probabilities():
            twice = (probs * filled).softmax(1)
            top, predicted = twice.max(1)
            tested = correct_labels(current[rows], twice, self.delta, self._schedule.rule)
            proposed[rows] = torch.where(top >= CONFIDENT, tested, predicted)
            self._passed += int(((top >= CONFIDENT) & (tested != current[rows])).sum())
        return proposed

    def next_delta(self, changed: int) -> float:
        return super().next_delta(self._passed)
