"""Nothing that scores may have been trained on."""

import numpy as np
import pandas as pd
import pytest

from plc_lightning.data.datasets.table import read_table_data
from plc_lightning.errors import InputError

RANDOM = np.random.default_rng(0)
ROWS = (
    pd.DataFrame(RANDOM.normal(size=(100, 12)).round(3))
    .add_prefix("x")
    .assign(label=RANDOM.choice(["a", "b"], 100))
)


def origins(frame, **options):
    """For each split, which of ROWS its rows were made from."""
    frame.to_csv("t.csv", index=False)
    record = read_table_data("t.csv", **options)
    return record, [set(frame.index[split.rows.numpy()]) for split in record.splits.values()]


def assert_apart(parts):
    assert sorted(row for part in parts for row in part) == [*range(100)] and [*map(len, parts)] == [
        80,
        10,
        10,
    ]


def test_copies_and_near_copies_stay_in_one_split():
    assert_apart(origins(pd.concat([ROWS, ROWS, ROWS.assign(x0=ROWS.x0 + 0.01)]))[1])


def test_copies_are_found_in_stored_features_too():
    np.save("x.npy", np.tile(ROWS.drop(columns="label").to_numpy(), (2, 1)))
    assert_apart(origins(pd.concat([ROWS[["label"]]] * 2), _features="x.npy")[1])


@pytest.mark.parametrize(
    ("name", "options"), [("Patient", {}), ("order_id", {}), ("herd", {"group_column": "herd"})]
)
def test_a_group_stays_in_one_split_and_is_no_feature(name, options):
    frame = pd.concat([ROWS] * 3)
    frame = frame.assign(
        **{name: frame.index * 7}, x0=RANDOM.normal(size=300) * 9, x1=RANDOM.normal(size=300)
    )
    frame.iloc[:, 2:12] = RANDOM.normal(size=(300, 10))
    record, parts = origins(frame, **options)
    assert_apart(parts)
    assert name not in record.preprocessing.columns
    train, _, test = origins(frame, group_column=False)[1]
    assert train & test


def test_test_rows_that_repeat_training_rows_do_not_score(caplog):
    ROWS[60:].to_csv("test.csv", index=False)
    ROWS[:80].to_csv("t.csv", index=False)
    record = read_table_data("t.csv", test_path="test.csv", val_fraction=0)
    assert len(record.test.labels) == 20 and "20 test rows that repeat" in caplog.text
    with pytest.raises(InputError, match="Every test row repeats"):
        read_table_data("t.csv", test_path="t.csv", val_fraction=0)


def test_too_few_groups_to_draw_from_are_named():
    with pytest.raises(InputError, match="only 3 groups"):
        origins(ROWS.assign(herd=ROWS.index % 3), group_column="herd")


def test_a_group_that_spans_the_user_s_own_split_does_not_score(caplog):
    frame = ROWS.assign(patient=ROWS.index // 4, split=np.where(ROWS.index >= 78, "test", "train"))
    assert origins(frame, val_fraction=0)[1][1] == set(range(80, 100))
    assert "2 test rows that share a value of 'patient' with training rows" in caplog.text
    frame["split"] = np.where(ROWS.index % 4, "train", "test")
    with pytest.raises(InputError, match=r"Every test row shares a value of 'patient'.*group_column=false"):
        origins(frame)
