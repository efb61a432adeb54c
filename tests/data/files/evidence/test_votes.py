from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cleaning_cases import read_csv, scripted, summary  # noqa: F401

from plc_lightning import clean_labels
from plc_lightning.errors import InputError

pytestmark = pytest.mark.usefixtures("scripted")
LONG = "id,annotator,label\np,al,cat\np,bo,cat\np,cy,dog\nq,al,dog\nq,cy,dog\nr,bo,cat\n"
VOTES = [[0, 0, 0], [0, 1, 0], [0, 2, 1], [1, 0, 1], [1, 2, 1], [2, 1, 0]]


def clean(text, table="id\np\nq\nr\ns\n", **options):
    Path("votes.csv").write_text(text, encoding="utf-8")
    Path("pets.csv").write_text(table)
    return clean_labels("pets.csv", votes="votes.csv", out="out", **options)


@pytest.mark.parametrize(
    "text",
    [
        LONG,
        LONG + "r,bo ,cat\ns,al,\n",
        LONG.replace("p,bo", "p,b\u00f6").replace("r,bo", "r,bo\u0308"),
        "Round 1\n\n" + LONG.replace(",", ";").replace("id;annotator;label", "ID;Worker ID;Label"),
        "id,al,bo,cy\nq,dog,,dog\np,cat,cat,dog\nr,,cat,\n",
        "row,al,bo,cy,remark\n0,cat,cat,dog,hard one\n1,dog,NA,dog,\n2,NA,cat,NA,\n",
        "al,bo,cy\ncat,cat,dog\ndog,,dog\n,cat,\nNA,NA,NA\n",
    ],
)
def test_every_form_gives_the_same_votes(text, scripted):
    table = clean(text)
    ((evidence, _),) = scripted
    assert evidence.votes.tolist() == VOTES and (evidence.given == -1).all()
    assert table.given_label.tolist() == ["cat", "dog", "cat", ""]
    assert table.label_quality[:3].tolist() == pytest.approx([2 / 3, 1, 1], abs=1e-5)


def test_annotators_columns_in_the_input_are_votes_and_not_features(scripted):
    frame = pd.DataFrame({"al": ["cat", "dog", None], "bo": ["cat", None, "cat"], "cy": ["dog", "dog", None]})
    clean_labels(frame, annotator_columns=["al", "bo", "cy"])
    clean_labels(votes=np.array([[0, 0, 1], [1, np.nan, 1], [np.nan, 0, np.nan]]))
    assert [(each.votes.tolist(), each.columns) for each, _ in scripted] == [(VOTES, None)] * 2


def test_a_label_column_stays_the_given_label(scripted):
    table = clean(LONG.replace("r,bo,cat", "r,bo,Cat"), table="id,label\np,dog\nq,dog\nr,cat\n")
    assert scripted[0][0].given.tolist() == [1, 1, 0] and scripted[0][0].votes.tolist() == VOTES
    assert table.corrected_label.tolist() == ["cat", "dog", "cat"]


def test_each_annotator_s_quality_and_confusions_are_written_and_go_with_the_votes():
    clean(LONG)
    Path("trusted.csv").write_text("id,label\ns,dog\n")
    clean_labels("out", trusted="trusted.csv", export="clean.csv")
    assert [row["label"] for row in read_csv("clean.csv")] == ["cat", "dog", "cat", "dog"]
    assert list(read_csv("out/annotators.csv")[2].values()) == ["cy", "2", "0.5", "cat as dog"]
    assert ["cy", "cat", "dog", "1"] in [[*row.values()] for row in read_csv("out/annotator-confusions.csv")]
    assert [each["quality"] for each in summary()["annotators"]] == [1, 1, 0.5]
    clean_labels(np.ones((4, 2)), [*"aabb"], out="out")
    assert not list(Path("out").glob("annotator*"))


def test_a_user_s_own_annotators_file_is_not_overwritten():
    Path("out").mkdir()
    Path("out/annotators.csv").write_text("name,pay\n")
    with pytest.raises(InputError, match=r"annotators\.csv, which plc-clean did not write"):
        clean(LONG)
    clean_labels(np.ones((4, 2)), [*"aabb"], out="out")
    assert Path("out/annotators.csv").read_text() == "name,pay\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LONG + "z,al,cat\n", "input lacks: 'z'. The first is in line 8"),
        (LONG + "s,,cat\n", "line 8, has a vote but no 'annotator'"),
        (LONG.replace("id,", "item,"), "no key column"),
        (LONG.replace("annotator", "who"), "repeats values of 'id', but has no column 'annotator'"),
        (LONG.replace("label", "choice"), "no column 'label'"),
        ("id,annotator,label\n", "no votes"),
        ("id,annotator,label\np,al,\n", "no votes"),
        ("id\np\n", "--annotator-column"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        clean(text)
