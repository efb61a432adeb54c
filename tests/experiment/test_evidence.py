"""`plc-train` with checks, votes and cleaning folders."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from evidence_cases import NAMES, habit_table
from image_trees import write_class_folders
from jobs import finish, result, settings, start, train

from plc_lightning import clean_labels, predict
from plc_lightning.errors import InputError
from plc_lightning.experiment.inputs import load_data

TABLE = ("data=table", "data.path=t.csv", "trainer.max_epochs=8")
CHECKED = (*TABLE, "data.trusted=checks.csv")
CLEANED = ("data=table", "data.path=cleaned", "trainer.max_epochs=8")


@pytest.fixture(autouse=True)
def table(own_folders):
    frame, true = habit_table()
    frame.to_csv("t.csv", index=False)
    frame.assign(label=true)[["id", "label"]][:40].to_csv("checks.csv", index=False)
    return frame, true


def accuracy(run):
    new, true = habit_table(seed=1)
    return (predict(run, new).predicted_label == true).mean()


def record(*overrides):
    return load_data(settings(*overrides)["data"]).record


@pytest.mark.slow
def test_with_checks_one_command_trains_a_better_model_on_all_rows():
    run = train(*CHECKED)
    assert "plc_plus" in run.name and accuracy(run) > 0.95 > 0.8 > accuracy(train(*TABLE))
    assert (result(run)["checked_rows"], result(run)["selection"]) == (
        40,
        "best epoch on held-out training rows",
    )
    assert len(pd.read_csv(run / "labels.csv")) == 300


def test_a_named_method_stays_and_its_settings_reach_the_default_one():
    assert settings(*CHECKED, "method=plc")["method"]["name"] == "plc"
    assert settings(*TABLE, "method.rule=margin")["method"]["name"] == "plc"
    method = settings(*CHECKED, "method.warmup_epochs=3")["method"]
    assert (method["name"], method["warmup_epochs"]) == ("plc_plus", 3)


@pytest.mark.parametrize("method", ["standard", "plc", "lrt", "dividemix"])
def test_checked_rows_keep_their_labels_under_every_method(table, method):
    labels = pd.read_csv(train(*CHECKED, f"method={method}") / "labels.csv")
    assert labels.corrected_class[:40].tolist() == table[1][:40].tolist() != labels.given_class[:40].tolist()


@pytest.mark.slow
def test_a_checked_row_is_never_drawn_to_score_and_wrong_labels_select_no_epoch():
    fractions = ("data.val_fraction=0.3", "data.test_fraction=0.3")
    assert set(range(40)) <= set(record(*CHECKED, *fractions).train.rows.tolist())
    assert result(train(*CHECKED, *fractions, "model=mlp"))["selection"] == "last epoch"
    assert result(train(*CHECKED, *fractions))["selection"] == "best epoch on held-out training rows"


def test_only_a_split_that_is_declared_right_is_drawn_by_default():
    data = settings(*CHECKED, "data.clean=[test]")["data"]
    assert (data["val_fraction"], data["test_fraction"]) == (0, 0.1)


def test_a_check_in_the_user_s_test_split_scores_and_teaches_nothing(table):
    frame, true = table
    frame.assign(split=np.where(frame.index < 20, "test", "train")).to_csv("s.csv", index=False)
    found = record("data=table", "data.path=s.csv", "data.trusted=checks.csv")
    assert NAMES[found.test.labels].tolist() == true[:20].tolist()
    assert (found.evidence.checked >= 0).sum() == 20


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("r1,ash\nr999,elm", "'r999'"),
        ("r1,ash\nr1,elm", "two labels"),
        ("r1,0\nr2,1", "None of the checked labels"),
    ],
)
def test_a_bad_file_of_checks_is_refused_before_training(lines, message):
    Path("bad.csv").write_text(f"id,label\n{lines}\n")
    with pytest.raises(InputError, match=message):
        train(*TABLE, "data.trusted=bad.csv")
    assert not Path("runs").exists()


def test_checks_drop_rows_label_unlabelled_ones_and_add_classes(table, caplog):
    table[0].assign(label=table[0].label.mask(table[0].index == 1)).to_csv("u.csv", index=False)
    Path("more.csv").write_text("id,label,action\nr0,,drop\nr1,Elm,\nr2,fir,\n")
    found = record("data=table", "data.path=u.csv", "data.trusted=more.csv")
    assert found.train_names[:2] == ["r1", "r2"] and found.classes == (*NAMES, "fir")
    assert found.evidence.checked[:3].tolist() == [1, 4, -1]
    assert "cannot be learnt" not in caplog.text


@pytest.mark.slow
def test_votes_stand_in_for_a_label_column(table):
    frame, true = table
    random = np.random.default_rng(0)
    votes = {name: np.where(random.random(300) < 0.6, true, random.choice(NAMES, 300)) for name in "abc"}
    frame.drop(columns="label").to_csv("v.csv", index=False)
    pd.DataFrame({"id": frame.id, **votes}).to_csv("votes.csv", index=False)
    labels = pd.read_csv(
        train("data=table", "data.path=v.csv", "data.votes=votes.csv", "trainer.max_epochs=4") / "labels.csv"
    )
    assert (labels.corrected_class == true).mean() > 0.97 > (labels.given_class == true).mean()


def test_descriptions_of_the_classes_become_evidence():
    texts = [
        f"{word} number {row} of the list"
        for row in range(30)
        for word in ("purring kitten", "barking puppy")
    ]
    pd.DataFrame({"text": texts, "label": [0, 1] * 30}).to_csv("pets.csv", index=False)
    Path("words.csv").write_text("label,description\n0,a purring kitten\n1,a barking puppy\n")
    pets = ("data=table", "data.path=pets.csv", "data.encoder=char-ngrams", "data.text_column=text")
    assert record(*pets).evidence.name_scores is None
    described = record(*pets, "data.classes=words.csv")
    assert (described.evidence.name_scores.argmax(1) == described.train.labels.numpy()).all()


@pytest.mark.slow
@pytest.mark.parametrize("method", [(), ("method=standard",)])
def test_a_cleaning_folder_brings_its_labels_checks_and_features(method):
    clean_labels("t.csv", trusted="checks.csv", out="cleaned", ignore_columns=["x7"])
    Path("t.csv").unlink()
    run = train(*CLEANED, *method)
    assert result(run)["checked_rows"] == 40 and accuracy(run) > 0.93
    assert record(*CLEANED).preprocessing.columns == [f"x{place}" for place in range(7)]


@pytest.mark.slow
def test_a_folder_that_was_cleaned_with_own_features_trains_on_them(table):
    frame, true = table
    features = frame.filter(like="x").to_numpy()
    clean_labels(frame[["id", "label"]], features=features, trusted="checks.csv", out="cleaned")
    assert (predict(train(*CLEANED), features).predicted_label == true).mean() > 0.95


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("data.ignore_columns=[x1]", "brings its own features"),
        ("data.test_fraction=0.2", "none of those can score"),
    ],
)
def test_what_a_cleaning_folder_has_settled_is_refused(override, message):
    clean_labels("t.csv", out="cleaned")
    with pytest.raises(InputError, match=message):
        train(*CLEANED, override)


@pytest.mark.slow
def test_the_command_needs_only_the_folder_s_path():
    clean_labels("t.csv", trusted="checks.csv", out="cleaned")
    assert finish(start("data.path=cleaned/", "trainer.max_epochs=8")) == 0
    assert accuracy("runs") > 0.95


def test_a_result_shows_the_class_that_accuracy_hides(table, capsys):
    frame, _ = table
    frame.assign(
        label=np.where(frame.index % 15, "ok", "fraud"),
        **{f"x{n}": np.random.default_rng(n).random(len(frame)) for n in range(8)},
    ).to_csv("rare.csv", index=False)
    found = result(train("data=table", "data.path=rare.csv", "method=standard", "trainer.max_epochs=3"))
    assert found["test_recall_selected"] == {"fraud": 0, "ok": 1} and found["test_rows"] == 30
    assert found["test_macro_f1_selected"] == pytest.approx(28 / 58)
    assert "against 30 noisy test labels" in (said := capsys.readouterr().out) and "recall fraud 0%" in said


def patients():
    """A fifth of the patients are mislabelled in all their rows, which then vouch for each other."""
    random, who = np.random.default_rng(0), np.arange(360) // 6
    true = who % 3
    points = (
        5 * np.eye(3, 12)[true] + random.normal(size=(60, 12))[who] + 0.25 * random.normal(size=(360, 12))
    )
    frame = pd.DataFrame(points.round(3)).add_prefix("x").assign(patient=who)
    return frame.assign(label=NAMES[(true + (who % 5 == 0)) % 3]), NAMES[true], {}


def better_model():
    """The user's own model sees more than the columns do."""
    random, true = np.random.default_rng(0), np.arange(300) % 3
    frame = pd.DataFrame((np.eye(3)[true] + random.normal(size=(300, 3))).round(3)).add_prefix("x")
    odds = np.exp(5 * np.eye(3)[true] + random.normal(size=(300, 3)))
    np.save("probs.npy", odds / odds.sum(1, keepdims=True))
    return (
        frame.assign(label=NAMES[(true + (frame.index % 4 == 0)) % 3]),
        NAMES[true],
        {"pred_probs": "probs.npy"},
    )


def next_week():
    """Only last week's checks show the habit."""
    clean_labels("t.csv", trusted="checks.csv", out="week1")
    return *habit_table(seed=2), {"learn_from": "week1"}


@pytest.mark.parametrize("case", [patients, better_model, next_week])
def test_training_keeps_what_cleaning_found_and_does_not_estimate_it_again(case, monkeypatch):
    frame, true, options = case()
    cleaned = clean_labels(frame, out="cleaned", **options)
    monkeypatch.delattr("plc_lightning.methods.belief_rounds.estimate_labels")
    labels = pd.read_csv(train(*CLEANED) / "labels.csv")
    given, found, kept = (
        (each == true).mean() for each in (frame.label, cleaned.corrected_label, labels.corrected_class)
    )
    assert kept >= found - 0.01 and found > given + 0.15
    assert np.abs(labels.label_quality - cleaned.label_quality).mean() < 0.03


@pytest.mark.slow
@pytest.mark.parametrize("case", [patients, better_model])
def test_training_on_a_table_uses_its_groups_and_probabilities(case):
    frame, true, options = case()
    frame.to_csv("t.csv", index=False)
    evidence = [f"data.probs={each}" for each in options.values()] or ["method=plc_plus"]
    labels = pd.read_csv(
        train(*TABLE, "data.val_fraction=0", "data.test_fraction=0", *evidence) / "labels.csv"
    )
    assert (labels.corrected_class == true).mean() > 0.95


@pytest.mark.slow
def test_a_stricter_decision_of_the_cleaner_stands():
    frame, _, options = better_model()
    cleaned = clean_labels(frame, out="cleaned", min_confidence=0.999, **options)
    labels = pd.read_csv(train(*CLEANED) / "labels.csv")
    assert cleaned.status.eq("uncertain").sum() > 15
    assert (labels.corrected_class == cleaned.corrected_label).mean() > 0.99


@pytest.mark.slow
def test_further_checks_teach_beside_a_cleaning_folder_s_evidence():
    clean_labels("t.csv", out="cleaned")
    assert accuracy(train(*CLEANED, "data.trusted=checks.csv")) > 0.95


def test_every_run_gives_the_quality_of_its_labels(table):
    labels = pd.read_csv(train(*CHECKED, "method=standard") / "labels.csv")
    assert labels.label_quality[:40].tolist() == (table[0].label == table[1])[:40].tolist()
    assert labels.label_quality[40:].tolist() == pytest.approx(1 - labels.wrong_score[40:], abs=1e-6)


def test_a_folder_of_images_takes_checks():
    path = next(write_class_folders(Path("photos")).glob("cat/*")).relative_to("photos")
    Path("seen.csv").write_text(f"path,label\n{path},dog\n")
    found = record("data=folder", "data.path=photos", "data.trusted=seen.csv")
    assert found.evidence.checked[found.train_names.index(str(path))] == found.classes.index("dog")
    assert (len(found.train.labels), found.val) == (30, None)
