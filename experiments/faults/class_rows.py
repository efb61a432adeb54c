"""Rows of a class that was left out, a class split in two, and what is reported on sets as published."""

from collections.abc import Iterator

import datalab
import numpy as np
import pandas as pd
from public_sets import load, real_noise, with_wrong_labels
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import average_precision_score

from plc_lightning.cleaning.faults.outliers import find_outliers
from plc_lightning.cleaning.faults.overlap import overlapping_classes
from plc_lightning.correction.graph import graph_of_features
from plc_lightning.data.features.copies import find_copies

#: The outlier score was chosen on other sets: see README.md.
SETS = ("cifar10-test", "agnews", "satellite", "vowel", "dna")
QUIET_SETS = (*SETS, "sms", "trec", "polarity", "soybean", "shuttle", "spam", "votes", "wine", "digits")
ROWS, DRAWS = 3_000, 3


def outlier_rows() -> Iterator[dict]:
    """Datalab's tuned score has the metric and number of neighbours that score best on the set itself."""
    for name in SETS:
        means = pd.DataFrame([_left_out(name, seed) for seed in range(DRAWS)]).mean()
        theirs = means.filter(like="Datalab")
        default = theirs["Datalab cosine 10"]
        yield {"set": name, **means.drop(theirs.index), "Datalab": default, "Datalab, tuned": theirs.max()}


def _left_out(name: str, seed: int) -> dict:
    whole, random = load(name), np.random.default_rng(seed)
    gone = np.random.default_rng(0).permutation(whole.classes.max() + 1)[seed]
    kept, strays = (random.permutation(np.flatnonzero((whole.classes == gone) == each)) for each in (0, 1))
    rows = whole.take(np.r_[kept[:ROWS], strays[: round(len(kept[:ROWS]) * 3 / 97)]])
    stray, near = rows.classes == gone, graph_of_features(*rows.blocks)
    labels = with_wrong_labels(rows.classes[~stray], 0.1, random)
    likeliest = RidgeClassifier().fit(rows.features[~stray], labels).predict(rows.features[stray])
    ways = {
        "random": random.choice(labels, stray.sum()),
        "likeliest": likeliest,
        "one": np.full(stray.sum(), random.choice(labels)),
    }
    found = {way: find_outliers(near, *rows.blocks, np.r_[labels, ways[way]]) for way in ways}
    result = {f"ours, {way} label": average_precision_score(stray, found[way].score) for way in ways}
    marked = found["random"].marked
    result |= {"strays marked": marked[stray].mean(), "others marked": marked[~stray].mean()}
    for metric in ("cosine", "euclidean"):
        graph = datalab.neighbour_graph(rows.features, metric, 200)
        for count in (10, 50, 200):
            scores = datalab.issues(datalab.nearest(graph, count), "outlier", k=count)["outlier_score"]
            result[f"Datalab {metric} {count}"] = average_precision_score(stray, -scores)
    return result


def overlap_rows() -> Iterator[dict]:
    """In turn, a third of each class gets a new name, and a tenth of all labels are redrawn."""
    for name in SETS:
        rows, random = load(name).take(slice(ROWS)), np.random.default_rng(0)
        near, count = graph_of_features(*rows.blocks), rows.classes.max() + 1
        found = others = 0
        for split in range(count):
            labels = np.where(
                (rows.classes == split) & (random.random(len(near.indices)) < 1 / 3), count, rows.classes
            )
            reported = overlapping_classes(near, with_wrong_labels(labels, 0.1, random), count + 1)
            pairs = {pair[:2] for pair in reported}
            found, others = found + ((split, count) in pairs), others + len(pairs - {(split, count)})
        yield {"set": name, "split classes": count, "found": found, "other pairs": others}


def quiet_rows() -> Iterator[dict]:
    for name in QUIET_SETS:
        rows = load(name).take(slice(ROWS))
        near, is_text = graph_of_features(*rows.blocks), name in ("agnews", "sms", "trec", "polarity")
        texts = [real_noise(name).text[:ROWS].tolist()] if is_text else []
        copies = find_copies(near, *rows.blocks, texts=texts)
        yield {
            "set": name,
            "rows": len(copies),
            "rows equal to another": pd.DataFrame(rows.features).duplicated(keep=False).sum(),
            "rows in groups": (copies >= 0).sum(),
            "outliers": find_outliers(near, *rows.blocks, rows.classes, copies).marked.sum(),
            "overlaps": len(overlapping_classes(near, rows.classes, rows.classes.max() + 1, copies)),
        }
