from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from plc_lightning.data.files.formats.tables import read_table
from plc_lightning.data.intake.columns import choose_inputs
from plc_lightning.data.intake.options import ReadingOptions
from plc_lightning.data.intake.source import open_source
from plc_lightning.errors import InputError

ROWS = range(20)
NUMBERS = {name: [n * n % 7 + 0.5 for n in ROWS] for name in ("age", "fare", "deck", "kin")}
PROSE = [f"The parcel took {n} days and the box was badly torn" for n in ROWS]
PEOPLE = [f"Mr Owen Harris {chr(65 + n)}" for n in ROWS]


def choose(cells, folder=Path(), **options):
    table = read_table(pd.DataFrame({**cells, "label": ["a", "b"] * 10}))
    return choose_inputs(replace(table, folder=folder), np.arange(20) % 2, ReadingOptions.of(options), print)


@pytest.mark.parametrize(
    ("cells", "column"),
    [
        ({"id": list(ROWS), "author": PEOPLE, "complaint": PROSE}, "complaint"),
        ({"complaint": PROSE, **NUMBERS}, "complaint"),
        ({"Review Text": PEOPLE, **NUMBERS}, "Review Text"),
        ({"正文": [f"这个包裹到得很晚而且盒子破了{n}" for n in ROWS], "stars": NUMBERS["age"]}, "正文"),
        ({"id": list(ROWS), "product": [f"soap{chr(97 + n)}" for n in ROWS]}, "product"),
    ],
)
def test_the_text_column_is_guessed(cells, column):
    assert next(iter(choose(cells).media)) == column


@pytest.mark.parametrize("words", [PEOPLE, PROSE[:2] * 10])
def test_names_and_repeated_phrases_do_not_make_a_text_table(words):
    assert not choose({"words": words, **NUMBERS}).media


def test_the_guess_can_be_overridden():
    assert [*choose({"name": PEOPLE, **NUMBERS}, text_column="NAME").media] == ["name"]
    inputs = choose({"text": PROSE, **NUMBERS}, ignore_columns=["text", "kin"])
    assert inputs.plain_columns == ["age", "fare", "deck"]
    with pytest.raises(InputError, match="no column 'txt'"):
        choose({"text": PROSE}, text_column="txt")


@pytest.mark.parametrize("root", ["beside", "."])
def test_image_paths_start_at_the_table_or_the_working_folder(root):
    Path(root, "img").mkdir(parents=True)
    Path(root, "img/3.JPG").touch()
    inputs = choose({"caption": PROSE, "file": [f"img\\{n}.JPG" for n in ROWS]}, Path("beside"))
    assert Path(inputs.media["file"].cells[3]) == Path(root, "img/3.JPG")


def test_images_that_are_not_found_are_not_silently_replaced_by_other_columns():
    with pytest.raises(InputError, match=r"'0.png'.*not found.*--ignore-column file"):
        choose({"file": [f"{n}.png" for n in ROWS], "caption": PROSE, **NUMBERS})


def test_a_table_with_nothing_to_judge_by_is_refused():
    with pytest.raises(InputError, match=r"identify rows: 'id'.*--features"):
        choose({"id": list(ROWS)})


def test_images_texts_and_other_columns_all_count():
    Path("0.png").touch()
    cells = {"file": [f"{n}.png" for n in ROWS], "title": PEOPLE, "body": PROSE, "age": NUMBERS["age"]}
    frame = pd.DataFrame({**cells, "split": ["train"] * 15 + ["test"] * 5, "kind": [0, 1] * 10})
    table = open_source(frame.assign(label=["a", "b"] * 10), ReadingOptions()).table
    inputs = choose_inputs(table, np.arange(20) % 2, ReadingOptions(), print)
    assert [*inputs.media] == ["file", "body", "title"]
    assert inputs.plain_columns == ["age"]


@pytest.mark.parametrize(
    ("name", "values", "agreement", "is_left_out"),
    [
        ("second", ["ant", "bee", "cat"], 0.65, True),
        ("true_label", [2, 0, 1], 0.65, True),
        ("code", ["x", "y", "z"], 0.995, True),
        ("code", ["x", "y", "z"], 0.9, False),
        ("habitat", ["x", "y", "z"], 0.65, False),
        ("true_label", ["ant", "bee", "cat"], 0, False),
    ],
)
def test_a_column_that_nearly_repeats_the_label_is_left_out(name, values, agreement, is_left_out):
    random, notes, labels = np.random.default_rng(0), [], np.arange(300) % 3
    other = np.where(random.random(300) < agreement, labels, random.integers(3, size=300))
    frame = pd.DataFrame({name: np.array(values)[other], "label": np.array(["ant", "bee", "cat"])[labels]})
    table = read_table(frame.assign(size=random.random(300)))
    assert (
        name not in choose_inputs(table, labels, ReadingOptions(), notes.append).plain_columns
    ) == is_left_out
    assert any(f"--keep-column {name}" in note for note in notes) == is_left_out
    assert name in choose_inputs(table, labels, ReadingOptions(keep_columns=[name]), print).plain_columns


def test_what_follows_from_the_label_is_no_feature():
    random, labels = np.random.default_rng(0), np.arange(300) % 4
    names = np.array(["cat", "dog", "fox", "owl"])[labels]
    edited = np.where(np.arange(300) == 7, "B", np.array([*"ABCD"])[labels])
    honest = {"size": random.random(300), "flies": np.where(labels == 3, "yes", "no")}
    for derived in [
        {"code": edited, "family": np.where(labels < 2, "pet", "wild")},
        {
            "sub": np.char.add(names, random.integers(3, size=300).astype(str)),
            "stars": 2 * labels + np.arange(300) // 150,
        },
        {
            "first": names[::-1],
            "given_label": names[::-1],
            "changed": labels > 1,
            "confidence": random.random(300),
        },
    ]:
        table = read_table(pd.DataFrame(honest | derived | {"label": names}))
        assert choose_inputs(table, labels, ReadingOptions(), print).plain_columns == ["size", "flies"]
    alone = read_table(pd.DataFrame({"code": edited, "label": names}))
    assert choose_inputs(alone, labels, ReadingOptions(), print).plain_columns == ["code"]
