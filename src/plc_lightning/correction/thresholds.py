"""The progressive part of PLC: how the threshold loosens from round to round."""

from dataclasses import dataclass
from typing import Literal, get_args

from plc_lightning.correction.rules import Rule, check_delta
from plc_lightning.errors import require

Loosening = Literal["quiet", "schedule"]


def default_limit(rule: Rule) -> float:
    return 0.45 if rule == "binary" else 0.9


@dataclass(frozen=True)
class ThresholdSchedule:
    """Delta grows by `step` (binary rule: by the factor 1 + `step`) until it reaches `limit`.

    It grows after a round that changed under `quiet_fraction` of the labels, or none;
    with `loosen="schedule"`, after every round.
    """

    rule: Rule
    step: float
    limit: float
    loosen: Loosening = "quiet"
    quiet_fraction: float = 0.001

    def __post_init__(self) -> None:
        check_delta(self.limit, self.rule, "delta_limit")
        require(self.step >= 0, f"delta_step must be 0 or more, not {self.step}.")
        require(self.loosen in get_args(Loosening), f"loosen must be quiet or schedule, not {self.loosen!r}.")
        require(
            0 <= self.quiet_fraction <= 1, f"quiet_fraction must lie in 0 to 1, not {self.quiet_fraction}."
        )

    def next_delta(self, delta: float, changed: int, scored: int) -> float:
        quiet = changed == 0 or changed < self.quiet_fraction * scored
        if self.loosen == "quiet" and not quiet:
            return delta
        grown = delta * (1 + self.step) if self.rule == "binary" else delta + self.step
        # Rounded, so that 0.3 + 0.1 + 0.1 is the 0.5 that a reader expects.
        return min(round(grown, 12), self.limit)
