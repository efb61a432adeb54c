"""Next week's rows are judged with all that a folder has learnt."""

import numpy as np
import pandas as pd
import pytest
from cleaning_cases import contents, summary, write_namesakes

from plc_lightning import clean_labels
from plc_lightning.errors import InputError


def week(number, rows):
    """Four clouds, of which all `yew` rows are labelled `oak`. Only checks can show that."""
    true = np.array(["ash", "elm", "oak", "yew"])[np.arange(rows) % 4]
    points = np.random.default_rng(number).normal(size=(rows, 4)) + 8 * np.eye(4)[np.arange(rows) % 4]
    frame = pd.DataFrame(points.round(2)).add_prefix("x")
    frame = frame.assign(
        id=[f"w{number}-{row}" for row in range(rows)],
        soil=np.resize(["clay", "sand", "peat"][number % 2 :], rows),
    )
    frame.assign(tree=np.where(true == "yew", "oak", true)).to_csv(f"{number}.csv", index=False)
    return frame[["id"]].assign(tree=true)


@pytest.mark.slow
def test_a_batch_learns_from_earlier_checks_leaves_them_be_and_has_its_own_audit():
    clean_labels("0.csv", out="w0", label_column="tree", trusted=week(0, 240)[:80])
    before, true = contents("w0"), week(1, 40)
    assert not clean_labels("1.csv", label_column="tree").changed.any()
    table = clean_labels("1.csv", learn_from="w0", out="w1")
    assert table.corrected_label.tolist() == true.tree.tolist() and contents("w0") == before
    assert table.attrs["audit"] is None and set(summary("w1")["to_check"]["audit"]) == set(true.id)
    audit = clean_labels("w1", trusted=true.assign(checked_blind="yes")).attrs["audit"]
    assert (audit["sample_size"], audit["before"]["rate"], audit["after"]["rate"]) == (40, 0.25, 0)
    for rows in (1, 8):
        true = week(2, rows)
        assert clean_labels("2.csv", learn_from="w1").corrected_label.tolist() == true.tree.tolist()
    assert "280 earlier rows" in clean_labels("2.csv", learn_from="w1").attrs["summary"]["judged_by"]
    for options, cause in [
        ({"out": "w0"}, "stay as they are"),
        ({"features": np.eye(40)}, "without --features"),
    ]:
        with pytest.raises(InputError, match=cause):
            clean_labels("1.csv", learn_from="w0", **options)
    pd.read_csv("1.csv").eval("x1 = x1 * 1000").to_csv("grams.csv", index=False)
    with pytest.raises(InputError, match="'x1' that lie far outside"):
        clean_labels("grams.csv", learn_from="w0")


def test_a_batch_knows_which_annotators_were_reliable():
    def votes(rows, people):
        true = np.arange(rows) % 3
        noise = np.random.default_rng(0).integers(3, size=rows)
        return pd.DataFrame({name: noise if name == "careless" else true for name in people}), true

    clean_labels(votes=votes(90, ["careless", "sound", "thorough"])[0], out="first")
    cast, true = votes(12, ["careless", "thorough"])
    assert (
        clean_labels(votes=cast, learn_from="first", out="next").corrected_label.astype(int).tolist()
        == true.tolist()
    )
    assert [each["annotator"] for each in summary("next")["annotators"]] == ["careless", "thorough"]


@pytest.mark.slow
def test_appended_rows_are_not_judged_in_silence(caplog):
    true = week(0, 120).set_index("id")
    clean_labels("0.csv", out="out", label_column="tree")
    clean_labels("out", trusted=true.loc[summary()["to_check"]["audit"][:40]].reset_index())
    week(0, 240)
    clean_labels("0.csv", out="out")
    assert (
        "120 rows are new" in caplog.text
        and "0 of its 40 answers" in caplog.text
        and "--learn-from out" in caplog.text
    )


def test_another_project_with_the_same_file_names_is_other_data():
    write_namesakes()
    for _ in range(2):
        clean_labels("a/t.csv", features=np.eye(6), out="out")
    with pytest.raises(InputError, match="other data"):
        clean_labels("b/t.csv", features=np.eye(6), out="out")
