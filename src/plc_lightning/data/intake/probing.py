"""Quick trials on a sample of the rows, by which a column is known from what it does.

scikit-learn is imported late, since a refusal of a file should not wait for it.
"""

import numpy as np

from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.row_inputs import RowInputs
from plc_lightning.data.intake.options import ReadingOptions

#: Fewer rows show nothing, and more are not needed.
MIN_ROWS, SAMPLE_ROWS = 40, 2_000
#: A trial is on so many of the commonest classes.
MAX_CLASSES = 20


def sample_rows(labels: np.ndarray) -> np.ndarray:
    """Labelled rows in a random order, which is the same on every call."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))
    commonest = np.argsort(-np.bincount(labels[rows]), kind="stable")[:MAX_CLASSES]
    return rows[np.isin(labels[rows], commonest)][:SAMPLE_ROWS]


def described_by(inputs: RowInputs, options: ReadingOptions) -> tuple[list[np.ndarray], np.ndarray | None]:
    """The features of these rows: each encoder's, and the other columns'."""
    pipeline = FeaturePipeline.choose(
        inputs, options.encoder if inputs.media else None, device=options.device
    )
    encoded = pipeline.encode(inputs, options.device)
    columns = [*(each.cells for each in inputs.media.values()), *inputs.categories.values()]
    columns += [each.values for each in inputs.numbers.values()]
    return pipeline.fit(encoded, np.arange(len(columns[0]) if columns else 0)).blocks(encoded)


def linear_scores(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(rows, classes) from a ridge regression that has not seen the row. `labels` are numbered from 0."""
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import cross_val_predict

    scaled = features / (np.sqrt(features.var(0).sum()) or 1)
    return cross_val_predict(Ridge(), scaled, np.eye(labels.max() + 1)[labels], cv=5)


def forest_votes(features: np.ndarray, labels: np.ndarray, **size: int) -> tuple[np.ndarray, np.ndarray]:
    """(rows, classes) the out-of-bag votes of trees of this `size`, and each feature's importance."""
    from sklearn.ensemble import RandomForestClassifier

    share = "sqrt" if features.shape[1] > 100 else 0.4
    forest = RandomForestClassifier(30, max_features=share, oob_score=True, random_state=0, **size)
    forest.fit(np.nan_to_num(features).clip(-1e30, 1e30), labels)
    return forest.oob_decision_function_, forest.feature_importances_


def skill(predicted: np.ndarray, labels: np.ndarray) -> float:
    """Cohen's kappa: 1 where all labels are predicted, and 0 where no more are than by chance."""
    size = max(predicted.max(), labels.max()) + 1
    chance = np.bincount(predicted, minlength=size) @ np.bincount(labels, minlength=size) / len(labels) ** 2
    return float(((predicted == labels).mean() - chance) / (1 - chance)) if chance < 1 else 0.0
