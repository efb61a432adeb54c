"""An export's predict.py gives each row its own answer, or refuses and says why."""

import json
import math
import os
from contextlib import chdir
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from jobs import train

from plc_lightning import predict
from plc_lightning.predicting.export.folder import write_export
from plc_lightning.predicting.export.standalone import Model, open_graph, read_number

TEXTS = ["refund my invoice", "parcel, courier", 'a "locked" account']


def exported(folder, frame, *options):
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLC_CACHE", str(folder / "cache"))
        frame.to_csv("t.csv", index=False)
        run = train("data=table", "data.path=t.csv", "method=standard", "trainer.max_epochs=2", *options)
        write_export(run, Path("model"), "last", False)
    return Model(folder / "model")


@pytest.fixture(scope="module")
def of_text(tmp_path_factory):
    frame = pd.DataFrame({"text": [f"{TEXTS[row % 3]} {row}" for row in range(60)], "label": [*"abc"] * 20})
    options = ("data.text_column=text", "data.encoder=char-ngrams")
    return exported(tmp_path_factory.mktemp("text"), frame, *options)


@pytest.fixture(scope="module")
def of_table(tmp_path_factory):
    prices = np.random.default_rng(0).normal(5, 1, 60)
    frame = pd.DataFrame({"Unit Price": prices, "coat": ["red", "", "grey"] * 20, "label": prices > 5})
    return exported(tmp_path_factory.mktemp("table"), frame)


def test_one_row_or_many_in_any_usual_form(of_text):
    expected, frame = of_text.predict(TEXTS), pd.DataFrame({"id": [7, 8, 9], "Text": TEXTS})
    assert len({each["confidence"] for each in expected}) == 3
    for rows in (frame, frame.Text, pa.table(frame), frame.to_dict("records"), np.array(TEXTS), iter(TEXTS)):
        assert of_text.predict(rows) == expected
    for row in (TEXTS[0], {"text": TEXTS[0]}, frame.iloc[0], [frame.iloc[0]]):
        assert of_text.predict(row) == expected[:1]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ({"text": TEXTS}, "holds a list"),
        ([TEXTS], "holds a list"),
        (b"refund", "holds a bytes"),
        ([object()], "holds a object"),
        ([pd.NA], "no text"),
        ("new.csv", "predict_file"),
        (pd.DataFrame({"body": TEXTS}), "lacks the columns"),
        (pd.DataFrame([TEXTS[:2]], columns=["text", "text"]), "several columns"),
    ],
)
def test_what_is_not_a_text_is_not_classified(of_text, rows, cause):
    with pytest.raises(ValueError, match=cause):
        of_text.predict(rows)


def test_every_kind_of_gap_is_a_gap(of_table):
    gaps = [None, math.nan, np.float32("nan"), pd.NA, pd.NaT]
    found = of_table.predict([{"unit_price": gap, "coat": gap} for gap in gaps])
    assert found == of_table.predict({"Unit Price": "", "coat": ""}) * 5
    with pytest.raises(ValueError, match="Give a dict with the keys"):
        of_table.predict([[5.0, "red"]])


@pytest.mark.parametrize("cell", ["#12", "1_0", "5 kg", "5,1", "٣", True])
def test_what_training_would_not_read_as_a_number_is_refused(cell):
    with pytest.raises(ValueError, match="not a number"):
        read_number(cell, "point")


def test_a_number_far_outside_the_training_rows_is_refused_as_plc_predict_refuses_it(of_table):
    for price in (5000, 0.005):
        with pytest.raises(ValueError, match=r"'Unit Price'.*far outside.*other units"):
            of_table.predict({"Unit Price": price, "coat": "red"})
    assert len(of_table.predict([{"Unit Price": price, "coat": "red"} for price in (0, 1, 12)])) == 3


def test_a_date_may_be_typed_or_in_iso_form_but_not_ambiguous():
    dates = ["03/01/2024", "2024-03-01", datetime(2024, 3, 1), np.datetime64("2024-03-01T00:00:00.000000000")]
    assert {read_number(each, "mdy") for each in [*dates, 1.7092512e9]} == {1_709_251_200}
    for cell in ("3/1/24", "13/01/2024", 20240301):
        with pytest.raises(ValueError, match="not a date"):
            read_number(cell, "mdy")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("n.csv", "OrderId,Unit Price,coat\n07,4.5,red\n08,6,\n"),
        ("n.csv", "\ufeffcoat;unit_price;OrderId\r\nred;4.5;07\r\n;;\r\n\r\n;6;08\r\n;;\r\n"),
        ("n.csv", "OrderId,Unit Price,coat\n07,4.5,red\nOrderId,Unit Price,coat\n08,6,"),
        ("n.tsv", "OrderId\ta, b, c, d, e\tUnit Price\tcoat\n07\t\t4.5\tred\n08\t\t6\t\n"),
        (
            "n.jsonl",
            '{"OrderId":"07","Unit Price":4.5,"coat":"red"}\n{"OrderId":"08","Unit Price":6,"coat":null}',
        ),
    ],
)
def test_a_file_gives_the_rows_and_keys_of_plc_predict(of_table, name, content):
    Path(name).write_bytes(content.encode())
    found, expected = (
        of_table.predict_file(name),
        predict(of_table._folder.parent / "runs", name, epoch="last"),
    )
    assert [each["OrderId"] for each in found] == expected.OrderId.tolist() == ["07", "08"]
    assert [each["confidence"] for each in found] == pytest.approx(expected.confidence.tolist(), abs=1e-5)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("n.csv", b"text\nWell, no\n", "line 2, has 2 cells"),
        ("n.csv", b"id,text\n1,yes\n2\n", "line 3, has 1 cells"),
        ("n.csv", b"text\nyes\n\nno\n", "line 3: It has no text"),
        ("n.csv", b"Report\nid,text\n1,yes\n", "must start with its header"),
        ("n.csv", b"id,text,text\n1,yes,no\n", "several columns"),
        ("n.csv", b"id,text,stars\n1,yes,4\nTotal,,4\n", "line 3, is a total"),
        ("n.csv", b'id,text\n1,"yes\n2,no\n', "line 2, has a stray quote"),
        ("n.tsv", b'id\ttext\n1\t"yes\n2\tno\n3\t12"\n', "line 2, opens a quote"),
        ("n.csv", "text\ngrün\n".encode("latin-1"), "UTF-8"),
        ("n.csv", "text\nyes\n".encode("utf-16-le"), "UTF-8"),
        ("n.csv", b"text\n", "no rows"),
        ("n.jsonl", b'{"text": "yes"}\n["no"]\n', "line 2: It is not a JSON object"),
        ("n.xlsx", b"", "not a .csv"),
        ("n.npy", b"", "no .npy file"),
    ],
)
def test_a_file_that_is_not_clean_is_refused(of_text, name, content, cause):
    Path(name).write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        of_text.predict_file(name)


def test_quoted_and_long_texts_stay_whole_and_rows_without_ids_are_numbered(of_text):
    texts = [*TEXTS, "two\nlines", "parcel " * 20_000]
    pd.DataFrame({"text": texts}).to_csv("n.csv", index=False)
    expected = [{"row": row} | each for row, each in enumerate(of_text.predict(texts))]
    assert json.dumps(of_text.predict_file("n.csv")) == json.dumps(expected)


@pytest.mark.parametrize(("variable", "threads"), [("1", 1), ("3,1", 3), ("", 2)])
def test_threads_follow_the_environment_or_else_the_allowed_cores(of_table, monkeypatch, variable, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    assert open_graph(of_table._folder / "model.onnx").get_session_options().intra_op_num_threads == threads
