import csv
import io
import json
import re
import subprocess
import sys
import zipfile
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from table_forms import FORMS, noisy_frame

from plc_lightning.cleaning.folder.export import check_export, write_export
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.files.classes import number_classes
from plc_lightning.data.files.formats import parquet
from plc_lightning.data.files.formats.tables import read_table
from plc_lightning.data.intake.columns import choose_inputs
from plc_lightning.data.intake.options import ReadingOptions
from plc_lightning.data.intake.source import open_source
from plc_lightning.errors import InputError


def read(data, **options):
    return open_source(data, ReadingOptions.of(options))


def export(data, path, labels, dropped=(), **options):
    source = read(data, **options)
    write_export(source.origin, source.table, Path(path), labels, np.isin(range(len(labels)), dropped))
    return Path(path)


def contents(path):
    return {file: file.read_bytes() for file in [Path(path), *Path(path).rglob("*")] if file.is_file()}


def evidence(source):
    classes, labels = number_classes(source.table.labels, print)
    inputs = choose_inputs(source.table, labels, ReadingOptions(), print)
    encoded = (pipeline := FeaturePipeline.choose(inputs)).encode(inputs, "cpu")
    return classes, labels.tolist(), pipeline.fit(encoded, np.arange(len(labels))).matrix(encoded).tolist()


@pytest.mark.parametrize("name", FORMS)
def test_every_form_reads_alike_and_comes_back_with_only_its_labels_changed(name):
    (frame, true), (write, read_back) = noisy_frame(), FORMS[name]
    write(frame, name)
    before = contents(name)
    assert evidence(read(name)) == evidence(read(frame))
    true[1] = "a new class"
    out = export(name, f"out/{name}", true, dropped=[0, 7, 8, 89])
    expected = frame.assign(label=true).drop([0, 7, 8, 89]).reset_index(drop=True)
    pd.testing.assert_frame_equal(read_back(str(out)), expected)
    assert pd.read_csv(f"{out}.dropped.csv").id.tolist() == [100, 107, 108, 189]
    assert contents(name) == before


@pytest.mark.slow
def test_every_form_gives_the_same_corrected_labels():
    from plc_lightning import clean_labels

    frame, true = noisy_frame()
    for name, (write, _) in FORMS.items():
        write(frame, name)
        assert clean_labels(name).corrected_label.tolist() == true, name


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            '\ufeffSurvey\r\n\r\n"id";label;x\r\n"007";"a";"two\nlines"\r\n\r\n8;b;=1\r\n9;a;1,50',
            '\ufeffSurvey\r\n\r\n"id";label;x\r\n"007";"b";"two\nlines"\r\n\r\n9;"c;""";1,50',
        ),
        ('x, label\n"1,2", a\n2, b\n3, a\n', 'x, label\n"1,2", b\n3, "c;"""\n'),
        ('x\tlabel\n"so\ta\n"it\tb\n"is" so\ta\n', 'x\tlabel\n"so\tb\n"is" so\tc;"\n'),
        ("label\n\nb\na\n", 'label\nb\n"c;"""\n'),
        ("x,label\nkg,\n1,a\n2,b\n3,a\n", 'x,label\nkg,\n1,b\n3,"c;"""\n'),
    ],
)
def test_delimited_text_keeps_every_other_byte(text, expected):
    Path("t.csv").write_bytes(text.encode())
    assert export("t.csv", "out.csv", ["b", "b", 'c;"'], [1]).read_bytes() == expected.encode()


CELL = st.text(st.sampled_from("ab ,;\t\"'\r\n=猫"), max_size=5)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.tuples(CELL, CELL, CELL, CELL.filter(str.strip)), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
)
def test_any_cells_survive_an_export(tmp_path_factory, rows, separator):
    path, out = (tmp_path_factory.getbasetemp() / name for name in ("given.csv", "exported.csv"))
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerows([["id", "x", "label", "y"], *([n, *row[:3]] for n, row in enumerate(rows))])
    export(path, out, [row[3] for row in rows])
    with out.open(newline="", encoding="utf-8") as file:
        expected = [[str(n), x, new, y] for n, (x, _, y, new) in enumerate(rows)]
        assert list(csv.reader(file, delimiter=separator))[1:] == expected


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.json", "t.parquet"])
def test_a_table_without_labels_gains_the_column(name):
    (write, read_back), (frame, true) = FORMS[name], noisy_frame(6)
    write(frame.drop(columns="label"), name)
    out = export(name, f"new-{name}", true, votes="votes.csv")
    pd.testing.assert_frame_equal(read_back(out), frame.assign(label=true))


@pytest.mark.parametrize("name", ["t.xlsx", "t.json", "t.parquet"])
@pytest.mark.parametrize(
    ("given", "labels", "expected"),
    [
        ([1, 2, 1], ["2", "2", "3"], [2, 2, 3]),
        ([True, False, True], ["False", "False", "True"], [False, False, True]),
        ([0.5, 1.5, 0.5], ["1.5", "1.5", "0.5"], [1.5, 1.5, 0.5]),
    ],
)
def test_labels_keep_their_type(name, given, labels, expected):
    write, read_back = FORMS[name]
    write(pd.DataFrame({"x": [5, 7, 9], "label": given}), name)
    out = export(name, f"new-{name}", labels)
    pd.testing.assert_frame_equal(read_back(out), pd.DataFrame({"x": [5, 7, 9], "label": expected}))


def test_parquet_keeps_its_index_and_categories():
    frame = pd.DataFrame(
        {"label": pd.Categorical(["b", "a", None], ["b", "a"], ordered=True)}, index=[7, 5, 9]
    )
    frame.to_parquet("t.parquet")
    expected = frame.assign(label=pd.Categorical(["a", "a", "b"], ["b", "a"], ordered=True))
    pd.testing.assert_frame_equal(
        pd.read_parquet(export("t.parquet", "o.parquet", ["a", "a", "b"])), expected
    )


def test_a_workbook_keeps_its_sheets_styles_and_formulas():
    book = openpyxl.Workbook()
    book.active["A1"] = "Notes"
    sheet = book.create_sheet("data")
    for row in [["Survey"], ["when", "code", "twice", "label"]]:
        sheet.append(row)
    for n in range(3):
        sheet.append([datetime(2020, 1, n + 1), f"00{n}", f"=B{n + 3}*2", "a"])
    sheet["B5"].font, sheet["B5"].hyperlink = openpyxl.styles.Font(bold=True), "notes.txt"
    sheet.auto_filter.ref = "A2:D5"
    book.save("t.xlsx")
    out = openpyxl.load_workbook(export("t.xlsx", "o.xlsx", ["=b", "a", "a"], [1]))
    assert out.worksheets[0]["A1"].value == "Notes"
    sheet = out["data"]
    assert list(sheet.values)[2:] == [
        (datetime(2020, 1, 1), "000", "=B3*2", "=b"),
        (None, None, None, None),
        (datetime(2020, 1, 3), "002", "=B5*2", "a"),
    ]
    assert (sheet["C3"].data_type, sheet["D3"].data_type, sheet.auto_filter.ref) == ("f", "s", "A2:D5")
    assert sheet["B5"].font.bold and sheet["B5"].hyperlink.target == "notes.txt"


def rewrite(path, part, *changes):
    """For what only a spreadsheet program writes."""
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist()}
    for pattern, new in changes:
        files[part], count = re.subn(pattern, new, files.get(part, ""), count=1)
        assert count
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)


def book_of(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


SHEET = "xl/worksheets/sheet1.xml"


@pytest.mark.parametrize("dropped", [[], [0]])
def test_a_workbook_loses_nothing_that_its_library_does_not_know(dropped):
    book = book_of(["code", "twice", "label"], *([n, "=0", "a"] for n in (1, 2, 3)))
    book.create_sheet("stats")["A1"] = '=COUNTIF(Sheet!C:C,"a")'
    book.active.row_dimensions[4].hidden = True
    book.save("t.xlsx")
    extension = '<extLst><ext uri="x"><list xmlns="urn:x">stats!A1</list></ext></extLst>'
    shared = ['<f t="shared" ref="B2:B4" si="0">A2*2</f><v>2</v>', *['<f t="shared" si="0"/><v>6</v>'] * 2]
    rewrite(
        "t.xlsx",
        SHEET,
        *((r"<f>0</f>(<v ?/>|<v></v>)", each) for each in shared),
        ("<v>3</v>", "<v>12345678901234567891</v>"),
        ("</worksheet>", f"{extension}</worksheet>"),
    )
    rewrite("t.xlsx", "xl/drawings/shape.xml", ("^", "<shape/>"))
    out = export("t.xlsx", "o.xlsx", ["a", "b", "a"], dropped)
    with zipfile.ZipFile(out) as new, zipfile.ZipFile("t.xlsx") as old:
        differing = {name for name in old.namelist() if new.read(name) != old.read(name)}
        assert differing <= {SHEET, "xl/workbook.xml", "[Content_Types].xml", "xl/_rels/workbook.xml.rels"}
        assert extension.encode() in new.read(SHEET) and b'fullCalcOnLoad="1"' in new.read("xl/workbook.xml")
    sheet, values = (openpyxl.load_workbook(out, data_only=each).active for each in (False, True))
    assert [cell.value for cell in sheet[4]] == [12345678901234567891, "=A4*2", "a"]
    assert (sheet["C3"].value, values["B4"].value, sheet.row_dimensions[4].hidden) == ("b", 6, True)
    assert (sheet["B2"].value is None) == bool(dropped)


def test_the_dropped_rows_of_a_plain_sheet_are_removed_and_numbers_stay_numbers():
    book = book_of(["x", "label"], [10, 1], [20, 2], [30, 1], [40, 1])
    book.active.row_dimensions[4].hidden = True
    book.save("t.xlsx")
    sheet = openpyxl.load_workbook(export("t.xlsx", "o.xlsx", ["2", "2", "1", "7"], [1])).active
    assert list(sheet.values)[1:] == [(10, 2), (30, 1), (40, 7)] and sheet.row_dimensions[3].hidden


def test_a_merged_label_holds_for_each_of_its_rows():
    book = book_of(["x", "label"], [1, "a"], [2], [3], [4, "b"], [5])
    book.active.merge_cells("B2:B4"), book.active.merge_cells("B5:B6")
    book.save("t.xlsx")
    assert read_table(Path("t.xlsx")).labels.to_pylist() == [*"aaabb"]
    out = export("t.xlsx", "o.xlsx", [*"aabbb"], [0])
    assert read_table(out).labels.to_pylist() == [*"abbb"]
    assert [*map(str, openpyxl.load_workbook(out).active.merged_cells.ranges)] == ["B5:B6"]


@pytest.mark.parametrize("name", ["out.csv.dropped.csv", "out.csv"])
def test_an_export_that_is_killed_just_after_a_file_is_in_place_can_be_repeated(name, monkeypatch, tmp_path):
    monkeypatch.setenv("PLC_CACHE", str(tmp_path / "cache"))
    Path("in.csv").write_text("x,label\n1,a\n2,b\n3,a\n")
    rename = Path.replace

    def rename_and_die(path, target):
        if rename(path, target).name == name:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", rename_and_die)
        export("in.csv", "out.csv", [*"bba"], dropped=[1])
    Path(".partial-0123abcd-.partial-4567abcd-out.csv.dropped.csv").touch()
    assert export("in.csv", "out.csv", [*"bbb"], dropped=[1]).read_text() == "x,label\n1,b\n3,b\n"
    assert not [*Path().glob(".partial-*")]


def test_only_an_unedited_export_of_the_same_input_is_replaced():
    for name in ("t.csv", "other.csv", "precious.csv"):
        Path(name).write_text(f"x,label\n{name},a\n2,b\n")
    Path(".partial-0123abcd-o.csv").touch()
    export("t.csv", "o.csv", ["b", "b"])
    assert export("t.csv", "o.csv", ["a", "a"]).read_text().endswith("2,a\n")
    assert not list(Path().glob(".partial*"))
    for source, target in [("t.csv", "precious.csv"), ("other.csv", "o.csv")]:
        with pytest.raises(InputError, match="Delete it, or name another"):
            export(source, target, ["b", "b"])
    Path("o.csv").write_text(Path("o.csv").read_text() + "3,a\n")
    with pytest.raises(InputError, match="Delete it, or name another"):
        export("t.csv", "o.csv", ["b", "b"])


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("t.csv", ["b; a", "b; c", ""], ["b; a", "c; a", "b"]),
        ("t.csv", ["['b', 'a']", "['b', 'c']", "[]"], ["['b', 'a']", "['c', 'a']", "['b']"]),
        ("t.json", [["b", "a"], ["b", "c"], []], [["b", "a"], ["c", "a"], ["b"]]),
        ("t.parquet", [["b", "a"], ["b", "c"], []], [["b", "a"], ["c", "a"], ["b"]]),
    ],
)
def test_tags_come_back_as_they_were_written(name, cells, expected):
    write, read_back = FORMS[name]
    write(pd.DataFrame({"x": [1, 2, 3], "label": cells}), name)
    out = export(name, f"new-{name}", [["a", "b"], ["a", "c"], ["b"]], tag_separator=";")
    assert pa.array(read_back(out).label).to_pylist() == expected


@pytest.mark.parametrize("as_parquet", [False, True])
def test_a_data_set_keeps_its_splits_and_embedded_images(as_parquet):
    import datasets

    def split(shades, labels):
        features = {"image": datasets.Image(), "label": datasets.ClassLabel(names=["dog", "cat"])}
        images = [Image.new("L", (4, 4), shade) for shade in shades]
        return datasets.Dataset.from_dict({"image": images, "label": labels}, datasets.Features(features))

    splits = {"train": split([10, 20, 30], [0, 1, 1]), "validation": split([40], [-1])}
    if as_parquet:
        Path("set/data").mkdir(parents=True)
        for name, rows in splits.items():
            rows.to_parquet(f"set/data/{name}-00000-of-00001.parquet")
    else:
        datasets.DatasetDict(splits).save_to_disk("set")
    source = read("set")
    assert source.table.labels.to_pylist() == ["dog", "cat", "cat", ""]
    assert source.table.splits.tolist() == ["train", "train", "train", "val"]
    (paths,) = (
        choose_inputs(source.table, np.array([0, 1, 1, -1]), ReadingOptions(), print)
        .of_kind("image")
        .values()
    )
    assert [Image.open(path).getpixel((0, 0)) for path in paths] == [10, 20, 30, 40]

    out = export("set", "out", ["cat", "cat", "cat", "dog"], [1])
    if as_parquet:
        new = [datasets.Dataset(pa.parquet.read_table(file)) for file in parquet.list_files(out)]
    else:
        new = list(datasets.load_from_disk(str(out)).values())
    assert [rows.features for rows in new] == [rows.features for rows in splits.values()]
    pairs = [[(row["image"].getpixel((0, 0)), row["label"]) for row in rows] for rows in new]
    assert pairs == [[(10, 1), (30, 1)], [(40, 0)]]


def image_tree(names):
    for name in names:
        Path("photos", name).parent.mkdir(parents=True, exist_ok=True)
        Path("photos", name).write_text(name)
    return "photos"


def test_a_tree_is_rebuilt_from_copies_and_no_image_replaces_another():
    root = image_tree(
        ["test/4.png", "train/cat/1.png", "train/cat/may/2.png", "train/dog/1.png", "train/dog/3.png"]
    )
    out = export(root, "out", ["cat", "dog", "dog", "dog", "dog"], [4])
    assert {file.relative_to(out).as_posix(): file.read_text() for file in out.rglob("*.png")} == {
        "test/cat/4.png": "test/4.png",
        "train/dog/1.png": "train/dog/1.png",
        "train/dog/1_2.png": "train/cat/1.png",
        "train/dog/may/2.png": "train/cat/may/2.png",
    }
    (out / "train/dog/1.png").write_text("edited")
    assert Path("photos/train/dog/1.png").read_text() == "train/dog/1.png"
    with pytest.raises(InputError, match="edited since"):
        export(root, "out", ["cat"] * 5)


def test_an_export_replaces_an_earlier_one_but_nothing_of_the_users():
    root = image_tree(["cat/1.png", "dog/2.png"])
    export(root, "out", ["dog", "dog"], [1])
    out = export(root, "out", ["cat", "cat"])
    assert sorted(file.name for file in out.glob("*/*")) == ["1.png", "2.png"]
    assert pd.read_csv("out.dropped.csv").empty
    with pytest.raises(InputError, match="cannot be a folder's name"):
        export(root, "out", ["../cat", "cat"])
    assert len(list(out.glob("cat/*"))) == 2 and not list(Path().glob(".partial*"))
    (out / "cat/mine.png").touch()
    with pytest.raises(InputError, match=r"cat/mine\.png, which no export wrote"):
        export(root, "out", ["cat", "cat"])


@pytest.mark.parametrize(
    ("data", "path", "message"),
    [
        ("t.csv", "t.csv", "must stay as it is"),
        ("t.csv", "link.csv", "must stay as it is"),
        ("t.csv", "kept/corrected.csv", "must stay as it is"),
        ("t.csv", "o.xlsx", r"such as clean\.csv"),
        ("t.csv", "t.csv/o.csv", "must stay"),
        ("photos", "photos/clean", "must stay as it is"),
        ("photos", ".", "must stay as it is"),
        ("photos", "o.csv", "the folder photos-clean"),
    ],
)
def test_a_place_that_would_harm_or_mislead_is_refused(data, path, message):
    image_tree(["cat/1.png", "dog/2.png"])
    Path("t.csv").write_text("x,label\n1,a\n")
    Path("link.csv").hardlink_to("t.csv")
    with pytest.raises(InputError, match=message):
        check_export(read(data).origin, Path(path), [Path("kept/corrected.csv")])


def test_an_input_that_has_changed_is_not_given_stale_labels():
    Path("t.csv").write_text("x,label\n1,a\n2,b\n")
    source = read("t.csv")
    Path("t.csv").write_text("x,label\n2,b\n1,a\n")
    with pytest.raises(InputError, match="has changed"):
        write_export(source.origin, source.table, Path("o.csv"), ["a", "a"])


def test_json_lines_that_do_not_change_keep_their_bytes():
    Path("t.jsonl").write_bytes(b'{"x":1.50,"label":"a"}\r\n\r\n{"label":"b","m":{"k":[1]}}\r\n{"x":3}\r\n')
    lines = export("t.jsonl", "o.jsonl", ["a", "a", "b"]).read_bytes().decode().split("\r\n")
    assert lines[:2] == ['{"x":1.50,"label":"a"}', ""]
    assert [*map(json.loads, lines[2:4])] == [{"label": "a", "m": {"k": [1]}}, {"x": 3, "label": "b"}]


def test_a_data_frame_is_exported_as_a_table():
    frame, true = noisy_frame(6)
    text = export(frame, "o.csv", true).read_text()
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(text)), frame.assign(label=true))


@pytest.mark.slow
def test_reading_and_exporting_do_not_load_torch():
    modules = ["data.intake.reader", "cleaning.folder.export", "data.features.pipeline"]
    code = f"import sys, {', '.join(f'plc_lightning.{name}' for name in modules)}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"pyarrow", "torch", "datasets"} & set(loaded.split()) == {"pyarrow"}
