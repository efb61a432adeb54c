import numpy as np
import pyarrow as pa
import pytest

from plc_lightning.data.files.numerals import read_numbers


def read(cells):
    notes = []
    found = read_numbers(pa.array(cells), "x", notes.append)
    return found and found.values, notes


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "-2", "", "0.125"],
        ["1234,5", "-2", "NA", "0,125"],
        ["1,234.5", "(2)", "n/a", ".125"],
        ["1.234,5", "2-", "#DIV/0!", "1,25E-1"],
        ["1\u00a0234,5 €", "−2", "?", " 0,125 "],
        ["$1234.50", "-２", "inf", "0.125"],
        [1234.5, -2, np.inf, 0.125],
    ],
)
def test_numbers_are_read_however_they_are_written(cells):
    numbers, notes = read(cells)
    np.testing.assert_array_equal(numbers, [1234.5, -2, np.nan, 0.125])
    assert not notes


@pytest.mark.parametrize(
    "cells",
    [
        ["1970-01-02", "1970-01-31T10:00:00Z"],
        ["02.01.1970", "31.01.1970"],
        ["1/2/1970", "1/31/1970 9:30"],
        ["2 Jan 1970", "31 January 1970"],
        ["Jan 2, 1970", "Jan 31, 1970"],
    ],
)
def test_dates_are_seconds(cells):
    assert read(cells)[0].tolist() == [86400, 30 * 86400]


def test_an_ambiguous_column_is_named_with_its_reading():
    numbers, notes = read(["1,234", "5"])
    assert numbers.tolist() == [1234, 5]
    assert notes == ["Column 'x' is ambiguous: '1,234' was read as 1234, with a decimal point."]


def test_a_stray_word_among_numbers_is_missing_and_named():
    numbers, notes = read(["1"] * 20 + ["about 3"])
    assert np.isnan(numbers).tolist() == [False] * 20 + [True]
    assert "'about 3'" in notes[0]


def test_words_are_not_numbers():
    assert read(["1", "2", "many", "few"] * 1000)[0] is None
