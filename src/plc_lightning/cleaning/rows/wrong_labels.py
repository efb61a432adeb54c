"""The estimated share of the given labels that is wrong: of all rows, and of each class's."""

from typing import Any

import numpy as np

from plc_lightning.cleaning.rows.audit import SMALLEST_SAMPLE, exact_interval
from plc_lightning.cleaning.rows.outcome import Outcome

#: Of the normal distribution, for 95%.
DEVIATIONS = 1.96


def wrong_labels(outcome: Outcome) -> dict[str, Any] | None:
    """The shares of wrong labels.

    Each has a `rate`, a 95% interval from `low` to `high`, and its source, `by`, which saw so many
    `rows` `of` all.
    """
    labels, audit = outcome.findings.labels, outcome.audit
    counted = labels.is_labelled & ~labels.dropped
    doubts = np.where(labels.is_checked, outcome.changed, 1 - labels.quality.astype(float))
    sample = outcome.audit_sample
    is_unsure = ~labels.is_blind
    if audit:
        whole = _figure(audit.before.rate, audit.before.low, audit.before.high, "audit", audit.sample_size)
    elif not (whole := _by_model(doubts[counted])):
        return None
    given, classes = labels.as_classes(labels.given), {}
    rows = np.flatnonzero(counted & (given >= 0))
    rows = rows[np.argsort(given[rows], kind="stable")]
    numbers, starts = np.unique(given[rows], return_index=True)
    for number, own in zip(numbers, np.split(rows, starts[1:]), strict=False):
        asked = sample[given[sample] == number]
        if len(asked) >= min(SMALLEST_SAMPLE, len(own)):
            wrong, unsure = outcome.changed[asked], is_unsure[asked]
            low = exact_interval(int((wrong & ~unsure).sum()), len(asked), len(own))[0]
            high = exact_interval(int((wrong | unsure).sum()), len(asked), len(own))[1]
            figure = _figure(wrong.mean(), low / len(own), high / len(own), "audit", len(asked))
        else:
            figure = _by_model(doubts[own])
        if figure:
            classes[labels.names[number]] = figure | {"of": len(own)}
    return whole | {"of": int(counted.sum()), "classes": classes}


def _by_model(doubts: np.ndarray) -> dict[str, Any]:
    """The mean probability of being wrong, from the bottom of Wilson's interval up.

    There is no top: a consistent mistake looks right to the model, however common it is.
    """
    if not (rows := len(doubts := doubts[~np.isnan(doubts)])):
        return {}
    rate, pull = doubts.mean().clip(0, 1), DEVIATIONS**2 / rows
    centre, reach = rate + pull / 2, np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    return _figure(rate, (centre - reach) / (1 + pull), 1, "model", rows)


def _figure(rate: float, low: float, high: float, by: str, rows: int) -> dict[str, Any]:
    shares = {"rate": rate, "low": max(0, low), "high": high}
    return {name: round(float(each), 4) for name, each in shares.items()} | {"by": by, "rows": rows}
