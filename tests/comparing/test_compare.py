import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from cleaning_cases import contents, summary
from evidence_cases import NAMES, habit_table

from plc_lightning import clean_labels, compare_models
from plc_lightning.cleaning import holding_out
from plc_lightning.cli.compare import main
from plc_lightning.comparing import compare
from plc_lightning.comparing.figures import Comparison
from plc_lightning.correction.answers import Answers
from plc_lightning.errors import InputError
from plc_lightning.experiment import trials
from plc_lightning.experiment.config import compose_config


@pytest.fixture(autouse=True)
def few_epochs(monkeypatch):
    monkeypatch.setattr(compare, "compose_config", partial(compose_config, "trainer.max_epochs=6"))


def comparison(names, true, *predicted):
    def trial(labels):
        answers = Answers(torch.tensor(labels), torch.ones(len(true)))
        return trials.Trial(names, np.arange(len(true)), torch.tensor(true), answers)

    return Comparison.of("rows", "a network", *map(trial, predicted))


def audited(frame, true, rows=60):
    clean_labels(frame, out="out")
    checks = frame.assign(label=true).set_index("id").loc[summary()["to_check"]["audit"][:rows], "label"]
    clean_labels("out", trusted=checks.reset_index())
    return checks


@pytest.mark.slow
def test_the_audit_shows_a_gain_and_nothing_is_written(capsys):
    audited(*habit_table())
    before = contents("out")
    assert main(["out"]) == 0
    said = capsys.readouterr().out
    assert said.startswith("Cleaning made the model better: +") and "on 60 rows" in said
    assert "Macro-F1" in said and "Recall of 'ash'" in said and contents("out") == before


@pytest.mark.slow
def test_no_scoring_row_or_copy_of_one_teaches_either_model(monkeypatch):
    frame, true = habit_table(120)
    copies = frame[:10].assign(id=[f"c{row}" for row in range(10)])
    checks = audited(pd.concat([frame, copies], ignore_index=True), np.r_[true, true[:10]], 40)

    def predictions(labels):
        seen = []

        def make_datamodule(config, record, *others):
            train, test = record.train.inputs, record.test.inputs
            assert not (train[:, None] == test).all(2).any()
            data = real(config, record, *others)
            seen.append(np.c_[data.labels.current, *filter(np.any, [record.evidence.beliefs])])
            return data

        clean_labels("out", trusted=labels.reset_index().assign(checked_blind="yes"))
        monkeypatch.setattr(trials, "make_datamodule", make_datamodule)
        compare_models("out")
        return seen

    real = trials.make_datamodule
    scrambled = checks.copy()
    scrambled.iloc[:: holding_out.FOLDS] = "yew"
    honest, other = predictions(checks), predictions(scrambled)
    assert all(np.array_equal(honest[side], other[side]) for side in (0, 1))
    assert not all(map(np.array_equal, honest, other))


@pytest.mark.slow
def test_other_rows_or_the_test_split_can_score(capsys):
    frame, true = habit_table()
    new, new_true = habit_table(80, seed=1)
    new = new.assign(label=new_true, id="new " + new.id)
    new.assign(label=new.label.str.upper()).iloc[:, ::-1].to_csv("new.csv", sep=";", index=False)
    both = pd.concat([frame.assign(split="train"), new.assign(split="test")])
    clean_labels(both, trusted=frame.assign(label=true)[["id", "label"]][:40], out="out")
    found = compare_models("out", test_split=True)
    assert found.rows == 80 and found.accuracy.given < 0.8 < 0.95 < found.accuracy.corrected
    assert main(["out", "--test", "new.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["accuracy"] == vars(found.accuracy)


def test_without_right_labels_it_says_how_to_get_some():
    clean_labels(habit_table(60)[0], out="out")
    with pytest.raises(InputError, match="Check the audit's 60 rows"):
        compare_models("out")
    with pytest.raises(InputError, match="no test split"):
        compare_models("out", test_split=True)
    with pytest.raises(InputError, match="not a folder that plc-clean wrote"):
        compare_models(Path())


def test_a_worked_comparison():
    true = np.repeat([0, 1], [90, 10])
    found = comparison(["ok", "fraud", "unused"], true, np.zeros(100, int), np.r_[true[:98], 0, 0])
    # 8.5 gained and 0.5 lost of 102: 8/102 ± 1.96 · sqrt(9 - 64/102) / 102.
    assert list(vars(found.accuracy).values()) == pytest.approx([0.9, 0.98, 0.08, 0.0228, 0.1340], abs=1e-4)
    assert [(each.label, each.rows, each.given, each.corrected) for each in found.recalls] == [
        ("ok", 90, 1, 1),
        ("fraud", 10, 0, 0.8),
    ]
    assert found.macro_f1.given == pytest.approx(90 / 190) and found.macro_f1.low > 0.2
    assert comparison(list(NAMES), true, true, true).verdict.startswith("These rows do not show")


def test_the_interval_of_accuracy_holds_the_true_difference(monkeypatch):
    monkeypatch.setattr("plc_lightning.runs.score.MAX_RESAMPLES", 2)
    random, held = np.random.default_rng(0), 0
    for _ in range(400):
        outcome = random.choice(3, 60, p=[0.85, 0.12, 0.03])
        change = comparison(["a", "b"], np.zeros(60, int), 1 * (outcome == 1), 1 * (outcome == 2)).accuracy
        held += change.low <= 0.09 <= change.high
    assert held >= 372


@pytest.mark.slow
def test_rows_of_a_scoring_row_s_group_do_not_train():
    frame = habit_table(120)[0].assign(patient=np.arange(120) // 4)
    is_test = frame.index % 4 == 0
    clean_labels(frame.assign(split=np.where(is_test, "test", "train")), out="own")
    clean_labels(frame[~is_test], out="other")
    with pytest.raises(InputError, match="or is in its group"):
        compare_models("own", test_split=True)
    with pytest.raises(InputError, match="Every test row shares a value of 'patient'"):
        compare_models("other", frame[is_test])
