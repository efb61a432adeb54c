from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from plc_lightning.cleaning.rows.classes import Classes
from plc_lightning.data.files.evidence.checks import read_trusted
from plc_lightning.data.files.evidence.decisions import checks_in, merged
from plc_lightning.data.files.formats.tables import read_table
from plc_lightning.data.files.keys import best_key
from plc_lightning.errors import InputError

CELLS = {"id": ["007", "7", "=x"], "path": ["a/1.png", "a/2.png", "b/3.png"], "site": list("xxy")}
CLASSES = ["cat", "dog", "=1", "'=1"]


def read(text, **cells):
    Path("trusted.csv").write_text(text, encoding="utf-8")
    table, notes = read_table(pd.DataFrame(CELLS | cells | {"pet": "cat"}), ["pet"]), []
    (file,) = read_trusted(Path("trusted.csv"), table, CLASSES, notes.append)
    checks = checks_in(merged((), file.decisions))
    labels = Classes.of(CLASSES, np.zeros(3, int)).with_checks(checks, len(CLASSES), notes.append)
    return [label or None for label in labels.spelt(labels.checked)], " ".join(notes)


@pytest.mark.parametrize(
    "text",
    [
        "id,pet\n7,dog\n",
        "id,label\n7,dog\n7,dog\n",
        "row,pet\n1,dog\n",
        "row,pet\n1.0,dog\n",
        "path,pet\na\\2.png,dog\n",
        "site,comment,id,pet\nx,sure,7,dog\n",
        "\ufeffChecked on Monday\r\n\r\nPET;ID \r\ndog ; 7\r\n;\r\n",
    ],
)
def test_a_row_is_found_by_any_key(text):
    assert read(text) == ([None, "dog", None], "")


def test_a_key_that_a_spreadsheet_took_its_zeros_from_is_found_if_only_one_fits():
    assert read("id,pet\n8,dog\n", id=["007", "008", "07"])[0] == [None, "dog", None]
    with pytest.raises(InputError, match="that the input lacks"):
        read("id,pet\n7,dog\n", id=["007", "008", "07"])


def test_the_inputs_own_row_column_is_the_key_only_if_it_is_unique():
    assert read("row,pet\n1,dog\n", row=[1, 2, 3])[0] == ["dog", None, None]
    assert read("row,pet\n1,dog\n", row=[1, 1, 3])[0] == [None, "dog", None]


def test_neutralised_keys_and_labels_are_restored():
    assert read("id,pet\n'=x,'=1\n7,''=1\n007,=1\n")[0] == ["=1", "'=1", "=1"]


def test_blank_respelt_and_new_labels_are_told():
    labels, notes = read("row,pet\n0,\n1,DOG\n2,emu\n")
    assert labels == [None, "dog", "emu"]
    assert all(part in notes for part in ("skipped (1)", "DOG → dog", "new classes: 'emu'"))


def test_a_file_without_rows_trusts_nothing():
    assert read("row,pet\n") == ([None] * 3, "trusted.csv holds no labels, so no row is trusted.")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("7,dog\n", "has a header"),
        ("id,pet\n07,dog\n", "input lacks: '07'"),
        ("row,pet\n3,dog\n-1,dog\n", "input lacks: '3', '-1'.*from '0' to '2'"),
        ("id,pet\n7,dog\n7,cat\n", "'7' two labels"),
        ("site,pet\ny,dog\n", "'site' is not unique"),
        ("name,pet\ny,dog\n", "no key column"),
        ("id,pet,corrected_label\n7,cat,dog\n", "both 'pet' and 'corrected_label'"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_the_page_names_rows_by_an_image_or_an_id_that_is_unique():
    table = read_table(pd.DataFrame({"user_id": [1, 1, 2]} | CELLS | {"label": "cat"}))
    assert (best_key(table, "path"), best_key(table, None)) == ("path", "id")
    assert best_key(read_table(pd.DataFrame({"x": [1, 2], "label": "cat"})), None) is None


def test_the_input_s_own_action_column_drops_no_row():
    assert read("id,action,pet\n7,drop,dog\n", action=["run", "drop", "run"])[0] == [None, "dog", None]
    assert read("id,action,pet\n7,drop,dog\n")[0] == [None] * 3


def test_an_unknown_action_is_told_unless_the_column_is_the_input_s_own():
    text = "id,pet,action\n7,dog,Delete\n007,cat,\n"
    assert "Unknown actions were ignored: 'delete'." in read(text)[1]
    assert read(text, action=["run", "Delete", "run"])[1] == ""
