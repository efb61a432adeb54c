"""The command that gives a user their model: its defaults, its runs and its score."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from jobs import finish, outcome, result, settings, start
from shipping_cases import audit, bands, command, tagged

from plc_lightning import clean_labels, compare_models, predict
from plc_lightning.cli.predict import main as predict_command
from plc_lightning.experiment.sizing import sized

SHORT = "trainer.max_epochs=4"


@pytest.mark.parametrize(
    ("overrides", "method", "model"),
    [
        ("", "plc_plus", "tabular"),
        ("seed=3 trainer.max_epochs=5", "plc_plus", "tabular"),
        ("optim.momentum=0.5", "plc_plus", "mlp"),
        ("model=linear", "plc_plus", "linear"),
        ("method=elr", "elr", "mlp"),
        ("method=elr model=tabular", "elr", "tabular"),
        ("data=folder", "plc_plus", "small_cnn"),
    ],
)
def test_a_user_s_data_gets_the_best_of_what_they_leave_open(overrides, method, model):
    config = settings("data=table", "data.path=t.csv", *overrides.split())
    assert (config["method"]["name"], config["model"]["name"]) == (method, model)


@pytest.mark.slow
def test_a_config_file_of_the_user_s_own_is_run_as_it_stands():
    bands(600)[0].to_csv("t.csv", index=False)
    Path("own").mkdir()
    Path("own/config.yaml").write_text(
        yaml.safe_dump(settings("data=table", "data.path=t.csv", "method=plc", SHORT))
    )
    with suppress(SystemExit):  # So plain a network may learn nothing here.
        command(f"--config-path={Path('own').resolve()}")
    (run,) = Path("runs").glob("table-*")
    assert "-mlp-plc-" in run.name and result(run)["test_rows"] == 60


@pytest.mark.parametrize("rows", [40, 500, 3000, 1_000_000])
def test_a_fine_tuning_takes_enough_steps_at_any_size(rows, monkeypatch):
    monkeypatch.setattr("plc_lightning.experiment.sizing.text_model_size", lambda name: (768, 6))
    config = sized(settings("data=table", "data.path=t.csv", "model=hf_text"), rows, 3)
    epochs = config["trainer"]["max_epochs"]
    assert epochs >= 2 and epochs * -(-rows // config["data"]["batch_size"]) >= 90
    assert config["optim"]["lr"] == 5e-5 if rows < 10_000 else config["optim"]["lr"] < 1e-5


@pytest.mark.slow
def test_the_default_learns_thresholds_that_a_plain_network_cannot():
    bands(1500)[0].to_csv("t.csv", index=False)
    new = bands(500, seed=1)[1]
    ours, plain = (
        predict(command("data.path=t.csv", *each), new).attrs["score"].accuracy.value
        for each in ((), ("model=mlp",))
    )
    assert ours > 0.93 and plain < 0.8


@pytest.mark.slow
def test_the_epoch_is_chosen_before_wrong_labels_are_learnt_by_heart():
    def halves(rows, seed, wrong):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(random.normal(size=(rows, 2))).add_prefix("x")
        return frame.assign(label=np.where((frame.x0 > 0) ^ (random.random(rows) < wrong), "up", "down"))

    halves(200, 0, 0.3).to_csv("t.csv", index=False)
    run = command(
        "data.path=t.csv",
        "method=standard",
        "model=tabular",
        "trainer.max_epochs=40",
        "optim.lr=0.02",
        "model.dropout=0",
    )
    figures, new = result(run), halves(1000, 1, 0)
    assert figures["selection"] == "best epoch on held-out training rows" and figures["selected_epoch"] < 30
    selected, last = (predict(run, new, epoch=each).attrs["score"].accuracy for each in ("selected", "last"))
    assert selected.value > last.value + 0.05


@pytest.mark.slow
def test_checks_give_a_score_and_more_of_them_a_new_run(capsys, caplog):
    given, true = bands(500)
    clean_labels(given, out="cleaned")
    first = command("data.path=cleaned", SHORT)
    said = capsys.readouterr().out
    assert said.startswith("Training a small network") and "Check the audit's 100 rows" in said
    assert result(first)["score"] is None

    audit("cleaned", true, 60)
    second = command("data.path=cleaned", SHORT, "score=false")
    assert second != first and "-edition2-" in second.name and result(first)["checked_rows"] == 0
    assert "plc-train data=table data.path=cleaned" in capsys.readouterr().out.splitlines()[-1]
    assert command("data.path=cleaned", SHORT) == second
    score, new = result(second)["score"], bands(2000, seed=1)[1]
    assert score["rows"] == 60 and "Accuracy" in capsys.readouterr().out.splitlines()[-1]
    assert (
        score["accuracy"]["low"]
        < predict(second, new).attrs["score"].accuracy.value
        < score["accuracy"]["high"]
    )

    audit("cleaned", true, 20)
    third = command("data.path=cleaned", SHORT, "score=false")
    assert "-edition3-" in third.name and predict("runs", new).equals(predict(third, new))
    assert third.name in capsys.readouterr().err + caplog.text


@pytest.mark.slow
def test_test_labels_steer_nothing():
    given, _ = bands(600)
    given["split"] = np.where(given.index < 500, "train", "test")
    weights = []
    for name, test_labels in (("a", given.label[500:]), ("b", given.label[500:].mask(given.x1 > 0.8, "odd"))):
        clean_labels(given.assign(label=[*given.label[:500], *test_labels]), out=name)
        run = command(f"data.path={name}", "trainer.max_epochs=12")
        weights.append(predict(run, given).confidence)
    assert weights[0].equals(weights[1])


@pytest.mark.slow
@pytest.mark.parametrize(
    "overrides", [(), ("model=mlp",), ("model=mlp", "data.test_fraction=0", "optim.weight_decay=9")]
)
def test_a_run_that_is_no_better_than_a_constant_says_so_and_fails(overrides, capsys):
    given, _ = bands(1000)
    given.assign(label=np.random.default_rng(1).choice(["a", "b"], 1000, p=[0.7, 0.3])).to_csv(
        "t.csv", index=False
    )
    for _ in range(2):
        with pytest.raises(SystemExit, match="no better than a constant"):
            command("data.path=t.csv", "trainer.max_epochs=8", *overrides)
        assert "no better than giving every row the same answer" in capsys.readouterr().out


@pytest.mark.slow
def test_a_class_that_is_never_predicted_is_named(capsys):
    given, _ = bands(400, wrong=0)
    given.loc[::70, "label"] = "rare"
    given.to_csv("t.csv", index=False)
    run = command("data.path=t.csv", "trainer.max_epochs=12")
    assert "never predicts 'rare'" in capsys.readouterr().out
    new = bands(200, seed=1)[1]
    new.loc[:2, "label"] = ["rare", "unheard", ""]
    new.to_csv("new.csv", index=False)
    assert predict_command([str(run), "new.csv", "--out", "p.csv"]) == 0
    said, right = capsys.readouterr(), (pd.read_csv("p.csv").predicted_label == new.label).sum() / 199
    assert f"Accuracy {right:.1%} (" in said.out and "on 199 labelled rows" in said.out
    assert "predicted as 'rare'." in said.out and "'unheard'" in said.err


@pytest.mark.slow
@pytest.mark.parametrize("has_features", [False, True])
def test_rows_that_trained_the_network_do_not_score_it(has_features):
    given, _ = bands(600)
    given.to_csv("t.csv", index=False)
    np.save("own.npy", given.filter(like="x").to_numpy())
    own = {"features": "own.npy"} if has_features else {}
    run = command("data.path=t.csv", "trainer.max_epochs=12", *["data.features=own.npy"] * has_features)
    assert asdict(predict(run, "t.csv", **own).attrs["score"].accuracy) == result(run)["score"]["accuracy"]
    if not has_features:
        assert predict(run, given[given.id.isin(pd.read_csv(run / "labels.csv").id)]).attrs["score"] is None


@pytest.mark.slow
@pytest.mark.parametrize("is_cleaned", [False, True])
def test_tags_train_and_predict_in_sets_that_no_row_had(is_cleaned):
    frame, new = tagged(500), tagged(300, seed=1)
    frame = frame[~frame.label.str.startswith("a|b|c")]
    frame.to_csv("t.csv", index=False)
    data = ("data.path=t.csv", "data.tag_separator='|'")
    if is_cleaned:
        clean_labels("t.csv", tag_separator="|", out="cleaned")
        data = ("data.path=cleaned",)
    found = predict(command(*data, "trainer.max_epochs=12"), new)
    is_right = found.predicted_label == new.label
    assert is_right[new.label.str.startswith("a|b|c")].mean() > 0.8 and is_right.mean() > 0.95
    assert found.attrs["score"].accuracy.value == pytest.approx(is_right.mean())
    with pytest.raises(SystemExit, match="method=plc is for one label a row"):
        command(*data, "method=plc")


@pytest.mark.slow
def test_checked_tags_teach_and_score():
    true = tagged(300).assign(label=lambda frame: frame.label + "|z")
    clean_labels(
        true.assign(label=true.label.mask(true.index % 10 == 0, "z")), tag_separator="|", out="cleaned"
    )
    audit("cleaned", true, 40)
    run = command("data.path=cleaned", "trainer.max_epochs=10")
    figures, labels = result(run), pd.read_csv(run / "labels.csv")
    assert (figures["checked_rows"], figures["score"]["rows"]) == (40, 40)
    assert figures["score"]["accuracy"]["value"] > 0.8
    assert (labels.given_class != labels.corrected_class).any()
    assert compare_models("cleaned", tagged(50, seed=1).assign(label=lambda new: new.label + "|z")).rows == 50


@pytest.mark.slow
def test_two_ranks_and_a_resumed_run_end_as_one_process_does(monkeypatch):
    bands(600)[0].to_csv("t.csv", index=False)
    job = ("data.path=t.csv", "trainer.max_epochs=12", "model=tabular", "model.dropout=0")
    alone = command(*job)
    assert finish(start(*job, "trainer=ddp", "trainer.devices=2", "out=ranks")) == 0, Path(
        "errors.txt"
    ).read_text()
    (ranks,) = Path("ranks").glob("table-*")
    curves = [pd.read_csv(each / "metrics.csv").held_out_acc for each in (alone, ranks)]
    assert curves[0].to_numpy() == pytest.approx(curves[1].to_numpy(), abs=0.03)
    assert result(ranks)["score"]["rows"] == result(alone)["test_rows"]

    def stop(module):
        if module.current_epoch == 5:
            raise OSError("stopped")

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="stopped"):
        patch.setattr(
            "plc_lightning.training.committee.Committee.on_train_batch_start", lambda self, *_: stop(self)
        )
        command(*job, "out=broken")
    resumed = command(*job, "out=broken")
    assert result(resumed)["resumed_from_epoch"] == 5 and outcome(resumed) == outcome(alone)


@pytest.mark.slow
def test_the_interval_is_wider_where_a_few_checks_decide_many_labels(monkeypatch):
    given, true = bands(400)
    clean_labels(given, out="cleaned")
    audit("cleaned", true, 20)
    lows = []
    for share in (0, 0.3):
        monkeypatch.setattr("plc_lightning.experiment.trials.share_relabelled", lambda *_, share=share: share)
        accuracy = result(command("data.path=cleaned", "trainer.max_epochs=10", f"out={share}"))["score"][
            "accuracy"
        ]
        lows.append(accuracy["value"] - accuracy["low"])
    assert lows[1] == pytest.approx(np.hypot(lows[0], 0.3), abs=1e-5)
