import pyarrow as pa
import pytest

from plc_lightning.data.files.classes import MAX_CLASSES, number_classes
from plc_lightning.errors import InputError


def number(labels):
    notes = []
    classes, numbers = number_classes(pa.array(labels), notes.append)
    return classes, numbers.tolist(), " ".join(notes)


def test_odd_labels_stay_distinct_and_blank_ones_are_unlabelled():
    assert number(["NA", "None", "007", "7", "猫", "", " ", "10"]) == (
        ["7", "10", "007", "NA", "None", "猫"],
        [3, 4, 2, 0, 5, -1, -1, 1],
        "",
    )


def test_spellings_that_look_the_same_are_one_class_under_the_commonest():
    classes, numbers, notes = number(["café ", "café", "cafe\u0301", "café", "tea"])
    assert (classes, numbers) == (["café", "tea"], [0, 0, 0, 0, 1])
    assert "one class: 'café ', 'café'" in notes


def test_spellings_are_one_class_but_for_single_letters():
    classes, numbers, notes = number(["a", "A", "1", "1.0", "Cat", "cat", "cat", "CAT."])
    assert classes == ["1", "A", "a", "cat"] and list(numbers) == [2, 1, 0, 0, 3, 3, 3, 3]
    assert "different classes: 'A', 'a'." in notes


def test_the_class_limit_is_reached_but_not_passed():
    assert len(number([str(n) for n in range(MAX_CLASSES)] * 2)[0]) == MAX_CLASSES >= 5000
    with pytest.raises(InputError, match="the limit"):
        number([str(n) for n in range(MAX_CLASSES + 1)] * 2)


def test_a_column_of_unique_values_is_not_labels():
    with pytest.raises(InputError, match="Nearly every label is unique"):
        number([str(n) for n in range(100)] + ["1"])
