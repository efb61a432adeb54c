import numpy as np
import pytest
from torchvision import datasets

from plc_lightning.data.datasets.frozen_features import with_stored_features
from plc_lightning.data.datasets.torchvision_sets import read_cifar10, read_cifar100
from plc_lightning.errors import InputError


class StandInForCifar100:
    classes = tuple(f"class {number}" for number in range(100))

    def __init__(self, root, train):
        rows = 5200 if train else 100
        self.data = np.broadcast_to(np.array([1, 2, 3], np.uint8), (rows, 32, 32, 3)).copy()
        self.targets = [row // 52 for row in range(rows)]


@pytest.fixture
def cifar100(monkeypatch, tmp_path):
    monkeypatch.setattr(datasets, "CIFAR100", StandInForCifar100)
    return read_cifar100(tmp_path)


def test_the_last_five_thousand_are_the_validation_split(cifar100):
    assert [len(split.labels) for split in cifar100.splits.values()] == [200, 5000, 100]
    assert (cifar100.train.labels[-1], cifar100.val.labels[-1]) == (3, 99)
    assert cifar100.train.inputs[0, :, 0, 0].tolist() == [1, 2, 3]
    assert [cifar100.confusions[label] for label in (0, 4, 5, 99)] == [1, 0, 6, 95]


def test_stored_features_follow_the_splits_and_are_scaled_by_the_training_rows(cifar100, tmp_path):
    np.save("x.npy", np.arange(5300.0)[:, None])
    record = with_stored_features(cifar100, tmp_path / "x.npy")
    expected = (np.array([0, 200, 5200]) - 99.5) / np.arange(200).std()
    assert [float(split.inputs[0]) for split in record.splits.values()] == pytest.approx(expected)
    np.save("x.npy", np.zeros((5200, 1)))
    with pytest.raises(InputError, match="needs 5,300 rows"):
        with_stored_features(cifar100, tmp_path / "x.npy")


def test_a_missing_data_set_names_the_folder_and_the_setting(tmp_path):
    with pytest.raises(InputError, match=r"CIFAR10 is missing.*PLC_DATA"):
        read_cifar10(tmp_path, download=False)
