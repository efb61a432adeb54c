"""The parts of the benchmark that run on real noise. Each yields the rows of one CSV file."""

from collections.abc import Iterator
from functools import cache

import baselines
import numpy as np
import real_sets
from real_sets import REAL, SEEDS, THINNED, load
from sklearn.metrics import average_precision_score, roc_auc_score

from plc_lightning import clean_labels

CHECKS = 100


@cache
def peer_model(name: str) -> dict:
    """The classifier with the best out-of-fold log-loss on the given labels."""
    data = load(name)
    candidates = baselines.tuning_candidates(data.matrix.shape[1], data.stored.evidence.columns is not None)
    return baselines.best_by_log_loss(data.matrix, data.given, candidates)


def peer(name: str, checked: np.ndarray | None = None) -> baselines.Answer:
    """cleanlab takes no checks, so their labels are put right before it runs."""
    data = load(name)
    is_checked = np.isin(np.arange(len(data.true)), [] if checked is None else checked)
    return baselines.cleanlab(data.matrix, np.where(is_checked, data.true, data.given), peer_model(name))


def no_checks() -> Iterator[dict]:
    for name in (*REAL, *THINNED):
        data, theirs = load(name), peer(name)
        wrong, quality = data.given != data.true, data.first.label_quality
        yield {
            "data": name,
            "rows": len(wrong),
            "given": data.right(data.given),
            "plc-clean": data.right(data.first.corrected_label),
            "cleanlab": data.right(theirs.corrected),
            "ap": 100 * average_precision_score(wrong, -quality),
            # Of cleanlab's three scores, whichever does best on the true labels.
            "ap_cleanlab": max(100 * average_precision_score(wrong, -each) for each in theirs.qualities),
            "auc": 100 * roc_auc_score(wrong, -quality),
            "auc_cleanlab": max(100 * roc_auc_score(wrong, -each) for each in theirs.qualities),
            "largest_tie": quality.value_counts().max(),
            "estimated_wrong": 100 * (1 - quality).mean(),
            "cleanlab_model": theirs.model,
        }


def reference() -> Iterator[dict]:
    """How many labels change when the reference labels are the input."""
    for name in REAL:
        data = load(name)
        table = clean_labels(data.table.assign(label=data.true), features=data.features)
        yield {"data": name, "changed": 100 * table.changed.mean()}


def checks() -> Iterator[dict]:
    for name in REAL:
        for seed in SEEDS:
            yield _after(
                name, "random", np.random.default_rng(seed).permutation(len(load(name).true))[:CHECKS]
            )


def suspects() -> Iterator[dict]:
    for name in (*REAL, "fashion 900"):
        first = load(name).first
        for count in (10, 50, 200):
            yield _after(name, "most suspect", np.argsort(first.label_quality.to_numpy())[:count], False)
    changes = first[first.changed].confidence.nlargest(50)
    yield _after("fashion 900", "surest corrections", changes.index.to_numpy(), False)


def _after(name: str, picked: str, rows: np.ndarray, with_peer: bool = True) -> dict:
    """Every figure leaves the checked rows out."""
    data = load(name)
    return {
        "data": name,
        "picked": picked,
        "checks": len(rows),
        "given": data.right(data.given, rows),
        "no_checks": data.right(data.first.corrected_label, rows),
        "plc-clean": data.right(data.names(data.round(rows).corrected), rows),
    } | ({"cleanlab": data.right(peer(name, rows).corrected, rows)} if with_peer else {})


def votes() -> Iterator[dict]:
    for name in ("labelme", "polarity"):
        data, cast = load(name), real_sets.votes(name)
        wide = cast.pivot_table("label", "id", "annotator", "first").reindex(data.table.id)
        majority = wide.mode(axis=1)[0].to_numpy(str)
        candidates = baselines.tuning_candidates(data.matrix.shape[1], name == "labelme")
        model = baselines.best_by_log_loss(data.matrix, majority, candidates)
        yield {
            "data": name,
            "majority": data.right(majority),
            "dawid_skene": data.right(baselines.dawid_skene(wide)),
            "crowdlab": data.right(baselines.crowdlab(data.matrix, wide, model)),
            "plc-clean, votes alone": data.right(
                clean_labels(data.table[["id"]], votes=cast).corrected_label
            ),
            "plc-clean": data.right(
                clean_labels(data.table.drop(columns="label"), votes=cast).corrected_label
            ),
        }
