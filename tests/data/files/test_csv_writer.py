import csv
from pathlib import Path

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from plc_lightning.data.files import csv_writer
from plc_lightning.data.files.csv_writer import write_csv

CELLS = st.text(st.sampled_from('a ,;"\r\n=猫'), max_size=4)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=6))
def test_any_text_is_read_back_as_it_was_written(rows):
    columns = [pa.array(cells[1:], pa.string()) for cells in zip(*rows, strict=True)]
    write_csv(Path("t.csv"), pa.table(columns, names=rows[0]), keep_formulas=True)
    with Path("t.csv").open(encoding="utf-8", newline="") as file:
        assert [*map(tuple, csv.reader(file))] == rows


def test_text_is_kept_from_running_and_numbers_are_left_alone(monkeypatch):
    monkeypatch.setattr(csv_writer, "BATCH_CELLS", 2)
    write_csv(Path("t.csv"), pa.table({"=name": ["=1+1", "a,b", None], "x": [-float("inf"), -2.0, 0.5]}))
    assert Path("t.csv").read_bytes() == b"'=name,x\n'=1+1,-inf\n\"a,b\",-2\n,0.5\n"
