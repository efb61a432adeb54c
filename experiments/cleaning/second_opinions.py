"""A further annotator beside the given labels: what a good one adds, and what a poor one costs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import baselines
import numpy as np
import pandas as pd
import sources
from real_noise import peer_model
from real_sets import REAL, SEEDS, LabelledSet, load, sample
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import scale

from plc_lightning.cleaning.rounds import run_round
from plc_lightning.cleaning.rows.findings import Crowd
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.cleaning.rows.queue import rows_to_ask
from plc_lightning.correction.model.evidence import DEFAULT_MIN_CONFIDENCE

SETS = (*REAL, "bugs", "entities", "aspects")
SOME, ROWS_A_CLASS = 500, 8
#: A set; a recorded annotator, or the share that a simulated one gets right; and whether it sees all rows.
CASES = (
    ("entities", "language model", True),
    ("entities", "crowd", True),
    ("aspects", "gemini_flash", True),
    ("aspects", "gemini_flash", False),
    ("trec", 0.8, False),
    ("trec", 1.0, False),
)


def opinions() -> Iterator[dict]:
    """With votes on some rows, every figure is of the other rows."""
    for name, annotator, sees_all in CASES:
        data = load(name)
        for seed in SEEDS[: 1 if sees_all else None]:
            random, count = np.random.default_rng(seed), len(data.true)
            is_recorded = isinstance(annotator, str)
            answers = _recorded(data, name)[annotator] if is_recorded else _simulated(data, annotator, random)
            rows = random.permutation(count)[: None if sees_all else SOME]
            without = () if sees_all else rows
            second = pd.Series(answers[rows], rows).replace("", None)
            wide = pd.DataFrame({"given": data.given}).assign(second=second)
            yield {
                **{"data": name, "annotator": annotator, "votes": (answers[rows] != "").sum()},
                "given": data.right(data.given, without),
                "no_votes": data.right(data.first.corrected_label, without),
                "dawid_skene": data.right(baselines.dawid_skene(wide), without),
                "crowdlab": data.right(baselines.crowdlab(data.matrix, wide, peer_model(name)), without),
                "plc-clean": data.right(_corrected(data, answers, rows), without),
            }


def annotators() -> Iterator[dict]:
    """All labels, with annotators from the useless to the good, on a tenth of the rows or on all."""
    for name in SETS:
        data, random = sample(name), np.random.default_rng(SEEDS[0])
        before, count, chance = (
            data.first.corrected_label.to_numpy(str),
            len(data.true),
            1 / len(set(data.true)),
        )
        favourite = pd.Series(data.true).value_counts().index[1]
        kinds = {
            "random": _simulated(data, chance, random),
            "copy": data.given,
            "poor": _simulated(data, chance + (1 - chance) / 5, random),
            "80% right": _simulated(data, 0.8, random),
            "biased": np.where(random.random(count) < 0.35, favourite, _simulated(data, 0.9, random)),
            **_recorded(data, name),
            "classifier": _classifier(data, data.true, ROWS_A_CLASS * len(set(data.true))),
            "classifier of the labels": _classifier(data, data.given, count // 2),
        }
        if (scores := data.stored.evidence.name_scores) is not None:
            kinds["nearest name"] = data.names(np.nan_to_num(scores - np.nanmean(scores, 0)).argmax(1))
        for kind, answers in kinds.items():
            for share in (0.1, 1):
                after = _corrected(data, answers, random.permutation(count)[: int(share * count)])
                yield {
                    **{"data": name, "annotator": kind, "share": share},
                    "annotator_right": 100 * (answers == data.true)[answers != ""].mean(),
                    "gain": data.right(after) - data.right(before),
                    "changed": 100 * (after != before).mean(),
                }


def asked_rows() -> Iterator[dict]:
    """All labels right, by how the rows are chosen for an annotator who is 85% right."""
    for name in SETS:
        data, count = sample(name), len(sample(name).true) // 8
        for seed in SEEDS[:2]:
            random = np.random.default_rng(seed)
            findings = replace(data.findings, account=replace(data.findings.account, seed=seed))
            outcome, answers = Outcome(findings, DEFAULT_MIN_CONFIDENCE), _simulated(data, 0.85, random)
            orders = {
                "random": random.permutation(len(answers)),
                "least_confident": np.argsort(-outcome.doubts),
                "ask": rows_to_ask(outcome, count),
            }
            right = {
                way: data.right(_corrected(data, answers, rows[:count], [0])) for way, rows in orders.items()
            }
            yield {"data": name, "no_votes": data.right(data.first.corrected_label), **right}


def _corrected(
    data: LabelledSet, answers: np.ndarray, rows: np.ndarray, asked: Sequence[int] = ()
) -> np.ndarray:
    """The labels after a further round with one annotator's answers on `rows`. An empty one is no vote."""
    classes = pd.Index(data.findings.labels.names).get_indexer(answers[rows])
    votes = np.column_stack([rows, np.zeros_like(rows), classes])[classes >= 0]
    crowd = Crowd(["second"], votes, asked=[*asked])
    findings = run_round(replace(data.findings, crowd=crowd), data.stored)[0]
    return data.names(Outcome(findings, DEFAULT_MIN_CONFIDENCE).corrected)


def _simulated(data: LabelledSet, right: float, random: np.random.Generator) -> np.ndarray:
    names, true = np.unique(data.true, return_inverse=True)
    other = (true + random.integers(1, len(names), len(true))) % len(names)
    return names[np.where(random.random(len(true)) < right, true, other)]


def _classifier(data: LabelledSet, labels: np.ndarray, count: int) -> np.ndarray:
    """The answers of a linear model on the cleaner's own features, which has learnt so many `labels`."""
    features = scale(np.hstack(data.stored.evidence.blocks))
    rows = np.random.default_rng(SEEDS[0]).permutation(len(labels))[:count]
    return RidgeClassifier(features.shape[1]).fit(features[rows], labels[rows]).predict(features)


def _recorded(data: LabelledSet, name: str) -> dict[str, np.ndarray]:
    if not (path := sources.DATA / f"real-noise/{name}-second.csv.xz").exists():
        return {}
    wide = pd.read_csv(path, keep_default_na=False).pivot(index="id", columns="annotator", values="label")
    return {who: each.to_numpy(str) for who, each in wide.reindex(data.table.id).fillna("").items()}
