"""A column is known by what it does."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

from plc_lightning.data.intake.options import ReadingOptions
from plc_lightning.data.intake.reader import read_data
from plc_lightning.errors import InputError

ROWS = 240
RANDOM, TRUE = np.random.default_rng(0), np.arange(ROWS) % 3
HONEST = pd.DataFrame(4 * np.eye(3)[TRUE] + RANDOM.normal(size=(ROWS, 3))).add_prefix("x")
WORDS = np.array(["billing", "shipping", "login"])


def redrawn(labels, share):
    return np.where(RANDOM.random(ROWS) < share, RANDOM.integers(3, size=ROWS), labels)


GIVEN = redrawn(TRUE, 0.25)
VOTES = (
    RANDOM.multinomial(1, [1 / 3] * 3, ROWS) + RANDOM.integers(2, 5, (ROWS, 1)) * np.eye(3, dtype=int)[GIVEN]
)


def inputs(columns, labels=GIVEN, honest=HONEST, **options):
    found = read_data(
        honest.assign(**columns, label=labels),
        ReadingOptions.of({"encoder": "char-ngrams"} | options, encodes=False),
    ).inputs
    return [*found.media, *found.plain_columns]


@pytest.mark.parametrize(
    "columns",
    [
        {"a": WORDS[GIVEN], "b": 10 * GIVEN, "c": np.array([*"XYZ"])[GIVEN], "d": GIVEN > 0, "e": GIVEN % 2},
        dict(zip("abc", VOTES.T, strict=True)),
        dict(zip("abc", (VOTES / VOTES.sum(1, keepdims=True)).T, strict=True)),
        {
            "meta": [
                json.dumps({"name": WORDS[k], "job": "one two three four five", "at": n})
                for n, k in enumerate(GIVEN)
            ]
        },
    ],
    ids=["five that follow", "counts", "shares", "metadata"],
)
def test_what_was_certainly_made_by_the_labelling_is_left_out(columns):
    assert inputs(columns) == [*HONEST]
    assert set(inputs(columns, keep_columns=[*columns])) == {*HONEST, *columns}


@pytest.mark.parametrize(
    "columns",
    [
        {name: np.array([*"XYZ"])[redrawn(GIVEN, 0.08)] for name in "abcd"},
        {"a": np.array([*"XYZ"])[redrawn(GIVEN, 0.18)]},
        {name: 0.6 * (k == GIVEN) + 0.3 * RANDOM.random(ROWS) for k, name in enumerate("abc")},
        {name: 10 * GIVEN + RANDOM.normal(size=ROWS) for name in "ab"},
        {
            "a": [
                f"Filed under {WORDS[k]} by the desk on day {n} of the long year" for n, k in enumerate(GIVEN)
            ]
        },
    ],
    ids=["edited", "much edited", "scores", "measured", "quoted"],
)
def test_what_reproduces_disputed_labels_is_asked_about(columns):
    with pytest.raises(InputError, match=r"--ignore-column \w\b.*--keep-column \w\b") as error:
        inputs(columns)
    assert all(repr(name) in str(error.value) for name in columns) and "'x" not in str(error.value)
    assert inputs(columns, ignore_columns=[*columns]) == [*HONEST]
    assert set(inputs(columns, keep_columns=[*columns])) == {*HONEST, *columns}


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_good_features_of_right_labels_are_not_suspected(load):
    frame, labels = load(return_X_y=True, as_frame=True)
    assert inputs({}, labels, frame) == [*frame]


@pytest.mark.parametrize("scale", [1, 10_000], ids=["fractions", "whole numbers"])
@pytest.mark.parametrize("are_copies", [True, False], ids=["copies", "patients"])
def test_a_value_that_repeats_only_within_one_case_does_not_give_the_label(scale, are_copies):
    case = np.arange(ROWS) // 3
    frame = (HONEST.round(4) * scale).round(4 if scale == 1 else 0).iloc[case].reset_index(drop=True)
    others = {} if are_copies else {"pulse": RANDOM.normal(size=ROWS), "patient": case}
    assert inputs(others, TRUE[case], frame) == [*HONEST, *[*others][:1]]


def test_a_measurement_that_parts_the_classes_is_a_feature():
    frame, labels = load_iris(return_X_y=True, as_frame=True)
    assert inputs({}, labels == 0, frame) == [*frame]


def test_votes_that_were_partly_overruled_are_left_out_one_by_one():
    counts = RANDOM.multinomial(3, 0.6 * np.eye(3)[TRUE] + 0.4 / 3)
    labels, columns = (
        np.where(RANDOM.random(ROWS) < 0.5, TRUE, counts.argmax(1)),
        dict(zip("abc", counts.T, strict=True)),
    )
    assert inputs(columns, labels) == [*HONEST]
    assert inputs(columns, labels, keep_columns="a") == [*HONEST, "a"]


def test_counts_that_follow_the_true_class_are_features():
    true = TRUE % 2
    columns = {"logins": RANDOM.poisson(1 + 8 * (true == 0)), "complaints": RANDOM.poisson(0.3 + 4 * true)}
    assert inputs(columns, true ^ (np.arange(ROWS) % 33 == 0)) == [*HONEST, *columns]


@pytest.mark.parametrize(
    ("name", "is_label"),
    [
        *(
            (name, True)
            for name in ("true_label", "OldLabel", "y", "gold_standard", "groundtruth", "annotator1")
        ),
        *(
            (name, False)
            for name in ("prednisone", "offlabel_use", "gold_member", "ticket_class", "target_market")
        ),
    ],
)
def test_only_a_name_that_means_labels_counts_as_one(name, is_label):
    assert (name not in inputs({name: redrawn(TRUE, 0.5)})) == is_label


def test_one_feature_for_each_class_is_not_suspected():
    assert inputs({}, TRUE) == [*HONEST]


def test_names_are_an_input_if_their_spelling_tells_and_codes_never_are():
    stems = ["".join(RANDOM.choice([*"aeioulmnrst"], 6)) for _ in range(ROWS)]
    names = [
        stem + ending for stem, ending in zip(stems, np.array(["ville", "son", "corp"])[TRUE], strict=True)
    ]
    codes = [f"{WORDS[k]}_{n}" for n, k in enumerate(GIVEN)]
    assert inputs({"name": names, "nickname": stems, "file": codes}) == ["name", *HONEST]


def test_a_column_whose_rows_behave_as_groups_is_asked_about():
    herd = np.arange(ROWS) // 6
    alike = HONEST.iloc[herd].reset_index(drop=True) + 0.1 * RANDOM.normal(size=(ROWS, 3))
    columns = {"herd": [f"H{each}" for each in herd]}
    with pytest.raises(InputError, match=r"--group-column herd.*--group-column false"):
        inputs(columns, GIVEN[herd], alike)
    for answer in ("herd", False):
        assert inputs(columns, GIVEN[herd], alike, group_column=answer) == [*HONEST]


def test_a_few_numbered_people_are_asked_about_and_kinds_of_customer_are_not():
    with pytest.raises(InputError, match=r"'speaker' may say which rows belong together.*only 4 values"):
        inputs({"speaker": [f"S{row % 4}" for row in range(ROWS)]})
    assert "customer" in inputs({"customer": np.resize(["new", "old", "old", "lapsed"], ROWS)})
