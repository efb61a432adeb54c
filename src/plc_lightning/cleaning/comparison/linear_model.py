"""The model that is trained on both sets of labels."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

#: Inverse strengths of the penalty, strongest first.
STRENGTHS = (1e-4, 1e-3, 1e-2, 1e-1, 1, 10)
TUNING_ROWS, TUNING_SHARE = 10_000, 0.25


def fit_and_predict(features: np.ndarray, labels: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The classes of `new`, by a logistic regression with the penalty that predicts held-out labels best."""
    order = np.random.default_rng(0).permutation(len(labels))[:TUNING_ROWS]
    held, fitted = np.split(order, [max(1, int(TUNING_SHARE * len(order)))])
    if len(np.unique(labels[fitted])) < 2:
        return np.full(len(new), np.bincount(labels).argmax())
    model, losses = LogisticRegression(max_iter=200, warm_start=True), []
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for strength in STRENGTHS:
            model.set_params(C=strength).fit(features[fitted], labels[fitted])
            chances = (model.predict_proba(features[held]) * (model.classes_ == labels[held, None])).sum(1)
            losses.append(-np.log(chances + 1e-6).mean())
        best = LogisticRegression(C=STRENGTHS[np.argmin(losses)], max_iter=200)
        return best.fit(features, labels).predict(new)
