"""Targets as a user may write them, with annotations that are only strings."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from decimal import Decimal


def function(rate: float, exact: Decimal | None = None) -> float:
    return rate


@dataclass
class Fields:
    rate: float
    kind: Literal["soft", "hard"] = "soft"
