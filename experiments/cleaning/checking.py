"""What checks buy: which rows to check after the audit, the forecasts, and the audit's intervals."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import baselines
import numpy as np
import pandas as pd
from real_sets import REAL, SEEDS, LabelledSet, load, sample

from plc_lightning.cleaning.review.page_data import round_data
from plc_lightning.cleaning.rounds import run_round
from plc_lightning.cleaning.rows.audit import audit_errors, audit_order
from plc_lightning.cleaning.rows.forecast import forecast
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.cleaning.rows.queue import BATCH, rows_to_check
from plc_lightning.correction.model.evidence import DEFAULT_MIN_CONFIDENCE
from plc_lightning.data.files.evidence.decisions import LONG_AGO, Decision

SETS = (*REAL, "bugs", "entities", "aspects")
AUDIT_DRAWS, RERUN_DRAWS, SLIPS = 400, 15, 0.05


def checked(data: LabelledSet, seed: int, rows: np.ndarray, answers: np.ndarray) -> Outcome:
    """A round in which the first rows are the audit that `seed` draws."""
    log = tuple(
        Decision(row, (str(answers[row]),), "yes" if place < BATCH else "no", time=LONG_AGO)
        for place, row in enumerate(rows.tolist())
    )
    found = run_round(replace(data.findings, decisions=log), data.stored)[0]
    return Outcome(replace(found, account=replace(found.account, seed=seed)), DEFAULT_MIN_CONFIDENCE)


def order_of(data: LabelledSet, seed: int) -> np.ndarray:
    return audit_order(data.findings.table.row_ids, data.findings.labels.is_labelled, seed)


def wrong_in(data: LabelledSet, outcome: Outcome) -> int:
    return int((np.array(outcome.findings.labels.names)[outcome.corrected] != data.true).sum())


def lowest(scores: np.ndarray, outcome: Outcome) -> np.ndarray:
    return np.argsort(np.where(outcome.findings.labels.is_checked, np.inf, scores), kind="stable")[:BATCH]


@cache
def peer_model(name: str) -> dict:
    data = sample(name)
    candidates = baselines.tuning_candidates(data.matrix.shape[1], data.stored.evidence.columns is not None)
    quick = {key: each for key, each in candidates.items() if key.startswith(("logistic C=0", "random"))}
    return baselines.best_by_log_loss(data.matrix, data.given, quick)


def by_activelab(name: str, outcome: Outcome) -> np.ndarray:
    data, is_checked = sample(name), outcome.findings.labels.is_checked
    votes = pd.DataFrame({"given": data.given, "check": pd.Series(data.true).where(is_checked)})
    best = np.where(is_checked, data.true, data.given)
    return lowest(baselines.activelab(data.matrix, votes, best, peer_model(name)), outcome)


#: Each picks the next rows. Whichever does, our model learns from their checks.
WAYS: dict[str, Callable[[str, Outcome], np.ndarray]] = {
    "queue": lambda _, outcome: rows_to_check(outcome),
    "queue, with slips": lambda _, outcome: rows_to_check(outcome),
    "random": lambda _, outcome: outcome.audit_order[outcome.findings.labels.is_checked.sum() :][:BATCH],
    "least confident": lambda _, outcome: lowest(outcome.findings.labels.confidence, outcome),
    "activelab": by_activelab,
}


def queue() -> Iterator[dict]:
    """An audit of 100 rows, and then two rounds of 100."""
    for name in SETS:
        data = sample(name)
        for seed in SEEDS[:2]:
            audited = order_of(data, seed)[:BATCH]
            start = checked(data, seed, audited, data.true)
            for way, pick in WAYS.items():
                answers = _with_slips(data.true, seed) if "slips" in way else data.true
                rows, outcome = audited, checked(data, seed, audited, answers) if "slips" in way else start
                for _ in range(2):
                    said, before = forecast(outcome), wrong_in(data, outcome)
                    rows = np.r_[rows, pick(name, outcome)]
                    outcome = checked(data, seed, rows, answers)
                    wrong, interval = wrong_in(data, outcome), outcome.audit.after
                    yield {
                        **{"data": name, "seed": seed, "way": way, "checks": len(rows), "rows": len(answers)},
                        "wrong_given": int((data.given != data.true).sum()),
                        "wrong_before": before,
                        "wrong": wrong,
                        "forecast_before": said["still_wrong"],
                        "forecast_mends": said["next_mends"],
                        "interval_held": interval.low <= wrong / len(answers) <= interval.high,
                    }


def _with_slips(true: np.ndarray, seed: int) -> np.ndarray:
    random, (classes, numbers) = np.random.default_rng(seed), np.unique(true, return_inverse=True)
    shifts = random.integers(1, len(classes), len(true)) * (random.random(len(true)) < SLIPS)
    return classes[(numbers + shifts) % len(classes)]


def served() -> Iterator[dict]:
    """CPU seconds from a decision to the page's new data, on 10,000 rows of 384 features."""
    data = load("cifar10n worse")
    order = order_of(data, 0)
    checked(data, 0, order[:1], data.true)  # Loads the evidence, as a sitting does once.
    for count in (BATCH, 3 * BATCH):
        start = time.process_time()
        round_data(checked(data, 0, order[:count], data.true), np.arange(len(data.true)))
        yield {"checks": count, "seconds": time.process_time() - start}


def audit() -> Iterator[dict]:
    """The rate after correction needs a whole round for each draw, so it gets fewer draws."""
    for name in SETS:
        data = sample(name)
        wrong, doubts = data.given != data.true, -data.findings.labels.unchecked_quality
        found: dict[str, list] = {"plain": [], "predicted": [], "after": []}
        for seed in range(SEEDS[0], SEEDS[0] + AUDIT_DRAWS):
            order = order_of(data, seed)
            is_checked = np.isin(np.arange(len(order)), order[:BATCH])
            for way, guide in (("plain", None), ("predicted", doubts)):
                each = audit_errors(order, is_checked, wrong, wrong, doubts=guide).before
                found[way].append((each.low <= wrong.mean() <= each.high, each.high - each.low))
            if len(found["after"]) < RERUN_DRAWS:
                outcome = checked(data, seed, order[:BATCH], data.true)
                each = outcome.audit.after
                found["after"].append(
                    (each.low <= wrong_in(data, outcome) / len(order) <= each.high, each.high - each.low)
                )
        means = {way: 100 * np.mean(draws, 0) for way, draws in found.items()}
        yield {"data": name} | {
            f"{what}_{way}": means[way][at] for way in means for at, what in enumerate(("held", "width"))
        }
