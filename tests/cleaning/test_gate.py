"""A gate passes only on evidence that bounds the share of wrong labels."""

import re

import numpy as np
import pandas as pd
import pytest
from cleaning_cases import scripted, summary, write_blobs  # noqa: F401

from plc_lightning import clean_labels
from plc_lightning.cli.clean import main

ROWS = np.arange(1_000)


def unsuspected(wrong):
    """Labels with which the model fully agrees. Returns the true ones."""
    given = ROWS % 2
    clean_labels(np.column_stack([given, np.ones(len(ROWS))]), given, out="out")
    return given ^ wrong


def answer(true, count):
    for start in range(0, count, 100):
        rows = np.array(summary()["to_check"]["audit"], int)[: count - start]
        clean_labels("out", trusted=pd.DataFrame({"row": rows, "label": true[rows]}))


def test_the_gate_has_a_status_for_each_verdict_and_says_how_sure_it_is(capsys):
    true = write_blobs("t.csv")
    assert main(["t.csv", "--out", "out", "--max-wrong", "5%"]) == 3
    figures = summary()["wrong_labels"]
    assert figures["by"] == "model" and figures["low"] < 0.1 < figures["high"] == 1
    assert abs(figures["rate"] - 0.1) < 0.02 and "FAILED: by the model" in capsys.readouterr().out
    assert main(["out", "--max-wrong", "0.12", "--max-wrong-in-class", "0.3"]) == 4
    assert main(["out", "--max-wrong-in-class", "0.05"]) == 3
    clean_labels("out", trusted=pd.DataFrame({"row": range(300), "label": true, "checked_blind": "yes"}))
    assert main(["out", "--max-wrong", "0.11"]) == 0 and "audit of 300 rows, 10.0%" in capsys.readouterr().out
    classes = summary()["wrong_labels"]["classes"].values()
    assert {(each["by"], each["rate"]) for each in classes} == {("audit", 0.1)}
    with pytest.raises(SystemExit):
        main(["out", "--max-wrong", "5"])


@pytest.mark.usefixtures("scripted")
@pytest.mark.parametrize("bound", ["--max-wrong", "--max-wrong-in-class"])
def test_it_passes_after_as_many_right_labels_as_it_asked_for(bound, capsys):
    true = unsuspected(wrong=ROWS < 0)
    for _ in range(3):
        if main(["out", bound, "5%"]) == 4:
            answer(true, int(re.search(r"takes about (\d+)", capsys.readouterr().out)[1]))
    assert main(["out", bound, "5%"]) == 0
    # No wrong label in n rows bounds their share by about 3.7 / n.
    assert 70 <= summary()["audit"]["sample_size"] / (1 + ("class" in bound)) <= 90


@pytest.mark.usefixtures("scripted")
@pytest.mark.parametrize(
    "rows", [ROWS, ROWS[:-1], ROWS[::3], "next"], ids=["all", "but one", "some", "queue"]
)
def test_a_sheet_that_had_the_labels_in_sight_is_no_audit(rows):
    true = unsuspected(wrong=ROWS % 6 == 1)
    rows = np.array(summary()["to_check"][rows], int) if isinstance(rows, str) else rows
    table = clean_labels("out", trusted=pd.DataFrame({"row": rows, "label": rows % 2}), max_wrong=0.05)
    assert (table.attrs["audit"], table.attrs["gate"], table.attrs["within_bounds"]) == (
        None,
        "unsure",
        False,
    )
    answer(true, 100)
    assert clean_labels("out", max_wrong=0.05).attrs["gate"] == "failed"


@pytest.mark.usefixtures("scripted")
@pytest.mark.parametrize("form", ["sorted", "with the queue after it"])
def test_answers_to_the_audits_list_are_an_audit(form):
    true, listed = unsuspected(wrong=ROWS % 6 == 1), summary()["to_check"]
    rows = np.array(listed["audit"] + listed["next"] * (form != "sorted"), int)
    rows = np.sort(rows) if form == "sorted" else rows
    table = clean_labels("out", trusted=pd.DataFrame({"row": rows, "label": true[rows]}))
    assert table.attrs["audit"]["sample_size"] == 100
