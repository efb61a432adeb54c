import gzip
import json
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from table_forms import annotation

from plc_lightning.data.files.formats import json_rows, workbook
from plc_lightning.data.files.formats.tables import read_table
from plc_lightning.data.files.options import CONFIG_KEYS
from plc_lightning.data.intake.options import ReadingOptions
from plc_lightning.data.intake.splits import with_splits
from plc_lightning.errors import InputError


def read(name, content, **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(Path(name), **options)


def write_book(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("t.xlsx")
    return Path("t.xlsx")


@pytest.mark.parametrize("units", [",kg,", "-,[kg],[class]", "Row number,Weight in kg,Kind of fruit"])
def test_a_units_row_is_skipped_and_named(units):
    table = read("t.csv", f"id,weight,label\n{units}\n1,2.5,a\n2,3,b\n3,4,a\n")
    assert table.labels.to_pylist() == ["a", "b", "a"]
    assert "Line 2 was skipped" in table.notes[0]
    assert table.place(0) == "line 3"


@pytest.mark.parametrize(("last", "rows"), [("Total:,9.5,", 3), ("Total,9.5,a", 4), ("Totally,9.5,", 4)])
def test_a_total_is_no_row_to_be_labelled(last, rows):
    assert len(read("t.csv", f"name,weight,label\nx,2.5,a\ny,3,b\nz,4,a\n{last}\n").cells) == rows


@pytest.mark.parametrize("first", ["0,heavy,", ",heavy,a", ",n/a,", ",,rare"])
def test_a_first_row_that_may_be_data_stays(first):
    assert len(read("t.csv", f"id,weight,label\n{first}\n1,2.5,a\n2,3,b\n3,4,a\n").cells) == 4


@pytest.mark.parametrize("text", ["x;y\n1,5;2\n3;4\n", "My title, of May\n\nx;y\n1,5;2\n3;4\n"])
def test_a_header_is_found_without_a_label_column(text):
    table = read("t.csv", text, labels_optional=True)
    assert table.cells.to_pydict() == {"x": ["1,5", "3"], "y": ["2", "4"]}
    assert (table.has_labels, table.labels.to_pylist()) == (False, ["", ""])


def test_zstandard_is_read():
    content = pa.compress(b"x,label\n1,a\n", "zstd", asbytes=True)
    assert read("t.CSV.zst", content).labels.to_pylist() == ["a"]


def test_the_sheet_with_the_labels_is_found_and_another_can_be_named():
    data = [["Survey"], [], [None, "code", "Label"], [None, "007", 1], [], [None, 7, 2.0]]
    path = write_book(notes=[["Label"], ["what it is"]], may=data, june=[["x", "label"], [1, True]])
    table = read_table(path)
    assert table.cells.to_pydict() == {"code": ["007", "7"], "Label": ["1", "2"]}
    assert (table.lines.tolist(), "'may'" in table.notes[0]) == ([4, 6], True)
    assert read_table(path, sheet="June").labels.to_pylist() == ["True"]
    with pytest.raises(InputError, match=r"no sheet 'july'.*'may', 'june'"):
        read_table(path, sheet="july")


def test_limits_count_what_a_file_unpacks_to(monkeypatch):
    path = write_book(data=[["x", "label"], *[["long " * 20, "a"]] * 2000])
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 2 * path.stat().st_size)
    with pytest.raises(InputError, match="unpacks to"):
        read_table(path)
    monkeypatch.setattr(json_rows, "MAX_JSON_BYTES", 10_000)
    with pytest.raises(InputError, match="more than 10,000 bytes"):
        read("t.jsonl.gz", gzip.compress(b'{"label": "a"}\n' * 1000))


def test_a_zip_archive_must_hold_one_table():
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.writestr("a.csv", "label\na\n")
        archive.writestr("b.csv", "label\na\n")
    with pytest.raises(InputError, match="2 files, not one table"):
        read_table(Path("t.zip"))


def test_json_keeps_labels_apart_and_takes_rows_with_other_keys():
    text = '\ufeff{"label": 7, "t": "a\u2028b"}\n\n{"label": "007", "n": 1}\n{"label": null}\n'
    table = read("lines.json", text)
    assert table.labels.to_pylist() == ["7", "007", ""]
    assert table.cells["t"].to_pylist() == ["a\u2028b", None, None]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.jsonl", '{"label": "a"}\n\n{"label": a}\n', "line 3, character 11, is not JSON"),
        ("t.jsonl", '{"label": "a"}\n7\n', "line 2, is not an object"),
        ("t.json", '[{"label": "a"},\n["b"]]', r"item 1 \(from 0\)"),
        ("t.json", '{"label": {"0": "a"}}', 'orient="records"'),
        ("t.json", '[{"label": {"name": "a"}}]', "one label, or a list of tags"),
        ("t.json", "[" * 100_000, "cannot be read"),
        ("t.json", " ", "is empty"),
        ("t.csv.gz", gzip.compress(b"x,label\n" + b"1,a\n" * 99, mtime=0)[:-9], "cannot be read"),
        ("t.csv.xz", "x,label\n", "cannot be read"),
        ("t.xls", "", "Save the table"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content)


def test_advice_names_the_option_of_the_users_own_command():
    with pytest.raises(InputError, match=r"'--encoding'.*data\.label_column"):
        read("t.csv", "x,--encoding\n1,a\n", option=CONFIG_KEYS)


def test_splits_are_found_in_any_spelling_and_a_stray_one_is_named():
    text = "x,Split,part,label\n1,TRAIN,train,a\n2, dev,test,b\n3,testing,tset,a\n"
    assert with_splits(read("t.csv", text), ReadingOptions(split_column="split")).splits.tolist() == [
        "train",
        "val",
        "test",
    ]
    with pytest.raises(InputError, match="line 4, has 'tset' in 'part'"):
        with_splits(read("t.csv", text), ReadingOptions(split_column="part"))


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        ([["a", "b c"], None, ["a", "a"]], None),
        ([("a", "b c"), (), {"a"}], None),
        (['["a", "b c"]', "", '["a"]'], None),
        (["['a' 'b c']", "[]", "['a']"], None),
        (["a | b c|", " ", "a"], "|"),
    ],
)
def test_tags_are_read_from_lists_and_from_separated_text(cells, separator):
    table = read_table(pd.DataFrame({"label": cells}), tag_separator=separator)
    assert table.tags == [["a", "b c"], [], ["a"]]


def test_a_separator_is_suggested_but_never_guessed():
    table = read_table(pd.DataFrame({"label": ["a", "b", "c", "a|b", "b|c", "[x]"]}))
    assert table.tags is None
    assert "--tag-separator '|'" in table.notes[0]


def tasks(*annotations, data=None):
    return json.dumps(
        [{"id": n, "data": data or {"text": "t"}, "annotations": each} for n, each in enumerate(annotations)]
    )


def test_several_annotations_become_votes():
    first = [annotation("cat", by=1), annotation("dog", by={"email": "two"}), annotation("dog", by=3)]
    table = read("t.json", tasks(first, [annotation("cat", was_cancelled=True)], [annotation("cat", by=3)]))
    assert table.labels.to_pylist() == ["dog", "", "cat"]
    assert [tuple(vote.values()) for vote in table.votes.to_pylist()] == [
        (0, "1", "cat"),
        (0, "two", "dog"),
        (0, "3", "dog"),
        (2, "3", "cat"),
    ]


def test_several_choices_are_tags_and_several_questions_need_a_name():
    content = tasks([annotation("a", "b", control="topic")], [annotation("sad", control="mood")])
    with pytest.raises(InputError, match=r"'topic', 'mood'.*--label-column"):
        read("t.json", content)
    assert read("t.json", content, label_names=["topic"]).tags == [["a", "b"], []]
    with pytest.raises(InputError, match="task 1, is not as Label Studio writes"):
        read("t.json", tasks([annotation("a")], [{"result": [{"value": {"choices": "a"}}]}]))


@pytest.mark.parametrize("address", ["/data/upload/3/a%20b.png", "/data/local-files/?d=pets/a b.png"])
def test_a_tasks_image_is_found_beside_the_export(address):
    table = read("t.json", tasks([annotation("a")], data={"image": address}))
    with pytest.raises(InputError, match="never downloaded"):
        table.images["image"]()
    Path("images").mkdir()
    Path("images/a b.png").touch()
    assert table.images["image"]() == ["images/a b.png"]


def test_a_repository_of_several_data_sets_is_not_read_as_one():
    for name in ("cola/train-0", "cola/test-0", "sst/train-0"):
        Path("hub", name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"x": [1, 2], "label": ["a", "b"]}).to_parquet(f"hub/{name}.parquet")
    with pytest.raises(InputError, match=r"several data sets.*'cola', 'sst'"):
        read_table(Path("hub"))
    assert (
        with_splits(read_table(Path("hub/cola")), ReadingOptions()).splits.tolist()
        == ["train"] * 2 + ["test"] * 2
    )
