from pathlib import Path

import numpy as np

from plc_lightning.data.datasets.table import read_table_data
from plc_lightning.data.features import with_stored_features


def test_a_table_becomes_a_record_without_its_unlabelled_rows():
    rows = [f"r{n};{n % 2 * 10 + n % 3},5;{['007', '7'][n % 2] if n else ''}" for n in range(41)]
    Path("t.csv").write_text("\n".join(["id;size;Kind", *rows]))
    record = read_table_data("t.csv", label_column="kind", val_fraction=0.25, test_fraction=0)
    assert record.classes == ("7", "007")
    assert (len(record.train.labels), len(record.val.labels), record.test) == (30, 10, None)
    assert record.train.labels.tolist() == [1 - int(name) % 2 for name in record.train_names]
    assert ((record.train.inputs[:, 0] < 0) == record.train.labels).all()


def test_stored_features_need_only_a_column_of_labels():
    Path("t.csv").write_text("label\n" + "a\nb\n" * 10)
    np.save("x.npy", np.arange(20)[:, None])
    record = with_stored_features(read_table_data("t.csv", _features="x.npy"), Path("x.npy"))
    assert (record.train.inputs[:, 0] % 2).tolist() == record.train.labels.tolist()
