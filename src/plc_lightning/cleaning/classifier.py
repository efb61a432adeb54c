"""A scikit-learn classifier that cleans its labels before it learns them."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from types import MethodType
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d, get_tags
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from plc_lightning.cleaning.estimator.wrapped import as_evidence, out_of_fold_probs, seen_features, steps_of
from plc_lightning.correction.graph import graph_of_features
from plc_lightning.correction.model.estimate import estimate_labels
from plc_lightning.correction.model.evidence import DEFAULT_MIN_CONFIDENCE, MIN_CLASS_ROWS, Evidence
from plc_lightning.data.features.copies import find_copies
from plc_lightning.data.files.cells import listed
from plc_lightning.data.files.evidence.matching import class_finder
from plc_lightning.errors import require

log = logging.getLogger(__name__)


class _WeighedAsWrapped:
    """A `fit` that names `sample_weight` only if the estimator's does. Ensembles resample for any other."""

    def __init__(self, fit: Callable[..., Any]) -> None:
        self._fit = fit

    def __get__(self, model: Any, owner: type | None = None) -> Callable[..., Any]:
        if model is None:
            return self._fit
        if has_fit_parameter(model._unfitted, "sample_weight"):
            return MethodType(self._fit, model)
        return lambda X, y, trusted=None, **fit_params: self._fit(model, X, y, trusted, **fit_params)


def _wrapped_has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self._unfitted), method))


class CleaningClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """A classifier that corrects the labels, and then fits a clone of `estimator` to them.

    `X` is whatever the estimator takes. The labels are judged by the model behind `clean_labels`, from the
    estimator's out-of-fold predictions and the numbers that reach its last step.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(80, 2)) + np.repeat([[0], [8]], 40, axis=0)
        >>> y = np.repeat(["low", "high"], 40)
        >>> y[:4] = "high"
        >>> model = CleaningClassifier(LogisticRegression()).fit(X, y)
        >>> np.flatnonzero(model.labels_ != y).tolist(), model.predict([[0, 0]]).tolist()
        ([0, 1, 2, 3], ['low'])

    Args:
        estimator: Any classifier, or a pipeline that ends in one. By default, `LogisticRegression()`.
        min_confidence: A label changes when the new one is at least this likely to be right.
        random_state: For the cleaning.

    Attributes:
        estimator_: The fitted clone.
        classes_: Its classes. Each class of `y` keeps up to five rows, unless checks deny them.
        labels_: (rows,) the labels that it was fitted to.
        label_quality_: (rows,) the probability that each label in `y` is right.
    """

    # Weights go where the estimator asks for them.
    __metadata_request__fit: ClassVar = {"trusted": True, "sample_weight": False}

    def __init__(
        self, estimator: Any = None, *, min_confidence: float = DEFAULT_MIN_CONFIDENCE, random_state: Any = 0
    ) -> None:
        self.estimator = estimator
        self.min_confidence = min_confidence
        self.random_state = random_state

    @_WeighedAsWrapped
    def fit(self, X: Any, y: Any, trusted: Any = None, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Correct the labels and fit the estimator. `trusted` has each row's checked label, or None.

        Cross-validation splits `trusted` with the rows, so a check never teaches a model that its row scores.
        """
        require(y is not None, f"{type(self).__name__} requires y to be passed, but the target y is None.")
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        X = X if hasattr(X, "shape") or hasattr(X, "__len__") else np.asarray(X)
        check_consistent_length(X, y)
        require(
            trusted is None or (not isinstance(trusted, Mapping) and len(trusted) == len(y)),
            f"trusted needs an item for each of the {len(y):,} rows: its checked label, or None.",
        )
        classes, given = np.unique(y, return_inverse=True)
        values, checked = _with_checks(
            classes.tolist(), [None] * len(y) if trusted is None else list(trusted)
        )
        passed = fit_params if sample_weight is None else {**fit_params, "sample_weight": sample_weight}
        routed = process_routing(self, "fit", **passed).estimator.fit if _is_routing() else passed
        corrected, self.label_quality_ = np.where(checked >= 0, checked, given), np.ones(len(y))
        self.label_quality_[corrected != given] = 0
        evidence = Evidence(
            num_classes=len(values), given=given, checked=checked, held_out=_weightless(routed, y)
        )
        if (np.bincount(given) >= MIN_CLASS_ROWS).sum() > 1:
            seed = int(check_random_state(self.random_state).randint(2**31))
            evidence, predicted = _with_estimator(evidence, self._unfitted, X, y, seed, passed, routed)
        if evidence.blocks or evidence.probs is not None:
            found = estimate_labels(evidence, seed=seed)
            is_taken = found.judged & (found.confidence >= self.min_confidence) & (checked < 0)
            corrected, self.label_quality_ = (
                np.where(is_taken, found.suggested, corrected),
                found.label_quality,
            )
            # The estimator may see a pattern that our model misses. Only checks can say that it is a mistake.
            if (checked < 0).all() and _sees_pattern(predicted, given, corrected):
                corrected = np.where(predicted == given, given, corrected)
            corrected = _with_every_class(corrected, evidence, found.label_quality)
        # A new class may have a longer name than the type of `y` holds.
        self.labels_ = np.array(values, dtype=None if y.dtype.kind == "U" else y.dtype)[corrected]
        self.estimator_ = clone(self._unfitted).fit(X, self.labels_, **routed)
        self.classes_ = self.estimator_.classes_
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._fitted.predict(X)

    @_wrapped_has("predict_proba")
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._fitted.predict_proba(X)

    @_wrapped_has("decision_function")
    def decision_function(self, X: Any) -> np.ndarray:
        return self._fitted.decision_function(X)

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.estimator_.feature_names_in_

    def get_metadata_routing(self) -> MetadataRouter:
        """The estimator's requests hold for this classifier too."""
        own, last = super().get_metadata_routing(), get_routing_for_object(steps_of(self._unfitted)[-1])
        if own.score.requests.get("sample_weight") is None and isinstance(last, MetadataRequest):
            own.score.add_request(param="sample_weight", alias=last.score.requests.get("sample_weight"))
        router = MetadataRouter(owner=type(self).__name__).add_self_request(own)
        return router.add(
            estimator=self._unfitted, method_mapping=MethodMapping().add(caller="fit", callee="fit")
        )

    def __sklearn_tags__(self) -> Tags:
        return replace(super().__sklearn_tags__(), input_tags=get_tags(self._unfitted).input_tags)

    @property
    def _unfitted(self) -> Any:
        if self.estimator is not None:
            return self.estimator
        return (
            LogisticRegression().set_fit_request(sample_weight=True)
            if _is_routing()
            else LogisticRegression()
        )

    @property
    def _fitted(self) -> Any:
        check_is_fitted(self, "estimator_")
        return self.estimator_


def _is_routing() -> bool:
    return get_config()["enable_metadata_routing"]


def _weightless(fit_params: dict[str, Any], y: np.ndarray) -> np.ndarray:
    """(rows,) bool: rows with a weight of 0, which teach the cleaning no more than they do the estimator."""
    weights = [np.asarray(each) for name, each in fit_params.items() if name.endswith("sample_weight")]
    return np.any([np.zeros(len(y), bool), *(each == 0 for each in weights if each.shape == y.shape)], axis=0)


def _with_estimator(
    evidence: Evidence,
    estimator: Any,
    X: Any,
    y: np.ndarray,
    seed: int,
    passed: dict[str, Any],
    routed: dict[str, Any],
) -> tuple[Evidence, np.ndarray]:
    """The evidence with the estimator's features and probabilities; and its class for each row, or -1."""
    if (features := seen_features(estimator, X, y, seed)) is not None:
        near = graph_of_features([features])
        copies = find_copies(near, [features])
        evidence = replace(evidence, embeddings=(features,), copies=copies, neighbours=near.indices)
    try:
        found = out_of_fold_probs(estimator, X, y, evidence.copies, seed, passed)
    except Exception as error:
        # A fold may lack a category that another has. If the fault is in the input, this raises it.
        clone(estimator).fit(X, y, **routed)
        probs, predicted, cause = None, np.full(len(y), -1), f"fails on a part of the rows ({error})"
    else:
        predicted, cause = found.argmax(1), "gives only hard answers"
        probs = as_evidence(found, evidence.num_classes)
    if probs is None and features is None:
        log.warning(f"No labels are judged: the estimator {cause}, and its input is no table of numbers.")
    return replace(evidence, probs=probs), predicted


def _sees_pattern(predicted: np.ndarray, given: np.ndarray, corrected: np.ndarray) -> bool:
    """Whether the estimator sides with the changed labels more often than an echo of the noise would."""
    is_changed, size = corrected != given, max(corrected.max(), given.max()) + 1
    is_kept = ~is_changed & (predicted >= 0)
    answers = np.zeros((size, size))
    np.add.at(answers, (given[is_kept], predicted[is_kept]), 1)
    answers /= answers.sum(1, keepdims=True).clip(min=1)
    expected = answers[corrected[is_changed], given[is_changed]].sum()
    return bool((predicted == given)[is_changed].sum() > expected + 2 * expected**0.5)


def _with_every_class(corrected: np.ndarray, evidence: Evidence, quality: np.ndarray) -> np.ndarray:
    """The labels, with the least doubtful changes undone where they leave a class too small to fit."""
    given, labels = evidence.given, corrected.copy()
    least = np.bincount(given, minlength=evidence.num_classes).clip(max=MIN_CLASS_ROWS)
    order = np.argsort(-quality, kind="stable")
    order = order[np.asarray(evidence.checked)[order] < 0]
    while True:
        is_short = np.bincount(labels, minlength=len(least)) < least
        if not len(rows := order[((labels != given) & is_short[given])[order]]):
            return labels
        # One row of each class at a time: a row that goes back may leave another class short.
        rows = rows[np.unique(given[rows], return_index=True)[1]]
        labels[rows] = given[rows]


def _with_checks(classes: list[Any], trusted: list[Any]) -> tuple[list[Any], np.ndarray]:
    """The classes, with any that only a check names, and each row's checked class's number, or -1."""
    find, checked = class_finder([*map(str, classes)]), np.full(len(trusted), -1)
    for row, label in enumerate(trusted):
        if pd.isna(label) or label == "":
            continue
        number = classes.index(label) if label in classes else find(str(label))
        if number is None:
            require(
                isinstance(label, str) == isinstance(classes[0], str),
                f"trusted has {label!r}, which is not of the type of the labels in y: {listed(classes)}.",
            )
            log.warning(
                f"trusted has {label!r}, which y lacks, so it is a new class. Respell it if it is a slip."
            )
            number = len(classes)
            classes = [*classes, type(classes[0])(label)]
        checked[row] = number
    return classes, checked
