"""What a user could do without this package's correction. Each gives a test accuracy, in per cent."""

import warnings
from functools import partial

import numpy as np
from cleanlab.classification import CleanLearning
from own_module import labels_right
from sets import Draw
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score

WEIGHT_DECAYS = (0.02, 0.15, 1)
STRENGTHS = (1e-4, 1e-3, 1e-2, 1e-1)


def baselines(draw: Draw) -> dict[str, float]:
    scores, decays = {}, {}
    for method in ("standard", "sl", "elr"):
        scores[method], decays[method] = tuned(draw, method)
    for method, decay in decays.items():
        result = draw.train(f"method={method}", decay, f"data.trusted={draw.checks}")
        scores[f"{method}, checks put right"] = 100 * result["test_acc_last"]
    scores |= linear_peers(draw) | labels_right(draw)
    return scores | {"reference labels": tuned(draw, "standard", "reference.csv")[0]}


def tuned(draw: Draw, method: str, labels: str = "given.csv") -> tuple[float, str]:
    """Trained on all rows, with the weight decay that a validation split prefers. That is returned too."""
    decays = [f"optim.weight_decay={each}" for each in WEIGHT_DECAYS]
    best = max(decays, key=lambda each: draw.train(f"method={method}", each, labels=labels)["val_acc_last"])
    return 100 * draw.train(f"method={method}", best, "data.val_fraction=0", labels=labels)[
        "test_acc_last"
    ], best


def linear_peers(draw: Draw) -> dict[str, float]:
    """Logistic regressions, each with the strength that cross-validation prefers on its own labels."""
    record, checks = draw.record, draw.record.evidence.checked
    features, given, is_checked = record.train.inputs.numpy(), record.train.labels.numpy(), checks >= 0
    mended = np.where(is_checked, checks, given)
    score = partial(_score, record.test.inputs.numpy(), record.test.labels.numpy())
    with warnings.catch_warnings(action="ignore"):  # Of rare classes, and of fits that stop early.
        model, alone = _strongest(features, given), _strongest(features[is_checked], checks[is_checked])
        weights = np.where(is_checked, (~is_checked).sum() / is_checked.sum(), 1)
        cleanlab = partial(CleanLearning, model, seed=0, find_label_issues_kwargs={"n_jobs": 1})
        return {
            "CleanLearning": score(cleanlab().fit(features, given)),
            "CleanLearning, checks put right": score(cleanlab().fit(features, mended)),
            "checks alone": score(alone.fit(features[is_checked], checks[is_checked])),
            "checks weighted up": score(model.fit(features, mended, sample_weight=weights / weights.mean())),
        }


def _strongest(features: np.ndarray, labels: np.ndarray) -> LogisticRegression:
    models, folds = [LogisticRegression(C=each) for each in STRENGTHS], KFold(3, shuffle=True, random_state=0)
    return max(models, key=lambda model: cross_val_score(model, features, labels, cv=folds).mean())


def _score(features: np.ndarray, labels: np.ndarray, model) -> float:
    return 100 * (model.predict(features) == labels).mean()
