"""Whether the share of wrong labels passes a bound, for a check in CI."""

import logging
from typing import Any

from plc_lightning.errors import require

log = logging.getLogger(__name__)

SHOWN_CLASSES = 10


def is_within_bounds(summary: dict[str, Any], of_all: float | None, of_a_class: float | None) -> bool:
    """It goes by the estimate, and says how sure that is."""
    figures = summary["wrong_labels"]
    require(figures, "No row has a label that could be judged, so there is no share to hold to a bound.")
    judged = [] if of_all is None else [("all labels", figures, of_all)]
    if of_a_class is not None:
        require(figures["classes"], "--max-wrong-in-class is for one label a row. Give --max-wrong.")
        ranked = sorted(figures["classes"].items(), key=lambda item: -item[1]["rate"])
        shown = [item for item in ranked if item[1]["rate"] > of_a_class][:SHOWN_CLASSES] or ranked[:1]
        judged += [(f"the labels {name!r}", figure, of_a_class) for name, figure in shown]
    for name, figure, bound in judged:
        log.info(_verdict(name, figure, bound))
    if any(figure["by"] == "model" for _, figure, _ in judged):
        log.info(
            "The model's interval allows for the number of rows, but not for its own errors. An audit's does."
        )
    return all(figure["rate"] <= bound for _, figure, bound in judged)


def _verdict(name: str, figure: dict[str, Any], bound: float) -> str:
    source = f"an audit of {figure['rows']:,} rows" if figure["by"] == "audit" else "the model"
    is_over = figure["rate"] > bound
    sureness = (
        "within the interval, so this is not sure"
        if figure["low"] <= bound <= figure["high"]
        else "outside the interval"
    )
    return (
        f"{'FAILED' if is_over else 'Passed'}: by {source}, {figure['rate']:.1%} of {name} are wrong (95% "
        f"interval {figure['low']:.1%} to {figure['high']:.1%}). The bound, {bound:.1%}, is {sureness}."
    )
