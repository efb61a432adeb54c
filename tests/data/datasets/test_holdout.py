import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from plc_lightning.data.datasets.holdout import hold_out
from plc_lightning.errors import InputError


def split_rows(labels, val_fraction, test_fraction, **options):
    labels = torch.tensor(labels)
    classes = [str(number) for number in range(labels.max() + 1)]
    return hold_out(torch.arange(len(labels)), labels, classes, val_fraction, test_fraction, **options)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(0, 9), min_size=1, max_size=80), st.floats(0, 0.49), st.floats(0, 0.49))
def test_every_row_lands_once_with_its_label_and_every_class_is_trained_on(labels, val, test):
    record = split_rows(labels, val, test)
    splits = [split for split in (record.train, record.val, record.test) if split]
    pairs = [pair for s in splits for pair in zip(s.inputs.tolist(), s.labels.tolist(), strict=True)]
    assert sorted(pairs) == list(enumerate(labels))
    assert set(record.train.labels.tolist()) == set(labels)
    assert record.train_names == [str(row) for row in sorted(record.train.inputs.tolist())]


def test_classes_are_split_in_proportion():
    record = split_rows([0] * 950 + [2] * 50 + [7], 0.1, 0.2)
    assert record.val.labels.bincount().tolist() == [95, 0, 5]
    assert record.test.labels.bincount().tolist() == [190, 0, 10]
    assert not (record.train_is_clean or record.val_is_clean or record.test_is_clean)


def test_many_small_classes_still_give_the_fraction():
    assert len(split_rows(list(range(100)) * 3, 0.1, 0).val.labels) == 30


def test_the_split_does_not_follow_the_training_seed():
    rows = []
    for seed in (0, 1):
        torch.manual_seed(seed)
        rows.append(split_rows([0, 1] * 50, 0.2, 0.2).val.inputs.tolist())
    assert rows[0] == rows[1]


def test_zero_fractions_keep_every_row_and_name():
    record = split_rows([1, 0], 0, 0, names=["b", "a"])
    assert (record.val, record.test, record.train_names) == (None, None, ["b", "a"])


@pytest.mark.parametrize("fractions", [(-0.1, 0), (0.5, 0.5), (10, 0), (float("nan"), 0)])
def test_impossible_fractions_are_refused(fractions):
    with pytest.raises(InputError, match="add up to less than 1"):
        split_rows([0, 1], *fractions)
