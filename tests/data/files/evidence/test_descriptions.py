from pathlib import Path

import pytest

from plc_lightning.data.files.evidence.descriptions import read_descriptions
from plc_lightning.errors import InputError


def read(text):
    Path("classes.csv").write_text(text)
    notes = []
    return read_descriptions(Path("classes.csv"), "pet", ["cat", "dog"], "utf-8", notes.append), notes


@pytest.mark.parametrize("text", ["label,description\ncat,a feline\ndog,\n", "Words;PET\na  feline;Cat\n"])
def test_a_class_without_a_description_keeps_its_name(text):
    assert read(text) == (["a feline", "dog"], [])


def test_a_label_that_no_row_has_is_told():
    assert "left out: 'emu'" in read("label,description\ncat,a feline\nemu,a bird\n")[1][0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cat,a feline\n", "has the header"),
        ("label\ncat\n", "no column 'description'"),
        ("label,description\n0,a feline\n", "describes none"),
        ("label,description\ncat,a feline\ncat,a pet\n", "line 3, describes 'cat' a second time"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)
