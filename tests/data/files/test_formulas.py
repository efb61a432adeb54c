import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plc_lightning.data.files.formulas import escape, neutralise, unescape


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "-1\n=2", "-inf"])
def test_a_formula_is_neutralised(cell):
    assert neutralise(pa.array([cell])).to_pylist() == [escape(cell)] == [f"'{cell}"]


@pytest.mark.parametrize("cell", ["-1", "+1", "-1.5e-3", "-1,5", "-.5", "-5%", "-", "+", "a=b", "'a", ""])
def test_numbers_and_text_are_left_alone(cell):
    assert neutralise(pa.array([cell])).to_pylist() == [escape(cell)] == [cell]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("'=+-@ \t\n1a.", max_size=5))
def test_neutralising_does_not_compound_and_escaping_is_reversible(cell):
    once = neutralise(pa.array([cell]))
    assert neutralise(once).equals(once)
    assert unescape(escape(cell)) == cell
    assert neutralise(pa.array([escape(cell)])).to_pylist() == [escape(cell)]
