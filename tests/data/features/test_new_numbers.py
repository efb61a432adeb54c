"""New rows are read as the training rows were, and one that is far from them is named."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from plc_lightning.data.features.columns import NumberColumn
from plc_lightning.data.features.row_inputs import RowInputs, find_inputs
from plc_lightning.data.features.unusual_values import far_off, far_rows, unparsed
from plc_lightning.data.files.formats.tables import read_table
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.numerals import Numbers, read_numbers
from plc_lightning.errors import InputError

KILOS = np.random.default_rng(0).normal(5, 1.5, 400).clip(1.1)
DAYS = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(40) * 7, "D"))


def fitted(values, name="x", notation="point"):
    return NumberColumn(name, notation).fit(np.asarray(values, float))


def read(columns, **cells):
    found = find_inputs(LabelledTable(pa.table(cells), "label"), {}, numbers=columns)
    return {name: each.values.tolist() for name, each in found.numbers.items()}


def far(column, values):
    inputs = RowInputs(numbers={"x": Numbers(np.asarray(values, float), column.notation)})
    assert far_off([column], inputs) == ["x"] * (len(far_rows([column], inputs)) > len(values) / 2)
    return [*far_rows([column], inputs)]


@pytest.mark.parametrize("rows", [1, 2, 9, 100])
@pytest.mark.parametrize("weight", [fitted(KILOS), fitted([0, 9000]), NumberColumn("x", "point")])
def test_one_decimal_comma_changes_no_other_cell(weight, rows):
    columns = [weight, fitted(range(20, 60), "y")]
    assert read(columns, x=["5.123"] * rows, y=["35,5"] + ["40"] * (rows - 1)) == {
        "x": [5.123] * rows,
        "y": [35.5] + [40] * (rows - 1),
    }
    assert read([weight], x=["3,5"] + ["5.123"] * rows)["x"] == [3.5] + [5.123] * rows


def test_a_table_in_another_notation_is_followed_where_that_fits_the_training_rows():
    columns = [fitted(KILOS), fitted([1000, 3000], "price"), fitted([20, 60], "y")]
    assert read(columns, x=["5.123", "4.000"], price=["1.500", "2.250"], y=["35,5", "40,25"]) == {
        "x": [5.123, 4],
        "price": [1500, 2250],
        "y": [35.5, 40.25],
    }
    assert read(columns[:1], x=["5,123", "4,5", "3,25"])["x"] == [5.123, 4.5, 3.25]
    assert read(columns[:2], x=["5,123", "4,000"], price=["1.500", "2.250"]) == {
        "x": [5.123, 4],
        "price": [1500, 2250],
    }
    assert read(columns[1:2], price=["1.500", "2.250"]) == {"price": [1.5, 2.25]}


def test_one_date_in_another_order_changes_no_other():
    column, day = fitted([0, 1e7], notation="dmy"), 86_400
    assert read([column], x=["02/01/1970", "01/31/1970"])["x"] == [day, 30 * day]
    assert read([column], x=["01/02/1970", "01/31/1970", "01/21/1970"])["x"] == [day, 30 * day, 20 * day]


@pytest.mark.parametrize("written", ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
@pytest.mark.parametrize("dates", [DAYS, DAYS.dt.date, DAYS + pd.Timedelta(minutes=90)])
def test_a_run_on_stored_dates_takes_them_as_text(dates, written):
    dates.to_frame("x").to_parquet("t.parquet")
    trained = read_numbers(read_table(Path("t.parquet"), labels_optional=True).cells["x"], "x", print)
    column, text = (
        fitted(trained.values, notation=trained.notation),
        [each.strftime(written) for each in dates],
    )
    from_a_release = NumberColumn("x", "point", column.mean, column.std)
    for each in (column, from_a_release):
        assert read([each], x=text)["x"] == trained.values.tolist()
        with pytest.raises(InputError, match=r"'01/02/2024' in 'x'.*as 2024-01-31"):
            read([each], x=["01/02/2024"])


def test_a_date_is_no_number():
    table = LabelledTable(pa.table({"x": ["2024-01-31"] + ["5"] * 20}), "label")
    assert [*unparsed(find_inputs(table, {}, numbers=[fitted(KILOS)]))] == [0]


@pytest.mark.parametrize(
    ("training", "usual", "other"),
    [
        (KILOS, 11, 5000),
        (KILOS, 0.6, 50),
        (KILOS, 0, -999),
        (KILOS * 1000, 700, 5),
        (-KILOS * 1000, -700, -5),
        ([*KILOS, 999_999], 999_999, 5000),
        ([2019, 2020] * 50, 2031, 24),
        ([0, 1] * 50, 2, 100),
    ],
)
def test_a_single_far_row_is_found(training, usual, other):
    assert far(fitted(training), [usual, other, np.nan, usual]) == [1]


@pytest.mark.parametrize(
    "draw",
    [
        lambda random, rows: random.lognormal(0, 1, rows),
        lambda random, rows: random.lognormal(8, 2, rows),
        lambda random, rows: random.pareto(1.5, rows),
        lambda random, rows: random.exponential(1, rows) * (random.random(rows) < 0.03),
        lambda random, rows: random.standard_t(3, rows),
    ],
)
def test_the_tail_of_a_skewed_column_is_not_far(draw):
    random = np.random.default_rng(0)
    column = fitted(training := draw(random, 400))
    assert not far(column, training)
    assert len(far(column, draw(random, 20_000))) <= 4


def test_a_later_date_counts_as_the_last_of_the_training_rows():
    days = 86_400.0 * np.arange(20_000, 20_030)
    later = NumberColumn("day", "ymd").fit(days).standardised(days[-1] + [0, 1e6, 1e8])
    assert later[0] > 1 and later.tolist() == [later[0]] * 3


def test_a_batch_in_other_units_is_far_but_not_one_that_has_moved_on():
    assert len(far(fitted(KILOS), KILOS[:50] * 2.2)) == 50
    assert not far(fitted(KILOS), KILOS[KILOS > 7])
    assert not far(fitted(range(1, 366)), range(366, 731))
    assert far(fitted([0, 1e7], notation="ymd"), [1e9, 1.7e12, 2e9]) == [1]


def test_a_run_that_stored_no_range_still_knows_other_units():
    assert far(replace(fitted(KILOS), span=None), [5, 40, 5000]) == [2]
