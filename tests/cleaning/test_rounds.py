import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cleaning_cases import PETS, clean_pets, contents, read_csv, scripted, summary  # noqa: F401

from plc_lightning import clean_labels
from plc_lightning.errors import InputError

pytestmark = pytest.mark.usefixtures("scripted")
RELEASED = Path(__file__).parents[1] / "fixtures" / "cleaning-c6ac6de"


def trust(text):
    Path("trusted.csv").write_text(text)
    return "trusted.csv"


def checked(table, key="id"):
    return table[table.status == "trusted"].set_index(key).corrected_label.to_dict()


def test_a_further_round_gives_what_a_new_run_would_and_reuses_the_training(scripted):
    clean_pets(out="new", trusted=trust("id,label\np1,cat\n"))
    clean_pets()
    clean_labels("out", trusted="trusted.csv")
    for name in ("corrected.csv", "summary.json"):
        assert contents("out")[name] == contents("new")[name]
    (fresh, nothing), _, (again, earlier) = scripted
    assert nothing is None and earlier["trained"].tolist() == [0, 1, 2]
    np.testing.assert_equal(vars(again), vars(fresh))


def test_checks_add_up_are_overridden_and_can_be_taken_back():
    clean_pets(trusted=trust("id,label\np0,dog\np1,cat\np2,cat\n"))
    table = clean_labels("out", trusted=trust("id,label,action\np1,dog,\np2,,clear\np3,,Drop\np4,,clear\n"))
    assert checked(table) == {"p0": "dog", "p1": "dog"}
    assert table.loc[3, ["status", "corrected_label"]].tolist() == ["dropped", "dog"]
    assert "p3" not in summary()["to_check"]["audit"]
    assert clean_labels("out", trusted=trust("id,label\np7,emu\n")).status[3] == "dropped"
    assert checked(clean_labels("out", trusted=trust("id,label\np3,cat\n")))["p3"] == "cat"


def test_a_new_class_lasts_as_long_as_its_check(scripted):
    clean_pets(pred_probs=np.full((8, 3), 1 / 3))
    assert checked(clean_labels("out", trusted=trust("id,label\np0,'=yak\n"))) == {"p0": "=yak"}
    evidence, earlier = scripted[-1]
    assert (evidence.num_classes, evidence.probs.shape, earlier) == (4, (8, 4), None)
    assert checked(clean_labels("out", trusted=trust("id,label\np1,cat\n")))["p0"] == "=yak"
    clean_labels("out", trusted=trust("id,label\np0,cat\n"))
    assert [each["label"] for each in summary()["classes"]] == ["cat", "dog", "emu"]


@pytest.mark.parametrize("key", ["id", "name"])
def test_checks_follow_their_rows_through_an_edit_of_the_input(key):
    frame = pd.DataFrame(
        {key: [row[0] for row in PETS], "kilos": range(8), "label": [row[1] for row in PETS]}
    )
    features = np.array([row[2:] for row in PETS])
    clean_labels(frame, features=features, out="out", trusted=trust(f"{key},label\np1,emu\np2,cat\n"))
    frame.loc[0, "label"], rows = "dog", [7, 6, 5, 4, 3, 1, 0]
    table = clean_labels(frame.iloc[rows].assign(new=1), features=features[rows], out="out")
    assert checked(table, key) == {"p1": "emu"}
    (kept,) = read_csv("out/earlier-checks-1.csv")
    assert list(kept.values())[1:3] == ["cat", ""]


@pytest.mark.parametrize("columns", [[], ["kilos"]])
def test_other_data_with_the_same_keys_is_refused(columns):
    def clean(seed, **options):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(
            {"id": range(50), "kilos": random.random(50), "label": random.integers(2, size=50)}
        )
        features = np.column_stack([frame.label, np.ones(50)])
        return clean_labels(frame[["id", *columns, "label"]], features=features, out="out", **options)

    clean(0, trusted=trust("id,label\n4,1\n"))
    assert checked(clean(0)) == {4: "1"}
    before = contents("out")
    with pytest.raises(InputError, match="results of other data"):
        clean(1)
    assert contents("out") == before


def test_a_copy_takes_a_further_round_and_keeps_the_checks_that_it_replaces():
    clean_pets()
    clean_pets(out="copy", trusted=trust("id,label\np0,dog\n"))
    clean_labels("out", out="copy")
    assert checked(clean_labels("copy", trusted="copy/earlier-checks-1.csv")) == {"p0": "dog"}


def test_an_export_from_the_folder_keeps_its_confidence_and_leaves_dropped_rows_out():
    pd.DataFrame([row[:2] for row in PETS], columns=["id", "label"]).to_csv("pets.csv", index=False)
    clean_labels("pets.csv", features=np.array([row[2:] for row in PETS]), out="out", min_confidence=0.9)
    clean_labels("out", trusted=trust("id,label,action\np0,,drop\n"))
    clean_labels("out", export="clean.csv")
    assert [row["label"] for row in read_csv("clean.csv")] == [
        "cat",
        "dog",
        "cat",
        "dog",
        "dog",
        "emu",
        "cat",
    ]
    assert [row["id"] for row in read_csv("clean.csv.dropped.csv")] == ["p0"]


@pytest.mark.parametrize("damage", ["cut", "other", "gone"])
def test_damaged_evidence_is_named_and_a_new_run_mends_it(damage):
    clean_pets(trusted=trust("id,label\np0,dog\n"))
    clean_labels(np.ones((4, 2)), [*"aabb"], out="other")
    path = Path("out/evidence.npz")
    path.write_bytes(path.read_bytes()[:-30] if damage == "cut" else Path("other/evidence.npz").read_bytes())
    if damage == "gone":
        path.unlink()
    with pytest.raises(InputError, match=r"evidence\.npz.*Give the input once more"):
        clean_labels("out", trusted="trusted.csv")
    assert checked(clean_pets()) == {"p0": "dog"}


def test_findings_that_cannot_be_read_are_kept_by_a_new_run():
    clean_pets()
    Path("out/findings.parquet").write_text("cut short")
    clean_pets()
    assert Path("out/findings-unread-1.parquet").read_text() == "cut short"


def test_a_released_folder_says_what_it_lacks_and_keeps_its_checks_when_given_the_input():
    shutil.copytree(RELEASED, "old")
    before, stored = contents("old"), pd.read_csv("old/corrected.csv", dtype=str, keep_default_na=False)
    for options in ({"trusted": trust("row,label\n50,ash\n")}, {"export": "clean.csv"}):
        with pytest.raises(InputError, match=r"plc-clean INPUT --\w+ [A-Z]+ --out old"):
            clean_labels("old", **options)
    assert before.items() <= contents("old").items()
    stored.loc[:, :"label"].to_csv("trees.csv", index=False)
    table = clean_labels("trees.csv", out="old", trusted="trusted.csv")
    assert checked(table) == checked(stored) | {stored.id[50]: "ash"}
