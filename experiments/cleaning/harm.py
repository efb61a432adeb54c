"""Does cleaning ever hurt a class? Seven small tables, each under six kinds of noise, scored by class."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.metrics import f1_score

from plc_lightning import clean_labels

#: The defaults were chosen with seeds 10 to 12.
SEEDS = range(5)
#: For each class, its rows and how far its Gaussian cloud lies along an axis of its own.
CLOUDS = {
    "two clouds, apart": ((300, 4), (300, 4)),
    "three clouds, overlapping": ((300, 1.5), (300, 1.5), (300, 1.5)),
    "rare class, apart": ((700, 3.5), (700, 3.5), (45, 3.5)),
    "rare class, overlapping": ((700, 5), (700, 0), (45, 2.2)),
}
#: The share that moves, and from which class to which, by their places in order of size.
ONE_WAY = {
    "second to largest": (0.2, 1, 0),
    "largest to second": (0.2, 0, 1),
    "smallest to largest": (0.3, -1, 0),
    "largest to smallest": (0.03, 0, -1),
}


def harm() -> Iterator[dict]:
    for seed in SEEDS:
        for name, noise, features, true, given in cases(seed):
            frame = pd.DataFrame(features).add_prefix("x").assign(label=given)
            after = clean_labels(frame).corrected_label.to_numpy(int)
            wrong, left = (given != true).sum(), (after != true).sum()
            yield {
                **{"seed": seed, "data": name, "noise": noise},
                "given": 100 * (given == true).mean(),
                "plc-clean": 100 * (after == true).mean(),
                "errors_removed": 100 * (1 - left / wrong) if wrong else np.nan,
                "worst_f1_change": worst_class(true, given, after),
            }


def cases(seed: int) -> Iterator[tuple[str, str, np.ndarray, np.ndarray, np.ndarray]]:
    """The table's name, the noise's, the features, the true labels and the given ones."""
    random = np.random.default_rng(seed)
    for name, (features, true) in _tables(random).items():
        order = random.permutation(len(true))
        for noise, given in _noisy(true[order], random):
            yield name, noise, features[order], true[order], given


def worst_class(true: np.ndarray, given: np.ndarray, after: np.ndarray) -> float:
    """The change in F1, in points, of the class that fares worst."""
    before, now = (f1_score(true, each, labels=np.unique(true), average=None) for each in (given, after))
    return 100 * (now - before).min()


def _tables(random: np.random.Generator) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    pixels, digits = load_digits(return_X_y=True)
    in_tail = random.random(len(digits)) < 0.72**digits
    tables = {
        "breast cancer": load_breast_cancer(return_X_y=True),
        "wine": load_wine(return_X_y=True),
        "digits, long tail": (pixels[in_tail], digits[in_tail]),
    }
    for name, classes in CLOUDS.items():
        true = np.concatenate([[place] * rows for place, (rows, _) in enumerate(classes)])
        points = random.normal(size=(len(true), 10))
        points[np.arange(len(true)), true] += [classes[each][1] for each in true]
        tables[name] = points, true
    return tables


def _noisy(true: np.ndarray, random: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    ranked = np.argsort(-np.bincount(true), kind="stable")
    yield "none", true
    other = (true + random.integers(1, len(ranked), len(true))) % len(ranked)
    yield "uniform", np.where(random.random(len(true)) < 0.1, other, true)
    for name, (share, source, target) in ONE_WAY.items():
        moves = (random.random(len(true)) < share) & (true == ranked[source])
        yield name, np.where(moves, ranked[target], true)
