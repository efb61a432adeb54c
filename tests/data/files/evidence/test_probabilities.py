from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cleaning_cases import scripted  # noqa: F401

from plc_lightning import clean_labels
from plc_lightning.data.files.evidence.probabilities import check_against_labels, read_probabilities
from plc_lightning.data.files.formats.tables import read_table
from plc_lightning.errors import InputError

PROBS = np.array([[0.9, 0.1], [0.25, 0.75], [0.4, 0.6]])


def read(source, classes=("cat", "dog")):
    if isinstance(source, str):
        Path("probs.csv").write_text(source)
        source = "probs.csv"
    table = read_table(pd.DataFrame({"id": [*"pqr"], "label": classes[0]}))
    return read_probabilities(source, table, list(classes), "utf-8", lambda _: None)


@pytest.mark.parametrize(
    "source",
    [
        PROBS,
        PROBS.tolist(),
        pd.DataFrame(PROBS),
        pd.DataFrame(PROBS[:, ::-1], columns=["dog", "cat"]),
        "cat,dog\n0.9,0.1\n0.25,0.75\n0.4,0.6\n",
        "ID;Dog;Cat\nr;0,6;0,4\np;0,1;0,9\nq;0,75;0,25\n",
        "id,predicted_label,confidence,p_cat,p_dog\np,cat,.9,.9,.1\nq,dog,.75,.25,.75\nr,dog,.6,.4,.6\n",
    ],
)
def test_every_form_gives_the_same_probabilities(source):
    np.testing.assert_allclose(read(source)[1], PROBS, atol=1e-6)


@pytest.mark.parametrize("classes", [("c2", "c10"), ("1", "-1"), ("10", "2"), ("1", "0")])
def test_an_array_s_columns_are_in_scikit_learn_s_order(classes):
    np.testing.assert_allclose(read(PROBS, classes)[1], PROBS[:, ::-1], atol=1e-6)


def test_a_numbered_class_that_no_row_has_keeps_its_column():
    classes, probs = read(np.tile([0.2, 0.3, 0.5], (3, 1)), ("0", "2"))
    assert classes == ["0", "2", "1"] and probs[0] == pytest.approx([0.2, 0.5, 0.3])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (PROBS[:2], "the input has 3 rows"),
        (np.full((3, 3), 1 / 3), "3 columns, but there are 2 classes"),
        (np.log(PROBS), "apply a softmax"),
        (PROBS * [[1], [np.nan], [1]], "For row 1"),
        ("cat,emu\n1,0\n1,0\n1,0\n", "no column for 'dog'"),
        ("cat,dog\n1,0\nhigh,0\n1,0\n", "line 3, has 'high' in 'cat'"),
        ("id,cat,dog\np,1,0\np,1,0\nr,1,0\n", "repeats values of 'id'"),
    ],
)
def test_bad_probabilities_are_refused_with_their_cause(source, message):
    with pytest.raises(InputError, match=message):
        read(source)


@pytest.mark.parametrize(("shift", "noise", "warning"), [(0, 9, ""), (1, 9, "order"), (0, 0, "out-of-fold")])
def test_swapped_columns_and_a_model_that_saw_the_labels_are_told(shift, noise, warning):
    given, notes = np.arange(90) % 3, []
    check_against_labels(np.eye(3)[(given + shift + (np.arange(90) < noise)) % 3], given, notes.append)
    assert [warning in note for note in notes] == [True] * bool(warning)


def test_probabilities_serve_alone_or_beside_features(scripted):
    probs = np.vstack([PROBS, [0.2, 0.8]])
    for table in (
        clean_labels([0, 1, 0, 1], pred_probs=probs),
        clean_labels(labels=[0, 1, 0, 1], pred_probs=probs),
    ):
        assert table.corrected_label.tolist() == [*"0111"]
    clean_labels(np.ones((4, 2)), [0, 1, 0, 1], pred_probs=probs)
    assert [(len(each.embeddings), each.probs.shape) for each, _ in scripted][1:] == [
        (0, (4, 2)),
        (1, (4, 2)),
    ]
