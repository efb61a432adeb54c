import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plc_lightning.data.files import cells
from plc_lightning.data.files.cells import as_text
from plc_lightning.data.files.formats import delimited
from plc_lightning.data.files.formats.tables import read_table
from plc_lightning.errors import InputError

CLEAN = {"id": ["007", "8"], "note": ["a, b", "猫"], "label": ["NA", ""]}


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        'id,note,label\n007,"a, b",NA\n8,猫,',
        '\ufeff"id",note,label\r\n007,"a, b",NA\r\n8,猫,\r\n',
        'id,note,label\r007,"a, b",NA\r8,猫,\r',
        "id;note;label\n007;a, b;NA\n8;猫;\n",
        "sep=;\nid;note;label\n007;a, b;NA\n8;猫;\n",
        "id\tnote\tlabel\n007\ta, b\tNA\n8\t猫\t\n",
        "id|note|label\n007|a, b|NA\n8|猫|\n",
        'Label,,\nExported, today\n\nid,note,label\n007,"a, b",NA\n8,猫,\n',
        'id,note,label\n\n007,"a, b",NA\n,,\n  \n8,猫,\n\n\n',
        'id,note,label,,\n007,"a, b",NA,,\n8,猫,\n',
        'id,note,label\n007,"a, b",NA,\n8,猫,,\n',
        'id, note, label\n007, "a, b", NA\n8, 猫, \n',
        'id,note,label\n007,"a, b",NA\nid,note,label\n8,猫,\n',
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(read, text):
    assert read(text).cells.to_pydict() == CLEAN


@pytest.mark.parametrize(
    ("header", "wanted", "found"),
    [
        ("x,LABEL ", "label", "LABEL "),
        ("Label,label", "label", "label"),
        ("x,My Class", "my_class", "My Class"),
    ],
)
def test_the_label_column_is_found_in_any_case_and_spacing(read, header, wanted, found):
    assert read(f"{header}\n1,2\n", label_names=[wanted]).label_column == found


def test_a_blank_line_in_a_list_of_labels_is_an_unlabelled_row(read):
    assert read('label\na\n\nb\n""\n\n\n').cells["label"].to_pylist() == ["a", "", "b", ""]


def test_quotes_in_a_tsv_corpus_are_text(read):
    table = read('text\tlabel\n"Wow" she said\ta\n"unclosed\tb\n', "t.tsv")
    assert table.cells["text"].to_pylist() == ['"Wow" she said', '"unclosed']


def test_repeated_column_names_lose_no_column(read):
    table = read("x,x,x_2,label\n1,2,3,a\n")
    assert table.cells.to_pylist() == [{"x": "1", "x_3": "2", "x_2": "3", "label": "a"}]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "is empty"),
        ("id;class\n1;a\n", "t.csv", "no column 'label'.*'id', 'class'.*--label-column"),
        ("Label,LABEL\na,b\n", "t.csv", "several columns"),
        ("Title\nx,label\n1,a\n1,5,a\n", "t.csv", "line 4, .* 2 cells, but 3"),
        ("x,label\n1,a\n2\n", "t.csv", "line 3, .* 2 cells, but 1"),
        ('x,label\n1,a\n"2,b\n3,c\n', "t.csv", "line 3, has a quote"),
        ("x,label\né,a\n".encode("cp1252"), "t.csv", "--encoding"),
        ("x,label\né,a\n".encode("utf-16"), "t.csv", "--encoding"),
        (b"PK", "t.xlsx", "Save the table"),
        (b"PAR1", "t.parquet", "not a whole Parquet file"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, name, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding_is_read(read, encoding):
    assert read("x\tlabel\n1\té\n".encode(encoding), encoding=encoding).cells["label"].to_pylist() == ["é"]


def test_too_many_rows_are_refused_before_the_rest_is_read(read, monkeypatch):
    monkeypatch.setattr(cells, "MAX_ROWS", 10)
    monkeypatch.setattr(delimited, "BATCH_CELLS", 8)
    with pytest.raises(InputError, match="more than 10 rows"):
        read("x,label\n" + "1,a\n" * 100 + "a,bad,row\n")


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(
    ("series", "expected"),
    [
        (pd.Series([1, np.nan, 2.5, 12345678901]), ["1", "", "2.5", "12345678901"]),
        (pd.Series([0.1, 2], dtype="float32"), ["0.1", "2"]),
        (pd.Series([2**60 + 1, None], dtype="Int64"), [str(2**60 + 1), ""]),
        (pd.Series([True, None, False], dtype="boolean"), ["True", "", "False"]),
        (pd.Series([1.0, None, 2.0], dtype="category"), ["1", "", "2"]),
        (pd.Series(["007", None, "NA"], dtype="category"), ["007", "", "NA"]),
    ],
)
def test_typed_labels_become_the_text_that_was_meant(series, expected, stored, tmp_path):
    source = pd.DataFrame({"label": series})
    if stored:
        source.to_parquet(source := tmp_path / "t.PARQUET")
    assert as_text(read_table(source).cells["label"]).to_pylist() == expected


def test_a_column_of_mixed_types_keeps_each_value():
    frame = pd.DataFrame({"label": [7, "007", None, 1.0, True, 2**70]})
    assert as_text(read_table(frame).cells["label"]).to_pylist() == ["7", "007", "", "1", "True", str(2**70)]


def test_intervals_are_labels_as_pandas_prints_them():
    frame = pd.DataFrame({"label": pd.cut([1, 7, 99], [0, 5, 10])})
    assert as_text(read_table(frame).cells["label"]).to_pylist() == ["(0, 5]", "(5, 10]", ""]


CELL = st.text(st.sampled_from("ab 0,;|\t\"'\r\n\0=猫"), max_size=6)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=9), st.sampled_from(",;\t|"), st.booleans())
def test_any_cells_come_back_as_written(tmp_path_factory, rows, separator, quote_all):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    rows = [[str(number), *row] for number, row in enumerate(rows)]
    with path.open("w", newline="", encoding="utf-8") as file:
        quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
        csv.writer(file, delimiter=separator, quoting=quoting).writerows([["id", "note", "label"], *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BATCH_CELLS", 7)
        assert [list(row.values()) for row in read_table(path).cells.to_pylist()] == rows


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*'a ,;\t"\r\n\0', "label", "Label"]), max_size=25).map("".join))
def test_any_text_gives_a_table_or_a_message(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(text.encode())
    try:
        table = read_table(path)
    except InputError as error:
        assert "any.csv" in str(error)
    else:
        assert table.label_column in table.cells.column_names
