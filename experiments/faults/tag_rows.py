"""Multi-label sets composed from real rows, in which a tenth of the rows get a wrong or a missing tag."""

from collections.abc import Iterator

import numpy as np
from cleanlab.multilabel_classification.rank import get_label_quality_scores
from public_sets import Rows, load, real_noise
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsRegressor

from plc_lightning.cleaning.estimator.tag_model import estimate_tags
from plc_lightning.correction.graph import graph_of_features
from plc_lightning.correction.model.evidence import Evidence
from plc_lightning.data.embeddings.encoding import encode_texts

ROWS = 2_000
AGGREGATORS = (
    {"method": "exponential_moving_average", "alpha": 0.8},
    {"method": "softmin", "temperature": 0.1},
)


def mixed(name: str, rows: int = ROWS) -> tuple[Rows, np.ndarray]:
    """Each row is the mean of one to three rows' features, and has their classes as tags."""
    whole = load(name)
    parts = _parts(len(whole.classes), rows, 3)
    features = np.stack([whole.features[part].mean(0) for part in parts])
    return Rows(features, whole.classes[:rows], whole.is_table), _tags(whole.classes, parts)


def side_by_side(name: str) -> tuple[Rows, np.ndarray]:
    """Each row has the columns of two rows of a table."""
    whole = load(name)
    parts = np.random.default_rng(0).permutation(len(whole.classes))[: 2 * ROWS].reshape(-1, 2)
    features = whole.features[parts].reshape(len(parts), -1)
    return Rows(features, whole.classes[: len(parts)], True), _tags(whole.classes, parts)


def joined_news(rows: int = 1_000) -> tuple[Rows, np.ndarray]:
    """The first 25 words of one or two news texts, joined and then encoded."""
    classes, texts = load("agnews").classes, real_noise("agnews").text
    parts = _parts(len(classes), rows, 2)
    joined = [". ".join(" ".join(texts[row].split()[:25]) for row in part) for part in parts]
    return Rows(encode_texts(joined, fast=True).numpy(), classes[:rows]), _tags(classes, parts)


SETS = {
    "CIFAR-10, mixed features": lambda: mixed("cifar10-test"),
    "agnews, joined texts": joined_news,
    "satellite, side by side": lambda: side_by_side("satellite"),
}


def tag_rows() -> Iterator[dict]:
    for name, compose in SETS.items():
        yield {"set": name, **compare(*compose())}


def compare(rows: Rows, true: np.ndarray, seed: int = 0) -> dict:
    """cleanlab gets the classifier and the aggregator that score best on the set itself."""
    random, given = np.random.default_rng(seed), true.copy()
    for row in random.choice(len(true), len(true) // 10, replace=False):
        options = np.flatnonzero(true[row] == (random.random() < 0.5))
        given[row, random.choice(options if len(options) else true.shape[1])] ^= True
    wrong, near = (given != true).any(1), graph_of_features(*rows.blocks)
    (embeddings, columns), none = rows.blocks, np.full(len(true), -1)
    evidence = Evidence(true.shape[1], none, None, tuple(embeddings), columns, neighbours=near.indices)
    probability = estimate_tags(evidence, given)
    lists = [np.flatnonzero(row).tolist() for row in given]
    theirs = [
        average_precision_score(wrong, -get_label_quality_scores(lists, probs, aggregator_kwargs=dict(way)))
        for probs in _probabilities(near.points, given)
        for way in AGGREGATORS
    ]
    return {
        "rows": len(true),
        "ours": average_precision_score(wrong, -np.where(given, probability, 1 - probability).prod(1)),
        "cleanlab, tuned": max(theirs),
        "rows right, given": 1 - wrong.mean(),
        "rows right, corrected": ((probability > 0.5) == true).all(1).mean(),
        "clean rows changed": ((estimate_tags(evidence, true) > 0.5) != true).any(1).mean(),
    }


def _probabilities(points: np.ndarray, tags: np.ndarray) -> Iterator[np.ndarray]:
    folds = KFold(5, shuffle=True, random_state=0)
    for strength in (1, 5, 25):
        model = OneVsRestClassifier(LogisticRegression(C=strength))
        yield cross_val_predict(model, points, tags, cv=folds, method="predict_proba")
    yield cross_val_predict(KNeighborsRegressor(20), points, tags.astype(float), cv=folds)


def _parts(available: int, rows: int, most: int) -> list[np.ndarray]:
    random = np.random.default_rng(0)
    return np.split(random.permutation(available), random.integers(1, most + 1, rows).cumsum())[:rows]


def _tags(classes: np.ndarray, parts) -> np.ndarray:
    return np.stack([np.isin(np.arange(classes.max() + 1), classes[part]) for part in parts])
