from pathlib import Path

import pandas as pd
import pytest

from plc_lightning.data.intake.options import ReadingOptions
from plc_lightning.data.intake.source import open_source
from plc_lightning.errors import InputError


def splits(split_column=None, **columns):
    found = open_source(
        pd.DataFrame({**columns, "label": "a"}), ReadingOptions(split_column=split_column)
    ).table.splits
    return None if found is None else found.tolist()


@pytest.mark.parametrize(
    "column",
    [
        {"split": ["TRAIN", " holdout"]},
        {"Usage": ["Training", "PrivateTest"]},
        {"train_test": ["train", "test"]},
        {"anything": ["training set", "test_data"]},
        {"is_test": [0, 1]},
        {"isTrain": [True, False]},
        {"holdout": ["", "x"]},
        {"is_train": ["yes", "no"], "is_test": [False, True]},
    ],
)
def test_a_test_split_is_found_however_it_is_marked(column):
    assert splits(**column) == ["train", "test"]
    assert splits(False, **column) is None


@pytest.mark.parametrize(
    "column",
    [
        {"vehicle": ["train", "bus"]},
        {"server": ["dev", "test"]},
        {"fold": [0, 1]},
        {"split": ["train"] * 2},
    ],
)
def test_a_feature_is_no_split(column):
    assert splits(**column) is None


@pytest.mark.parametrize(
    "column",
    [
        {"split": ["train", "test", ""]},
        {"part": ["train", "test", "tset"]},
        {"set": ["train", "extra"]},
        {"split": [0, 1]},
        {"is_valid": [0, 1]},
        {"test": [0, 1]},
        {"is_val": [0, 1], "is_test": [1, 0]},
    ],
)
def test_a_doubtful_column_is_refused(column):
    with pytest.raises(InputError, match="--split-column false"):
        splits(**column)


@pytest.mark.parametrize(
    ("name", "trains", "tests"),
    [
        ("split", "tr", "te"),
        ("set", "tr", "te"),
        ("part", "trn", "tst"),
        ("test", "no", "yes"),
        ("test_flag", 0, 1),
        ("training", 1, 0),
        ("partition", 0, 2),
        ("source", "train.csv", "test.csv"),
        ("set", "train2017", "test2017"),
    ],
)
def test_a_split_in_another_spelling_is_read_or_asked_about_and_the_advice_works(name, trains, tests):
    column, expected = {name: [trains] * 7 + [tests] * 3}, ["train"] * 7 + ["test"] * 3
    if name != "split":
        with pytest.raises(InputError, match=f"--split-column {name}; --split-column false"):
            splits(**column)
    assert splits(None if name == "split" else name, **column) == expected
    assert splits(False, **column) is None


def test_a_column_with_a_split_s_name_that_the_labels_depend_on_is_a_feature():
    frame = pd.DataFrame({"usage": ["home"] * 70 + ["office"] * 30, "label": ["a"] * 60 + ["b"] * 40})
    assert open_source(frame, ReadingOptions()).table.splits is None


@pytest.mark.parametrize(
    ("label", "named", "split"), [("a", None, None), ("a", "split", "test"), ("", None, "train")]
)
def test_an_unknown_split_of_a_data_set_is_asked_about_if_it_has_labels(label, named, split):
    Path("hub/data").mkdir(parents=True)
    for name, labels in (("train", ["a", "b"]), ("ood", [label] * 2)):
        pd.DataFrame({"x": [1, 2], "label": labels}).to_parquet(f"hub/data/{name}-00000-of-00001.parquet")
    if split is None:
        with pytest.raises(InputError, match=r"'ood'.*--split-column split.*--split-column false"):
            open_source("hub", ReadingOptions())
    else:
        assert (
            open_source("hub", ReadingOptions(split_column=named)).table.splits.tolist()
            == [split] * 2 + ["train"] * 2
        )
