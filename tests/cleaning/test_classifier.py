import numpy as np
import pandas as pd
import pytest
import sklearn
from evidence_cases import habit_table
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator
from sklearn.utils.validation import has_fit_parameter

from plc_lightning import CleaningClassifier
from plc_lightning.cleaning.estimator.wrapped import seen_features
from plc_lightning.errors import InputError


def noisy(rows=150):
    random, true = np.random.default_rng(0), np.arange(rows) % 3
    return random.normal(size=(rows, 3)) + 6 * np.eye(3)[true], true, (true + (np.arange(rows) % 5 == 0)) % 3


@pytest.mark.slow
def test_it_passes_scikit_learn_s_checks():
    results = check_estimator(CleaningClassifier())
    assert sum(each["status"] == "passed" for each in results) > 50


@pytest.mark.slow
def test_in_a_pipeline_and_cross_validation_it_beats_what_it_wraps():
    X, true, y = noisy()
    plain = KNeighborsClassifier(1)
    cleaned, alone = (
        cross_val_predict(make_pipeline(StandardScaler(), each), X, y, cv=3)
        for each in (CleaningClassifier(plain), plain)
    )
    assert (cleaned == true).mean() > 0.97 > 0.9 > (alone == true).mean()


@pytest.mark.slow
def test_checks_are_split_with_the_rows():
    frame, true = habit_table()
    X, trusted = frame.filter(like="x"), np.where(frame.index % 5 == 0, true, None)
    model = CleaningClassifier(KNeighborsClassifier())
    assert (cross_val_predict(model, X, frame.label, cv=2, params={"trusted": trusted}) == true).mean() > 0.93
    with pytest.raises(InputError, match="an item for each of the 300 rows"):
        model.fit(X, frame.label, trusted={0: "ash"})


@pytest.mark.slow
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


@pytest.mark.slow
def test_checks_are_read_as_the_labels_are_spelt_and_typed(caplog):
    X, true, y = noisy()
    names, is_checked = np.array(["cat", "dog", "fox"]), np.arange(150) < 30
    model = CleaningClassifier().fit(X, y, trusted=np.where(is_checked, true, np.nan))
    assert model.classes_.tolist() == [0, 1, 2] and model.predict(X).dtype == y.dtype
    model.fit(X, names[y], trusted=["elephant", *np.char.title(names[true[1:30]]), *[None] * 120])
    assert model.classes_.tolist() == ["cat", "dog", "elephant", "fox"] and "'elephant'" in caplog.text
    with pytest.raises(InputError, match="not of the type of the labels"):
        model.fit(X, names[y], trusted=true)


def of_three_columns(last):
    return make_pipeline(make_column_transformer((StandardScaler(), [0, 1, 2])), last)


@pytest.mark.parametrize(
    ("estimator", "right"),
    [
        (of_three_columns(LogisticRegression()), 0.96),
        (GridSearchCV(of_three_columns(DecisionTreeClassifier(random_state=0)), {}, cv=2), 0.96),
        # An ensemble shows no features, so only its probabilities judge.
        (VotingClassifier([("only", of_three_columns(LogisticRegression()))], voting="soft"), 0.95),
    ],
)
def test_a_column_that_the_estimator_leaves_out_plays_no_part(estimator, right):
    X, true, y = noisy()
    leaky, plain = (
        CleaningClassifier(estimator, random_state=0).fit(np.c_[X, each * np.eye(3)[y]], y) for each in (1, 0)
    )
    assert (leaky.labels_ == plain.labels_).all() and (leaky.labels_ == true).mean() > right


def test_right_labels_stay_where_only_the_estimator_sees_their_pattern():
    X = np.random.default_rng(2).integers(3, size=(400, 4))
    assert (
        CleaningClassifier(DecisionTreeClassifier(random_state=0)).fit(X, X.sum(1) % 2).labels_
        == X.sum(1) % 2
    ).mean() > 0.97


def test_a_step_that_learns_from_the_labels_does_not_write_them_into_the_features():
    X, y = np.random.default_rng(0).normal(size=(60, 50)), np.arange(60) % 2
    estimator = make_pipeline(LinearDiscriminantAnalysis(), LogisticRegression())
    assert abs(np.corrcoef(estimator[0].fit_transform(X, y)[:, 0], y)[0, 1]) > 0.8
    assert abs(np.corrcoef(seen_features(estimator, X, y, 0)[:, 0], y)[0, 1]) < 0.4


@pytest.mark.parametrize("kind", ["records", "kernel", "words", "flags"])
def test_it_makes_no_guess_about_its_input(kind):
    X, true, y = noisy()
    # The estimator refuses any fold that holds the one row with this word.
    words = np.c_[np.array(["a.jpg", "b.jpg", "c.jpg"], object)[true], ["rare", *["usual"] * 149], X]
    encoder = make_column_transformer((OneHotEncoder(), [0, 1]), remainder="passthrough")
    estimator, rows = {
        "records": (
            make_pipeline(DictVectorizer(sparse=False), LinearSVC()),
            [dict(enumerate(row)) for row in X],
        ),
        "kernel": (SVC(kernel="precomputed"), X @ X.T),
        "words": (make_pipeline(encoder, LogisticRegression()), words),
        "flags": (LogisticRegression(), pd.DataFrame(X > 3, columns=["train", "test", "user_id"])),
    }[kind]
    assert (CleaningClassifier(estimator).fit(rows, y).labels_ == true).mean() > 0.96


def test_hard_answers_alone_overturn_no_label(caplog):
    X, true, _ = noisy()
    X += np.random.default_rng(1).normal(scale=3, size=X.shape)
    tree = VotingClassifier([("only", of_three_columns(DecisionTreeClassifier()))], voting="soft")
    assert (CleaningClassifier(tree).fit(X, true).labels_ == true).all()
    assert "No labels are judged" in caplog.text


class Recording(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        # As XGBoost does.
        assert np.unique(y).tolist() == list(range(max(y) + 1))
        self.weights_ = sample_weight
        return super().fit(X, y, sample_weight)


def test_no_class_is_emptied():
    X, true, _ = noisy()
    y = 2 * true
    y[:2], y[2:10] = 1, 3
    model = CleaningClassifier(Recording()).fit(X, y)
    assert np.bincount(model.labels_)[[1, 3]].tolist() == [2, 5]
    assert model.predict_proba(X).shape == (150, 5)


def test_weights_reach_the_estimator_with_and_without_routing():
    (X, _, y), weights = noisy(60), np.linspace(1, 2, 60)
    model = CleaningClassifier(Recording()).fit(X, y, sample_weight=weights)
    assert (model.estimator_.weights_ == weights).all() and has_fit_parameter(model, "sample_weight")
    with sklearn.config_context(enable_metadata_routing=True):
        own = Recording().set_fit_request(sample_weight="cost").set_score_request(sample_weight=False)
        passed = {"cost": weights, "trusted": [None] * 60}
        split = [(np.arange(40), np.arange(40, 60))]
        found = cross_validate(CleaningClassifier(own), X, y, cv=split, params=passed, return_estimator=True)
    assert (found["estimator"][0].estimator_.weights_ == weights[:40]).all()


def test_an_ensemble_resamples_for_an_estimator_that_takes_no_weights():
    X, true, y = noisy(90)
    bagged = BaggingClassifier(CleaningClassifier(KNeighborsClassifier()), n_estimators=1, random_state=0)
    assert bagged.fit(X, y).score(X, true) > 0.9
