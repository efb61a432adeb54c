"""Whether the share of wrong labels is under a bound, for a check in CI. Only an audit can show that."""

import logging
from bisect import bisect_left
from typing import Any, Literal

from plc_lightning.cleaning.rows.audit import SMALLEST_SAMPLE, STEP, exact_interval
from plc_lightning.errors import require

log = logging.getLogger(__name__)

SHOWN_CLASSES = 10
Verdict = Literal["passed", "unsure", "failed"]
_WORST_FIRST: tuple[Verdict, ...] = ("failed", "unsure", "passed")


def judge_bounds(summary: dict[str, Any], of_all: float | None, of_a_class: float | None) -> Verdict:
    """It fails if an estimate is past its bound, and passes if the whole of every interval is within it."""
    if of_all is None and of_a_class is None:
        return "passed"
    figures = summary["wrong_labels"]
    require(figures, "No row has a label that could be judged, so there is no share to hold to a bound.")
    judged = [] if of_all is None else [("all labels", figures, of_all)]
    if of_a_class is not None:
        require(figures["classes"], "--max-wrong-in-class is for one label a row. Give --max-wrong.")
        ranked = sorted(figures["classes"].items(), key=lambda item: (-item[1]["rate"], -item[1]["high"]))
        classes = [(f"the labels {name!r}", figure, of_a_class) for name, figure in ranked]
        judged += [each for each in classes if _verdict(*each[1:]) != "passed"] or classes[:1]
    for name, figure, bound in judged[: SHOWN_CLASSES + 1]:
        source = f"an audit of {figure['rows']:,} rows" if figure["by"] == "audit" else "the model"
        top = f"to {figure['high']:.1%}" if figure["by"] == "audit" else "or more"
        log.info(
            f"{_verdict(figure, bound).upper()}: by {source}, {figure['rate']:.1%} of {name} are wrong "
            f"(interval: {figure['low']:.1%} {top}). The bound is {bound:.1%}."
        )
    worst = min((_verdict(*each[1:]) for each in judged), key=_WORST_FIRST.index)
    if worst == "unsure":
        needed = max(_rows_needed(figure, bound, figures["of"]) for _, figure, bound in judged)
        done = (summary["audit"] or {}).get("sample_size", 0)
        log.info(
            "Only an audit can show that a bound holds, since the model misses consistent mistakes. If the "
            f"estimate is right, that takes about {max(needed - done, STEP):,} {'more ' * bool(done)}of the "
            "audit's rows: check them on the review page, and give them with --trusted."
        )
    log.info(f"The gate's verdict: {worst}.")
    return worst


def _verdict(figure: dict[str, Any], bound: float) -> Verdict:
    return "failed" if figure["rate"] > bound else "passed" if figure["high"] <= bound else "unsure"


def _rows_needed(figure: dict[str, Any], bound: float, all_rows: int) -> int:
    """The size of the audit at which a figure's interval would end under the bound."""

    def is_enough(size: int) -> bool:
        own = min(figure["of"], size * figure["of"] // all_rows)
        if own < min(SMALLEST_SAMPLE, figure["of"]):
            return False
        return exact_interval(round(figure["rate"] * own), own, figure["of"])[1] <= bound * figure["of"]

    sizes = range(SMALLEST_SAMPLE, all_rows + STEP, STEP)
    return min(all_rows, sizes.start + STEP * bisect_left(sizes, True, key=is_enough))
