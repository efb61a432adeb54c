import numpy as np
import pandas as pd
import pytest
from evidence_cases import habit_table
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from plc_lightning import CleaningClassifier
from plc_lightning.errors import InputError


def noisy(rows=150):
    random, true = np.random.default_rng(0), np.arange(rows) % 3
    return random.normal(size=(rows, 3)) + 6 * np.eye(3)[true], true, (true + (np.arange(rows) % 5 == 0)) % 3


@pytest.mark.slow
def test_it_passes_scikit_learn_s_checks():
    results = check_estimator(CleaningClassifier())
    assert sum(each["status"] == "passed" for each in results) > 50


def test_in_a_pipeline_and_cross_validation_it_beats_what_it_wraps():
    X, true, y = noisy()
    plain = KNeighborsClassifier(1)
    cleaned, alone = (
        cross_val_predict(make_pipeline(StandardScaler(), each), X, y, cv=3)
        for each in (CleaningClassifier(plain), plain)
    )
    assert (cleaned == true).mean() > 0.97 > 0.9 > (alone == true).mean()


def test_checks_are_split_with_the_rows():
    frame, true = habit_table()
    X, trusted = frame.filter(like="x"), np.where(frame.index % 5 == 0, true, None)
    model = CleaningClassifier(KNeighborsClassifier())
    assert (cross_val_predict(model, X, frame.label, cv=2, params={"trusted": trusted}) == true).mean() > 0.93
    with pytest.raises(InputError, match="an item for each of the 300 rows"):
        model.fit(X, frame.label, trusted={0: "ash"})


def test_it_takes_what_its_estimator_takes():
    X, true, y = noisy()
    frame = pd.DataFrame({"label": X[:, 0], "girth": X[:, 1], "soil": np.where(X[:, 2] > 3, "wet", "dry")})
    columns = make_column_transformer((OneHotEncoder(), ["soil"]), remainder="passthrough")
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{label}x{word}" for word in random.integers(9, size=6)) for label in true]
    X[3, 1] = np.nan
    for estimator, rows in [
        (make_pipeline(columns, LogisticRegression()), frame.set_axis(frame.index[::-1])),
        (DecisionTreeClassifier(), X),
        (LinearSVC(), TfidfVectorizer().fit_transform(texts)),
    ]:
        model = CleaningClassifier(estimator).fit(rows, y)
        assert (model.labels_ == true).mean() > 0.96
        assert model.label_quality_[y != true].mean() < 0.2
        assert hasattr(model, "predict_proba") == hasattr(estimator, "predict_proba")


def test_checks_are_read_as_the_labels_are_spelt_and_typed(caplog):
    X, true, y = noisy()
    names, is_checked = np.array(["cat", "dog", "fox"]), np.arange(150) < 30
    model = CleaningClassifier().fit(X, y, trusted=np.where(is_checked, true, np.nan))
    assert model.classes_.tolist() == [0, 1, 2] and model.predict(X).dtype == y.dtype
    model.fit(X, names[y], trusted=["elephant", *np.char.title(names[true[1:30]]), *[None] * 120])
    assert model.classes_.tolist() == ["cat", "dog", "elephant", "fox"] and "'elephant'" in caplog.text
    with pytest.raises(InputError, match="not of the type of the labels"):
        model.fit(X, names[y], trusted=true)
