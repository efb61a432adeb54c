"""Tables without a plain header or label column are read, or refused with advice that works."""

import gzip
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from table_forms import FORMS

from plc_lightning.cleaning.folder.export import write_export
from plc_lightning.data.files.formats.tables import read_table
from plc_lightning.data.files.options import CONFIG_KEYS
from plc_lightning.data.intake.columns import other_columns
from plc_lightning.data.intake.options import ReadingOptions
from plc_lightning.data.intake.source import open_source
from plc_lightning.errors import InputError

LABELS = [*"abcabcabc"]
TEXTS = [f"{word}, and more" for word in ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "yak"]]
MARKS = pd.get_dummies(pd.Series(LABELS), dtype=int)


def write(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


def advised(source):
    """The label column that the refusals name, as a shell and then Hydra would hand it over."""
    with pytest.raises(InputError) as flag:
        read_table(source)
    with pytest.raises(InputError) as key:
        read_table(source, option=CONFIG_KEYS)
    (name,) = shlex.split(re.search(r"--label-column (.*?)\.( Otherwise|$)", str(flag.value))[1])
    (override,) = shlex.split(re.search(r"(data\.label_column=.*?)\.( Otherwise|$)", str(key.value))[1])
    assert OverridesParser.create().parse_override(override).value() == name
    return name


def export(data, name, labels, dropped=()):
    source = open_source(data, ReadingOptions(label_column=advised(data)))
    write_export(source.origin, source.table, Path(name), labels, np.isin(range(len(labels)), dropped))
    return Path(name)


@pytest.mark.parametrize("labels_optional", [False, True])
@pytest.mark.parametrize("closed", [3, 8])
@pytest.mark.parametrize("columns", [["text", "label"], ["label", "text"], ["id", "text", "label"]])
def test_two_bare_quotes_in_a_tsv_join_no_rows(columns, closed, labels_optional):
    texts = [*TEXTS]
    texts[2], texts[closed] = '"' + texts[2], texts[closed] + '"'
    frame = pd.DataFrame({"id": [*"123456789"], "text": texts, "label": LABELS})[columns]
    frame = frame.rename(columns={"label": "other"}) if labels_optional else frame
    path = write("t.tsv", "\n".join(map("\t".join, [frame.columns, *frame.to_numpy()])))
    assert read_table(path, labels_optional=labels_optional).cells.to_pydict() == frame.to_dict("list")


@pytest.mark.parametrize("last", "ab")
def test_a_quote_round_lines_that_look_like_rows_of_a_new_class_is_refused(last):
    with pytest.raises(InputError, match="Line 3 opens a quote that takes in later lines"):
        read_table(write("t.tsv", f'text\tlabel\nant\ta\n"bee\tb\ncat"\t{last}\ndog\ta\n'))


def test_two_bare_quotes_in_a_csv_are_refused():
    with pytest.raises(InputError, match="line 3, opens a quote that takes in later rows"):
        read_table(write("t.csv", 'text,label\nant,a\n"bee,b\ncat,a\ndog",a\neel,b\n'))


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("text", ["Hi, Al\nBye", "if x:\n\tgo\n\tstop", "one\ttwo\nthree\nfour"])
def test_a_quoted_text_may_still_have_several_lines(text, separator):
    frame = pd.DataFrame({"text": [*TEXTS, text], "label": [*LABELS, "a"]})
    frame.to_csv("t.txt", sep=separator, index=False)
    assert read_table(Path("t.txt")).cells.to_pydict() == frame.to_dict("list")


@pytest.mark.parametrize(
    ("header", "extra"),
    [
        ("id,x,y,label", [",kg,m,", "int,float,float,category"]),
        ("id,x,y,label", [",-,-,"]),
        ("id,x,y,label", [",kg,%,", ",Avg,Max,"]),
        ("id,x,y,z,label", [",kg,1,m/s,"]),
        (
            "text,label",
            ["What happened?,Which topic?", '"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"'],
        ),
        ("text,label", ["string,discrete", "meta,class"]),
        ("text,label", ["#description,#sector+main"]),
        ("text,label", ["---,---"]),
        ("x,y,label", ["c,c,d", ",,class"]),
        ("text,label", ["The text of the message,Its label"]),
        ("id,text,label", ["Response,What happened?,Which topic?"]),
    ],
)
def test_further_header_rows_are_skipped_and_named(header, extra):
    cells = {"id": [f"r{n}" for n in range(9)], "text": TEXTS, "label": LABELS}
    frame = pd.DataFrame(cells | {name: [f"{n}.5" for n in range(9)] for name in "xyz"})[header.split(",")]
    table = read_table(write("t.csv", "\n".join([header, *extra, frame.to_csv(index=False, header=False)])))
    assert table.cells.to_pydict() == frame.to_dict("list")
    assert [note.split()[1] for note in table.notes] == [str(2 + n) for n in range(len(extra))]


@pytest.mark.parametrize("first", ["r0,oops,blue,", "new,oops,red,", "r0,,[none],rare", ",,pink,rare"])
def test_a_first_row_that_is_only_odd_is_an_item(first):
    rows = [f"r{n},{n}.5,red,{label}" for n, label in enumerate(LABELS, 1)]
    assert len(read_table(write("t.csv", "\n".join(["id,x,colour,label", first, *rows]))).cells) == 10


@pytest.mark.parametrize("name", ["output.manifest", "t.txt", "t.csv", "t", "t.manifest.gz"])
def test_json_lines_are_known_under_any_name(name):
    lines = [json.dumps({"source": text, "label": n % 2}) + "\n" for n, text in enumerate(TEXTS)]
    pack, unpack = (gzip.compress, gzip.decompress) if name.endswith(".gz") else (bytes, bytes)
    source = open_source(write(name, pack("".join(lines).encode())), ReadingOptions())
    write_export(source.origin, source.table, Path("out", name), [*"110101010"])
    lines[0] = lines[0].replace(": 0", ": 1")
    assert unpack(Path("out", name).read_bytes()).decode() == "".join(lines)


def test_parquet_is_known_under_any_name():
    MARKS.assign(label=LABELS).to_parquet("part-0")
    assert read_table(Path("part-0")).labels.to_pylist() == LABELS


@pytest.mark.parametrize(
    ("content", "what"),
    [
        ("% note\n\n@RELATION r\n@attribute class {a,b}\n@data\na\n", "ARFF"),
        ("__label__a ant bee\n__label__b cat\n", "fastText"),
        ("+1 1:0.5 7:1\n-1 2:1\n", "LIBSVM"),
        ("-DOCSTART- -X- O\n\nEU NNP B-ORG\n", "CoNLL"),
        ('<?xml version="1.0"?>\n<annotations/>', "XML"),
        (b"SQLite format 3\0\xff", "SQLite"),
        (json.dumps({"images": [], "annotations": []}, indent=2), "COCO"),
        ("a.jpg 1\nb.jpg 0\nc.jpg 1\n", "separated by spaces"),
    ],
)
def test_a_format_that_is_not_read_is_named(content, what):
    with pytest.raises(InputError, match=what) as refusal:
        read_table(write("t.txt", content), ["class"])
    assert "--label-column" not in str(refusal.value)


@pytest.mark.parametrize(
    "line",
    [
        "{label}\t{text}",
        '"{text}",{label}',
        "{n},5;{n},25;{label}",
        "{n}.5, {label}, {n}",
        "\ufeff{label},{n}",
    ],
)
def test_a_file_without_a_header_is_read_by_the_flag_that_its_refusal_names(line):
    def content(labels):
        rows = (line.format(n=n, text=TEXTS[n], label=each) for n, each in enumerate(labels))
        return "\ufeff" * line.startswith("\ufeff") + "\n".join(row.lstrip("\ufeff") for row in rows)

    path = write("t.txt", content(LABELS))
    assert read_table(path, [advised(path)]).labels.to_pylist() == LABELS
    assert export(path, "out.txt", LABELS[::-1]).read_text(encoding="utf-8") == content(LABELS[::-1])


def test_a_sheet_without_a_header_is_read_and_exported():
    pd.DataFrame({0: TEXTS, 1: LABELS}).to_excel("t.xlsx", header=False, index=False)
    out = export(Path("t.xlsx"), "out.xlsx", LABELS[::-1])
    assert pd.read_excel(out, header=None).to_dict("list") == {0: TEXTS, 1: LABELS[::-1]}


def test_new_rows_need_no_header_either():
    table = read_table(
        write("t.csv", "1,2\n3,4\n"), ["column_3"], labels_optional=True, header_names=["column_1"]
    )
    assert table.cells.to_pydict() == {"column_1": ["1", "3"], "column_2": ["2", "4"]}


@pytest.mark.parametrize("number", "01")
def test_a_number_names_a_column_only_in_a_header(number):
    rows = "".join(f"{n}.5,{n % 2}\n" for n in range(9))
    with pytest.raises(InputError, match="--label-column column_2"):
        read_table(write("t.csv", rows), [number])
    assert len(read_table(write("t.csv", "0,1\n" + rows), [number]).cells) == 9


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.json", "t.parquet", None])
@pytest.mark.parametrize("kind", [int, bool])
def test_a_column_for_each_class_is_read_and_exported(name, kind):
    frame = pd.concat([pd.DataFrame({"x": range(9), "old": [1, 1, 0] * 3}), MARKS.astype(kind)], axis=1)
    frame.loc[8, "c"] = kind(0)
    frame = pd.concat([frame, frame[:6]], ignore_index=True)
    save, load = FORMS[name or "t.parquet"]
    if name:
        save(frame, name)
    data = Path(name) if name else frame
    table = read_table(data, [advised(data)])
    assert table.labels.to_pylist() == [*"abcabcab", "", *"abcabc"]
    assert other_columns(table) == ["x", "old"]
    labels = [*"bbcabcabcabcaba"]
    expected = frame.assign(**pd.get_dummies(pd.Series(labels), dtype=kind)).drop(1).reset_index(drop=True)
    pd.testing.assert_frame_equal(load(export(data, f"out-{name or 't.parquet'}", labels, [1])), expected)


def test_several_marks_are_tags_and_a_new_class_gains_a_column():
    path = write("t.csv", "file, cat, big dog\np, 1, 1\nq, 0, 1\nr, 0, 0\n")
    assert read_table(path, [advised(path)]).tags == [["cat", "big dog"], ["big dog"], []]
    out = export(path, "out.csv", [["cat"], ["big dog"], ["owl", "cat"]])
    assert out.read_text() == "file, cat, big dog, owl\np, 1, 0, 0\nq, 0, 1, 0\nr, 1, 0, 1\n"


@pytest.mark.parametrize(
    "names", [["C++", "C#", "Go"], [f"class {n}" for n in range(30)], ["猫", "it's", "a,b"]]
)
def test_any_classes_can_be_named(names):
    frame = pd.DataFrame(np.eye(len(names), dtype=int), columns=names)
    assert read_table(frame, [advised(frame)]).labels.to_pylist() == names


def test_a_cell_that_is_no_mark_is_refused():
    with pytest.raises(InputError, match="line 3, has '3' in 'b'"):
        read_table(write("t.csv", "x,a,b\n1,1,0\n2,0,3\n"), ["a,b"])
