from pathlib import Path

import numpy as np
import pytest
from table_forms import noisy_frame

from plc_lightning.data.datasets.frozen_features import with_stored_features
from plc_lightning.data.datasets.table import read_table_data
from plc_lightning.errors import InputError


def test_a_table_becomes_a_record_without_its_unlabelled_rows():
    rows = [f"r{n};{n % 2 * 10 + n % 3},5;{['007', '7'][n % 2] if n else ''}" for n in range(41)]
    Path("t.csv").write_text("\n".join(["id;size;Kind", *rows]))
    record = read_table_data("t.csv", label_column="kind", val_fraction=0.25, test_fraction=0)
    assert record.classes == ("7", "007")
    assert (len(record.train.labels), len(record.val.labels), record.test) == (30, 10, None)
    assert record.train.labels.tolist() == [1 - int(name[1:]) % 2 for name in record.train_names]
    assert ((record.train.inputs[:, 0] < 0) == record.train.labels).all()


def test_stored_features_need_only_a_column_of_labels():
    Path("t.csv").write_text("label\n" + "a\nb\n" * 10)
    np.save("x.npy", np.arange(20)[:, None])
    record = with_stored_features(read_table_data("t.csv", _features="x.npy"), Path("x.npy"))
    assert record.train.inputs[:, 0].diff().min() > 0
    assert (record.train.rows % 2).tolist() == record.train.labels.tolist()


def own_table():
    """Rows 0 to 59 train, 60 to 74 validate and the rest test. A third of the rows have a true label."""
    frame, true = noisy_frame()
    truth = [label if row % 3 == 0 else None for row, label in enumerate(true)]
    return frame.assign(part=["train"] * 60 + ["val"] * 15 + ["test"] * 15, truth=truth)


def read(frame, **options):
    frame.to_csv("t.csv", index=False)
    return read_table_data("t.csv", **{"split_column": "part", "true_label_column": "truth", **options})


def tensors(record):
    return [(split.inputs.tolist(), split.labels.tolist()) for split in record.splits.values()]


def test_a_split_column_and_separate_files_give_the_same_record():
    frame = own_table()
    frame[60:75].drop(columns=["truth", "id"]).iloc[:, ::-1].to_parquet("val.parquet")
    frame[75:].to_excel("test.xlsx", index=False)
    files = read(frame[:60], val_path="val.parquet", test_path="test.xlsx")
    assert tensors(files) == tensors(read(frame))
    assert [len(split.labels) for split in files.splits.values()] == [60, 15, 15]
    assert (files.key_column, files.train_names) == ("id", [str(n) for n in range(100, 160)])


def test_statistics_come_from_the_training_rows_alone():
    frame = own_table()
    other = frame.copy()
    other.loc[60:, ["x", "colour"]] = [1000.0, "#0000ff"]
    assert tensors(read(other))[0] == tensors(read(frame))[0]
    assert read(other).train.inputs[:, 0].mean().abs() < 1e-6


def test_true_labels_reach_the_audit_and_nothing_else():
    frame = own_table()
    record = read(frame)
    assert record.true_labels.tolist() == [0, -1, -1] * 20
    assert tensors(record) == tensors(read(frame.drop(columns="truth"), true_label_column=None))
    assert not (record.train_is_clean or record.test_is_clean)


def test_a_split_is_scored_on_true_labels_only_when_asked():
    frame = own_table()
    record = read(frame, score_on_true_labels="test")
    assert (record.test.labels.tolist(), record.test_is_clean, record.val_is_clean) == ([0] * 5, True, False)
    assert tensors(record)[:2] == tensors(read(frame))[:2]


def test_labels_can_be_declared_clean():
    record = read(own_table(), true_label_column=None, clean=True)
    assert record.train_is_clean and record.val_is_clean and record.test_is_clean


def test_a_forgotten_column_of_true_labels_is_named_with_the_config_key(caplog):
    frame, true = noisy_frame()
    record = read(frame.assign(truth=true), split_column=None, true_label_column=None)
    assert "data.true_label_column" in caplog.text and "truth" not in record.preprocessing.columns


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clean": True}, "includes train, but 2 labels differ"),
        ({"clean": ["tset"]}, "Give true, or some of"),
        ({"split_column": "x"}, "line 2, has .* which is no split"),
        ({"test_path": "t.csv"}, "has test rows of its own"),
        ({"true_label_column": "label"}, "data.clean=true"),
        ({"true_label_column": "colour"}, "Spell both columns alike"),
        ({"true_label_column": None, "score_on_true_labels": True}, "needs data.true_label_column"),
        ({"label_column": "kind"}, "data.label_column"),
        ({"_encoder": "some/model"}, "data.image_column or data.text_column"),
    ],
)
def test_settings_that_do_not_fit_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        read(own_table(), **options)


def test_a_column_named_split_can_be_declared_a_feature():
    frame = own_table()[["x", "part", "label"]].rename(columns={"part": "split"})
    assert read(frame, split_column=False, true_label_column=None).train.inputs.shape == (72, 4)
