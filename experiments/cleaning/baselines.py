"""The peers: cleanlab and CROWDLAB on five-fold predictions, and Dawid-Skene."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from cleanlab.multiannotator import (
    get_active_learning_scores,
    get_label_quality_multiannotator,
    get_majority_vote_label,
)
from cleanlab.rank import get_label_quality_scores
from scipy.special import softmax
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

#: On more rows, the candidates are compared on a sample of this many.
TUNING_ROWS = 10_000
SCORES = ("self_confidence", "normalized_margin", "confidence_weighted_entropy")


class Answer(NamedTuple):
    corrected: np.ndarray
    suggested: np.ndarray
    confidence: np.ndarray
    model: str = ""
    #: Each of cleanlab's scores of the given labels.
    qualities: tuple[np.ndarray, ...] = ()


def cleanlab(features: np.ndarray, labels: np.ndarray, candidates: dict[str, BaseEstimator]) -> Answer:
    """With the candidate that best predicts the given labels out of fold. A flagged row takes its class."""
    name = next(iter(candidates))
    classes, labels = np.unique(labels, return_inverse=True)
    if len(candidates) > 1:
        rows = np.random.default_rng(0).permutation(len(labels))[:TUNING_ROWS]
        name = max(candidates, key=lambda name: _accuracy(candidates[name], features[rows], labels[rows]))
    probs = _out_of_fold(candidates[name], features, labels)
    with warnings.catch_warnings(action="ignore"):
        flagged = find_label_issues(labels, probs, n_jobs=1)
    suggested = probs.argmax(1)
    corrected = np.where(flagged, suggested, labels)
    qualities = tuple(get_label_quality_scores(labels, probs, method=each) for each in SCORES)
    return Answer(classes[corrected], classes[suggested], probs.max(1), name, qualities)


def best_by_log_loss(
    features: np.ndarray, labels: np.ndarray, candidates: dict[str, BaseEstimator]
) -> dict[str, BaseEstimator]:
    labels = np.unique(labels, return_inverse=True)[1]
    name = min(
        candidates, key=lambda name: log_loss(labels, _out_of_fold(candidates[name], features, labels))
    )
    return {name: candidates[name]}


def crowdlab(features: np.ndarray, votes: pd.DataFrame, model: dict[str, BaseEstimator]) -> np.ndarray:
    """`votes` has a column for each annotator. The classifier learns the majority, then the consensus."""
    classes, numbers = _numbered(votes)
    consensus = get_majority_vote_label(numbers)
    for _ in range(2):
        probs = _out_of_fold(*model.values(), features, consensus)
        with warnings.catch_warnings(action="ignore"):
            found = get_label_quality_multiannotator(numbers, probs, verbose=False)
        consensus = found["label_quality"].consensus_label.to_numpy(int)
    return classes[consensus]


def activelab(
    features: np.ndarray, votes: pd.DataFrame, best: np.ndarray, model: dict[str, BaseEstimator]
) -> np.ndarray:
    """A score for each row, the lowest for the row to ask about next. The classifier learns `best`."""
    classes, numbers = _numbered(votes)
    probs = np.zeros((len(best), len(classes)))
    probs[:, np.isin(classes, best)] = _out_of_fold(*model.values(), features, best)
    with warnings.catch_warnings(action="ignore"):
        return get_active_learning_scores(numbers, probs)[0]


def dawid_skene(votes: pd.DataFrame, steps: int = 50) -> np.ndarray:
    classes, numbers = _numbered(votes)
    cast = (numbers[:, :, None] == np.arange(len(classes))).astype(float)
    posterior = cast.sum(1) / cast.sum((1, 2))[:, None]
    for _ in range(steps):
        confusions = np.einsum("nt,nav->atv", posterior, cast, optimize=True) + 0.01
        chances = np.log(confusions / confusions.sum(2, keepdims=True))
        posterior = softmax(np.log(posterior.mean(0)) + np.einsum("nav,atv->nt", cast, chances), axis=1)
    return classes[posterior.argmax(1)]


def _numbered(votes: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and (rows, annotators) their numbers, with NaN for no vote."""
    classes = np.unique(votes.stack().dropna().to_numpy(str))
    return classes, votes.map({name: place for place, name in enumerate(classes)}.get).to_numpy(float)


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
