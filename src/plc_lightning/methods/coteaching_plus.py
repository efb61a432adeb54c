"""Co-teaching+ (Yu, Han, Yao, Niu, Tsang and Sugiyama, ICML 2019)."""

from typing import Any

from torch import Tensor

from plc_lightning.errors import require
from plc_lightning.methods.coteaching import CoTeaching


class CoTeachingPlus(CoTeaching):
    """Co-teaching, in which the networks pick only among the rows on which they disagree.

    Args:
        agreement_epochs: In so many epochs at the start, every row is a candidate.
        double_softmax: After `agreement_epochs`, the loss gets probabilities in place of logits, as in the
            authors' code. That bounds it, which is itself a defence against wrong labels.
    """

    def __init__(
        self,
        forget_rate: float,
        ramp_epochs: int,
        agreement_epochs: int,
        double_softmax: bool | None = None,
        adam_lr: float | None = None,
        **parts: Any,
    ) -> None:
        require(agreement_epochs >= 0, f"agreement_epochs must be 0 or more, not {agreement_epochs}.")
        super().__init__(forget_rate, ramp_epochs, adam_lr, **parts)
        self._agreement_epochs = agreement_epochs
        self._double_softmax = double_softmax

    def _contest(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        if self.current_epoch < self._agreement_epochs:
            return super()._contest(logits)
        candidates = logits[0].argmax(1) != logits[1].argmax(1)
        return logits.softmax(2) if self._double_softmax else logits, candidates
