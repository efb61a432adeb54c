import pandas as pd
import pytest

from plc_lightning.data.files.formats.tables import read_table
from plc_lightning.errors import InputError


def splits(split_column=None, **columns):
    found = read_table(pd.DataFrame({**columns, "label": "a"}), split_column=split_column).splits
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
        {"test": [0, 1]},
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
        {"is_val": [0, 1], "is_test": [1, 0]},
    ],
)
def test_a_doubtful_column_is_refused(column):
    with pytest.raises(InputError, match="--split-column false"):
        splits(**column)
