import numpy as np
import pyarrow as pa
import pytest

from plc_lightning.data.features.columns import CLIP, MAX_CATEGORIES
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.files import arrays
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.intake.columns import choose_inputs
from plc_lightning.data.intake.options import ReadingOptions
from plc_lightning.errors import InputError


def choose(**cells):
    table, notes = LabelledTable(pa.table(cells), "label"), []
    return choose_inputs(table, np.arange(len(table.cells)) % 2, ReadingOptions(), notes.append), " ".join(
        notes
    )


def read(fitted_rows=None, **cells):
    inputs = choose(**cells)[0]
    encoded = (pipeline := FeaturePipeline.choose(inputs)).encode(inputs, "cpu")
    rows = np.arange(len(next(iter(cells.values())))) if fitted_rows is None else fitted_rows
    return pipeline.fit(encoded, rows).matrix(encoded)


def test_a_worked_table():
    features = read(size=["1", "3", "", "2"], colour=["red", " Red.", "RED", "blue"])
    z = 1.5**0.5
    expected = [[-z, 0, 1, 0], [z, 0, 1, 0], [0, 1, 1, 0], [0, 0, 0, 1]]
    np.testing.assert_allclose(features, expected, atol=1e-6)


def test_columns_that_say_nothing_or_give_the_label_away_are_named_and_left_out():
    rows = range(40)
    inputs, notes = choose(
        PassengerId=[n * 7 for n in rows],
        no=list(rows),
        code=[f"c{n}" for n in rows],
        site=["x"] * 40,
        empty=[""] * 40,
        kind=["even", "odd"] * 20,
        vector=[[1.0]] * 40,
        grid=[n * n for n in rows],
    )
    assert inputs.plain_columns == ["grid"]
    assert "identify rows: 'PassengerId', 'no', 'code'" in notes
    assert "constant: 'site', 'empty'" in notes
    assert "mistakes included: 'kind'" in notes
    assert "nor text: 'vector'" in notes


def test_rare_categories_share_one_feature():
    features = read(town=[f"t{n % 200}" for n in range(1000)])
    assert features.shape == (1000, MAX_CATEGORIES + 1)
    assert (features.sum(1) == 1).all()


def test_one_wild_value_does_not_flatten_the_rest():
    features = read(x=[1.0, 3.0] * 50 + [1e300])[:, 0]
    assert features[[0, 1, -1]].tolist() == [-1, 1, CLIP]


def test_too_many_values_are_refused(monkeypatch):
    monkeypatch.setattr(arrays, "MAX_FEATURE_VALUES", 3)
    with pytest.raises(InputError, match="past the limit"):
        read(x=[1, 5, 2, 9])


@pytest.mark.parametrize(
    "values",
    [
        ["#ff0000", "#00ff00"],
        ["#1", "#2"],
        ["#news", "#sport"],
        ["None", "NA"],
        ["-", "--"],
        ["$5", "€5"],
        ["A", "a"],
        ["2020-01-01 09:00", "2020-01-01 17:00"],
    ],
)
def test_a_column_whose_cells_differ_is_never_constant(values):
    features = read(x=values * 2 + values[::-1] * 2)
    assert (features[0] != features[1]).any()
    assert (features[0] == features[2]).all()


def test_fitted_statistics_come_from_the_chosen_rows_alone():
    table = pa.table({"size": ["1,0", "3,0", "8,5", ""] * 2, "colour": ["red", "blue", "pink", "red"] * 2})
    features = read(np.array([0, 1]), **table.to_pydict())
    assert features.tolist() == [[-1, 1, 0], [1, 0, 1], [6.5, 0, 0], [0, 1, 0]] * 2
