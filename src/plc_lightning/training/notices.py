"""Tell the user, once for each reason, why a correction changed less than they may expect."""

import warnings

from plc_lightning.correction.labels import LabelBuffer
from plc_lightning.correction.safeguards import Hold


class CorrectionWarning(UserWarning):
    """A correction waited, held changes back, or never ran."""


class Notices:
    """What a correction tells the user in one `fit`. Only rank 0 `speaks`."""

    def __init__(self, owner: str, speaks: bool) -> None:
        self._owner, self._speaks = owner, speaks
        self._told: set[str] = set()
        self._not_ready: Hold | None = None

    def check_length(self, epochs: float, warmup_epochs: int) -> None:
        if epochs <= warmup_epochs:
            self._warn(
                "warm-up",
                f"No label will be corrected: the warm-up of {warmup_epochs} epochs fills the whole run of "
                f"{epochs}. Lower warmup_epochs, or train longer (max_epochs, max_steps, early stopping).",
            )

    def tell(self, epoch: int, holds: list[Hold]) -> None:
        self._not_ready = next((hold for hold in holds if hold.reason == "not_ready"), None)
        for hold in holds:
            if hold is self._not_ready:
                text = f"waits after epoch {epoch}: {hold.message}. It tries again after each epoch."
            else:
                text = (
                    f"held back {hold.changes:,} change{'s' * (hold.changes != 1)} after epoch {epoch}, and "
                    f"may again: {hold.message}. safe=False makes every change."
                )
            self._warn(hold.reason, f"{self._owner} {text}")

    def sum_up(self, labels: LabelBuffer) -> None:
        if self._not_ready is not None and not len(labels.changes):
            self._warn(
                "never ready",
                f"No label was corrected: {self._not_ready.message}. Train longer, or try another learning "
                "rate or a stronger network. safe=False corrects regardless.",
            )
        if emptied := labels.emptied_classes():
            self._warn(
                "emptied",
                f"Correction left classes {emptied} with no rows. If they are real but rare, "
                "use a longer warm-up or a smaller delta.",
            )

    def _warn(self, reason: str, message: str) -> None:
        if self._speaks and reason not in self._told:
            self._told.add(reason)
            warnings.warn(message, CorrectionWarning, stacklevel=1)
