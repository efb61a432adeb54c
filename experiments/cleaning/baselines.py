"""cleanlab on five-fold predictions: a flagged row takes the predicted class."""

import time
import warnings
from typing import NamedTuple

import numpy as np
from cleanlab.filter import find_label_issues
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

#: On more rows, the candidates are compared on a sample of this many.
TUNING_ROWS = 10_000


class Answer(NamedTuple):
    corrected: np.ndarray
    suggested: np.ndarray
    confidence: np.ndarray
    seconds: float
    model: str = ""


def cleanlab(features: np.ndarray, labels: np.ndarray, candidates: dict[str, BaseEstimator]) -> Answer:
    """With the candidate that best predicts the given labels out of fold. The time includes the choice."""
    start, name = time.process_time(), next(iter(candidates))
    classes, labels = np.unique(labels, return_inverse=True)
    if len(candidates) > 1:
        rows = np.random.default_rng(0).permutation(len(labels))[:TUNING_ROWS]
        name = max(candidates, key=lambda name: _accuracy(candidates[name], features[rows], labels[rows]))
    probs = _out_of_fold(candidates[name], features, labels)
    with warnings.catch_warnings(action="ignore"):
        flagged = find_label_issues(labels, probs, n_jobs=1)
    suggested = probs.argmax(1)
    corrected = np.where(flagged, suggested, labels)
    return Answer(classes[corrected], classes[suggested], probs.max(1), time.process_time() - start, name)


def default_classifier() -> dict[str, BaseEstimator]:
    return {"logistic C=1": LogisticRegression()}


def tuning_candidates(width: int, raw_columns: bool) -> dict[str, BaseEstimator]:
    models = {f"logistic C={c:g}": LogisticRegression(C=c) for c in (1, 0.1, 0.01, 1e-3, 1e-4)}
    metric = "euclidean" if raw_columns else "cosine"
    models |= {f"{k} neighbours": KNeighborsClassifier(k, metric=metric) for k in (10, 30)}
    if raw_columns:
        for leaf in (1, 5):
            models[f"random forest, leaf {leaf}"] = RandomForestClassifier(min_samples_leaf=leaf)
            models[f"extra trees, leaf {leaf}"] = ExtraTreesClassifier(min_samples_leaf=leaf)
        models["boosted trees"] = HistGradientBoostingClassifier(max_iter=50, max_depth=4, max_bins=64)
        for c in (1, 10):
            kernel = Nystroem(gamma=1 / width, n_components=300, random_state=0)
            models[f"kernel logistic C={c}"] = make_pipeline(kernel, LogisticRegression(C=c))
    return models


def _accuracy(model: BaseEstimator, features: np.ndarray, labels: np.ndarray) -> float:
    labels = np.unique(labels, return_inverse=True)[1]
    return float((_out_of_fold(model, features, labels).argmax(1) == labels).mean())


def _out_of_fold(model: BaseEstimator, features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    model, folds = clone(model), StratifiedKFold(5, shuffle=True, random_state=0)
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    with warnings.catch_warnings(action="ignore"):  # Of rare classes, and of fits that stop early.
        return cross_val_predict(model, features, labels, cv=folds, method="predict_proba")
