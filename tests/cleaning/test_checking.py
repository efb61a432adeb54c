"""The queue, the forecast and the team, from trusted files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cleaning_cases import clean_pets, scripted, summary  # noqa: F401
from review_cases import edited, made_up

from plc_lightning import clean_labels
from plc_lightning.cleaning.rows.audit import audit_order
from plc_lightning.cleaning.rows.team import shares
from plc_lightning.cli.clean import main

pytestmark = pytest.mark.usefixtures("scripted")


def test_the_queue_has_the_least_sure_rows_and_the_forecast_adds_up_their_doubts(caplog):
    caplog.set_level("INFO", "plc_lightning")
    given, confidence = np.arange(600) % 2, np.linspace(0.5, 1, 600)
    clean_labels(np.column_stack([given, confidence]), given, out="out")
    audit, queue = (np.array(summary()["to_check"][name], int) for name in ("audit", "next"))
    others = np.setdiff1d(range(600), audit)
    assert queue.tolist() == others[:100].tolist() and summary()["forecast"] is None
    true = given ^ (np.random.default_rng(0).random(600) > confidence)
    for rows in (audit, queue):
        clean_labels("out", trusted=pd.DataFrame({"row": rows, "label": true[rows]}))
    found, doubts = summary()["forecast"], 1 - confidence[others]
    assert found["next_mends"] == round(1.25 * doubts[100:200].sum())
    assert found["progress"][1:] == [[100, round(doubts.sum())], [200, round(doubts[100:].sum())]]
    assert f"about {found['still_wrong']} labels" in caplog.text and summary()["audit"]["sample_size"] == 100


@pytest.mark.parametrize("files", ["ann bob", "bob ann"])
def test_each_file_is_a_reviewers_and_their_disagreement_is_listed(files, capsys):
    clean_pets()
    Path("ann.csv").write_text("id,label\np0,dog\np1,cat\np2,dog\n")
    Path("bob.csv").write_text("id,label\np1,dog\np2,Dog\np3,cat\n")
    assert main(["out", *(f"--trusted={name}.csv" for name in files.split())]) == 0
    assert pd.read_csv("out/corrected.csv").query("status == 'trusted'").id.tolist() == ["p0", "p2", "p3"]
    assert summary()["team"] == {
        "decisions": {"ann": 3, "bob": 3},
        "checked_twice": 2,
        "disagreed": 1,
        "to_settle": [{"key": "p1", "answers": {"ann": "cat", "bob": "dog"}}],
        "contradicted": ["p0"],
    }
    assert "disagreed on 1 of 2" in capsys.readouterr().out
    clean_labels("out", trusted=pd.DataFrame({"id": ["p0", "p1"], "label": "cat"}))
    team = clean_pets(trusted=["ann.csv", "bob.csv"]).attrs["summary"]["team"]
    assert (team["to_settle"], team["contradicted"], team["disagreed"]) == ([], [], 1)


@pytest.mark.parametrize(
    "flag", ["--votes", "--probs", "--features", "--classes", "--learn-from", "--export"]
)
def test_no_other_flag_takes_a_second_path_in_silence(flag, capsys):
    with pytest.raises(SystemExit):
        main(["t.csv", "--out", "out", flag, "a.csv", flag, "b.csv"])
    assert "both a.csv and b.csv" in capsys.readouterr().err


@pytest.mark.parametrize("size", [2, 3, 4, 5, 10])
def test_the_audit_and_its_overlap_are_shared_evenly(size):
    findings = edited(made_up(400), reviewers=[*"abcdefghij"][:size])
    order = audit_order(findings.table.row_ids, findings.labels.is_labelled)
    first, second = shares(findings, order)[order[:100]].T
    assert np.ptp(np.bincount(first)) <= 2 and (first != second).sum() == 10
    assert set(first[first != second]) | set(second[first != second]) == set(range(size))
