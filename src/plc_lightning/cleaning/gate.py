"""Whether the share of wrong labels passes a bound, for a check in CI."""

import logging
from typing import Any

from plc_lightning.errors import require

log = logging.getLogger(__name__)

SHOWN_CLASSES = 10


def is_within_bounds(summary: dict[str, Any], of_all: float | None, of_a_class: float | None) -> bool:
    """Whether the estimated share of wrong labels is within the bounds. It says how sure that is."""
    if of_all is None and of_a_class is None:
        return True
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
    if any(figure["by"] == "model" and figure["rate"] <= bound for _, figure, bound in judged):
        log.info("The model misses mistakes that are made consistently. Only an audit can make a pass sure.")
    return all(figure["rate"] <= bound for _, figure, bound in judged)


def _verdict(name: str, figure: dict[str, Any], bound: float) -> str:
    low, high = figure["low"], figure["high"]
    source, span = "the model", f"{low:.1%} or more"
    if figure["by"] == "audit":
        source, span = f"an audit of {figure['rows']:,} rows", f"{low:.1%} to {high:.1%}"
    sureness = "within the interval, so this is not sure" if low <= bound <= high else "outside the interval"
    return (
        f"{'FAILED' if figure['rate'] > bound else 'Passed'}: by {source}, {figure['rate']:.1%} of {name} "
        f"are wrong (interval: {span}). The bound, {bound:.1%}, is {sureness}."
    )
