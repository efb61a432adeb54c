"""Evidence from a user's scikit-learn estimator: the numbers that it learns from, and what it predicts."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone
from sklearn.decomposition import TruncatedSVD
from sklearn.model_selection import cross_validate
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from plc_lightning.correction.equal_rows import first_equal
from plc_lightning.correction.model.evidence import MIN_CLASS_ROWS
from plc_lightning.correction.model.rows import FOLDS

#: A wider sparse matrix, such as counts of words, is cleaned by this many of its components.
SPARSE_COMPONENTS = 256
#: Shared among the classes: a tree's probability of 0 is no proof.
SMOOTHING = 0.01
SURE = 0.999


def steps_of(estimator: Any) -> list[Any]:
    """The steps of a pipeline and of those within it. A search or the like has those of what it wraps."""
    if isinstance(estimator, Pipeline):
        return [each for _, step in estimator.steps for each in steps_of(step)]
    inner = getattr(estimator, "estimator", None)
    return steps_of(inner) if inner is not None and not hasattr(estimator, "transform") else [estimator]


def seen_features(estimator: Any, X: Any, y: np.ndarray, seed: int) -> np.ndarray | None:
    """(N, D) the numbers that reach the estimator's last step. None if it takes no table of numbers."""
    *steps, last = steps_of(estimator)
    # An ensemble may hold transformers, which may leave out columns.
    has_transformers = any(hasattr(each, "transform") for each in last.get_params().values())
    if has_transformers or get_tags(last).input_tags.pairwise:
        return None
    # A step that learns from the labels would write each row's own into its features.
    shuffled = np.random.default_rng(seed).permutation(y)
    try:
        for step in steps:
            X = clone(step).fit_transform(X, shuffled) if hasattr(step, "fit_transform") else X
        if sparse.issparse(X):
            is_wide = min(X.shape) > SPARSE_COMPONENTS
            X = (
                TruncatedSVD(SPARSE_COMPONENTS, random_state=seed).fit_transform(X)
                if is_wide
                else X.toarray()
            )
        if isinstance(X, pd.DataFrame):
            X = pd.get_dummies(X, columns=[*X.select_dtypes("category")]).to_numpy(na_value=np.nan)
        numbers = np.ma.masked_invalid(np.asarray(X, np.float32))
    except (TypeError, ValueError):
        return None
    if numbers.ndim != 2 or not numbers.size:
        return None
    return np.ascontiguousarray(numbers.filled(numbers.mean(0).filled(0)))


def out_of_fold_probs(
    estimator: Any, X: Any, y: np.ndarray, copies: np.ndarray | None, seed: int, fit_params: dict[str, Any]
) -> np.ndarray:
    """(N, classes of y) from clones that saw neither the row nor its `copies`."""
    classes, given = np.unique(y, return_inverse=True)
    found: list[np.ndarray] = []

    def keep(fitted: Any, rows: Any, _: Any) -> float:
        own = _probabilities(fitted, rows)
        found.append(np.zeros((len(own), len(classes))))
        found[-1][:, np.searchsorted(classes, fitted.classes_)] = own
        return 0.0

    # `cross_val_predict` would number the labels, and a `class_weight` names them.
    splits = _splits(given, copies, seed)
    cross_validate(estimator, X, y, cv=splits, scoring=keep, params=fit_params, n_jobs=1, error_score="raise")
    probs = np.empty((len(y), len(classes)))
    probs[np.concatenate([own for _, own in splits])] = np.nan_to_num(np.concatenate(found))
    return probs


def as_evidence(probs: np.ndarray, num_classes: int) -> np.ndarray | None:
    """The probabilities, smoothed, with a column for each class that only a check names.

    None if they are sure of most rows, as a full tree's are. Its errors would then pass for wrong labels.
    """
    if np.median(probs.max(1)) > SURE:
        return None
    probs = (1 - SMOOTHING) * probs + SMOOTHING / probs.shape[1]
    return np.pad(probs, [(0, 0), (0, num_classes - probs.shape[1])], constant_values=probs.min())


def _splits(given: np.ndarray, copies: np.ndarray | None, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each fold's rows to train on and to score. A class that would get too small is trained on whole."""
    first = np.arange(len(given))
    if copies is not None:
        first = np.where(copies >= 0, first_equal(copies.tolist()), first)
    distinct = np.random.default_rng(seed).permutation(np.unique(first))
    folds = np.empty(len(given), int)
    folds[distinct[given[distinct].argsort(kind="stable")]] = np.arange(len(distinct)) % FOLDS
    splits = []
    for fold in np.unique(folds[first]):
        is_own = folds[first] == fold
        is_small = np.bincount(given, ~is_own) < MIN_CLASS_ROWS
        splits.append((np.flatnonzero(~is_own | is_small[given]), np.flatnonzero(is_own)))
    return splits


def _probabilities(fitted: Any, X: Any) -> np.ndarray:
    """(rows, its classes) from the finest answer that the estimator has."""
    if hasattr(fitted, "predict_proba"):
        return fitted.predict_proba(X)
    is_by_pairs = any(
        name.endswith("decision_function_shape") and value == "ovo"
        for name, value in fitted.get_params().items()
    )
    if is_by_pairs or not hasattr(fitted, "decision_function"):
        return np.reshape(fitted.predict(X), (-1, 1)) == fitted.classes_
    scores = fitted.decision_function(X)
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    return softmax(scores / (scores.std() + 1e-12), axis=1)
