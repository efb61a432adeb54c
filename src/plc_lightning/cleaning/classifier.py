"""A scikit-learn classifier that cleans its labels before it learns them."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from plc_lightning.cleaning.clean import clean_labels
from plc_lightning.correction.model.evidence import DEFAULT_MIN_CONFIDENCE, MIN_CLASS_ROWS
from plc_lightning.data.files.cells import distinct_names, listed, name_key
from plc_lightning.data.files.evidence.matching import class_finder
from plc_lightning.errors import require

#: A wider sparse matrix, such as counts of words, is cleaned by this many of its components.
SPARSE_COMPONENTS = 256


def _wrapped_has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self._unfitted), method))


class CleaningClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Corrects the labels as `clean_labels` does, and then fits a clone of `estimator` to them.

    `X` is whatever the estimator takes: an array, a sparse matrix, a DataFrame or a list of texts.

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
        classes_: Its classes. A label that only wrong rows had is not among them.
        labels_: (rows,) the labels that it was fitted to.
        label_quality_: (rows,) the probability that each label in `y` is right.
    """

    def __init__(
        self, estimator: Any = None, *, min_confidence: float = DEFAULT_MIN_CONFIDENCE, random_state: Any = 0
    ) -> None:
        self.estimator = estimator
        self.min_confidence = min_confidence
        self.random_state = random_state

    def fit(self, X: Any, y: Any, trusted: Any = None, **fit_params: Any) -> Self:
        """`trusted` has an item for each row: its checked label, or None. `fit_params` go to the estimator.

        Cross-validation splits `trusted` with the rows, so a check never teaches a model that its row scores.
        """
        require(y is not None, f"{type(self).__name__} requires y to be passed, but the target y is None.")
        rows, y = self._checked(X), column_or_1d(y, warn=True)
        check_classification_targets(y)
        check_consistent_length(rows, y)
        require(
            trusted is None or (not isinstance(trusted, Mapping) and len(trusted) == len(y)),
            f"trusted needs an item for each of the {len(y):,} rows: its checked label, or None.",
        )
        classes, given = np.unique(y, return_inverse=True)
        values, checked = _with_checks(classes.tolist(), [] if trusted is None else list(trusted))
        corrected, self.label_quality_ = self._clean(rows, [*map(str, values)], given, checked)
        # A new class may have a longer name than the type of `y` holds.
        self.labels_ = np.array(values, dtype=None if y.dtype.kind == "U" else y.dtype)[corrected]
        self.estimator_ = clone(self._unfitted).fit(X, self.labels_, **fit_params)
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

    def __sklearn_tags__(self) -> Tags:
        tags, own = super().__sklearn_tags__(), get_tags(self._unfitted).input_tags
        tags.input_tags.sparse, tags.input_tags.allow_nan = own.sparse, own.allow_nan
        return tags

    @property
    def _unfitted(self) -> Any:
        return LogisticRegression() if self.estimator is None else self.estimator

    @property
    def _fitted(self) -> Any:
        check_is_fitted(self, "estimator_")
        return self.estimator_

    def _checked(self, X: Any) -> Any:
        """In a form that `clean_labels` takes. The estimator gets `X` as it came."""
        if isinstance(X, pd.DataFrame):
            return validate_data(self, X, skip_check_array=True).reset_index(drop=True)
        is_flat = isinstance(X, list | tuple) or getattr(X, "ndim", None) == 1
        if is_flat and isinstance(next(iter(X), None), str):
            return pd.DataFrame({"text": list(X)})
        return validate_data(self, X, accept_sparse="csr", ensure_all_finite="allow-nan")

    def _clean(
        self, rows: Any, names: list[str], given: np.ndarray, checked: dict[int, int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The corrected class numbers, and the quality of the given ones."""
        if (np.bincount(given) >= MIN_CLASS_ROWS).sum() < 2:
            corrected = given.copy()
            corrected[list(checked)] = list(checked.values())
            return corrected, (corrected == given).astype(float)
        seed, features = int(check_random_state(self.random_state).randint(2**31)), None
        if sparse.issparse(rows):
            is_wide = min(rows.shape) > SPARSE_COMPONENTS
            rows = (
                TruncatedSVD(SPARSE_COMPONENTS, random_state=seed).fit_transform(rows)
                if is_wide
                else rows.toarray()
            )
        if not isinstance(rows, pd.DataFrame):
            # A table's reader knows what to do with gaps.
            rows, features = (
                (pd.DataFrame(rows).add_prefix("x"), None)
                if np.isnan(rows).any()
                else (pd.DataFrame(index=range(len(rows))), rows)
            )
        # Our two columns must not take the name of one of the user's.
        key, column = distinct_names(["plc_row_id", "plc_label"], map(name_key, map(str, rows.columns)))
        checks = pd.DataFrame({key: list(checked), column: [names[each] for each in checked.values()]})
        table = clean_labels(
            rows.assign(**{key: range(len(rows))}),
            [names[each] for each in given],
            label_column=column,
            features=features,
            ignore_columns=[key],
            annotator_columns=False,
            trusted=checks if checked else None,
            min_confidence=self.min_confidence,
            change_test_rows=True,
            seed=seed,
        )
        return pd.Index(names).get_indexer(pd.Index(table.corrected_label)), table.label_quality.to_numpy(
            float
        )


def _with_checks(classes: list[Any], trusted: list[Any]) -> tuple[list[Any], dict[int, int]]:
    """The classes, with any that only a check names, and by row the checked class's number."""
    find, checked = class_finder([*map(str, classes)]), {}
    for row, label in enumerate(trusted):
        if pd.isna(label) or label == "":
            continue
        number = classes.index(label) if label in classes else find(str(label))
        if number is None:
            require(
                isinstance(label, str) == isinstance(classes[0], str),
                f"trusted has {label!r}, which is not of the type of the labels in y: {listed(classes)}.",
            )
            number = len(classes)
            classes = [*classes, type(classes[0])(label)]
        checked[row] = number
    return classes, checked
