import pytest
import torch

from plc_lightning.correction.labels import MAX_CLASSES, MAX_ROWS, LabelBuffer
from plc_lightning.errors import InputError


def test_changes_are_logged_and_given_and_locked_labels_stay():
    own = torch.tensor([0, 2, 7])
    labels = LabelBuffer(own, 10, locked=torch.tensor([False, False, True]))
    assert labels.update(torch.tensor([2, 2, 2]), epoch=3) == 1
    assert labels.emptied_classes() == [0]
    assert labels.update(torch.tensor([0, 7, 7]), epoch=4) == 2
    assert labels.changes.tolist() == [[3, 0, 0, 2], [4, 0, 2, 0], [4, 1, 2, 7]]
    assert labels.current.tolist() == [0, 7, 7]
    assert labels.given.tolist() == own.tolist() == [0, 2, 7]


def test_state_of_other_given_labels_is_refused():
    with pytest.raises(InputError, match="other given labels"):
        LabelBuffer([0, 1], 2).load_state_dict(LabelBuffer([1, 1], 2).state_dict())


def test_sizes_past_the_limits_are_refused():
    with pytest.raises(InputError, match="20,000,000"):
        LabelBuffer(range(MAX_ROWS + 1), 2)
    with pytest.raises(InputError, match="30,000"):
        LabelBuffer([0, 1], MAX_CLASSES + 1)
