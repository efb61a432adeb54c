import inspect
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hydra.utils import get_object
from jobs import SHORT, finish, folder_of, outcome, result, settings, start, train

from plc_lightning.cli.train import main
from plc_lightning.data.datasets.digits import read_digits
from plc_lightning.errors import InputError
from plc_lightning.experiment import assembly
from plc_lightning.experiment.config import CONF
from plc_lightning.experiment.inputs import load_data
from plc_lightning.experiment.method import make_method_callbacks

pytestmark = pytest.mark.slow

GROUPS = ("data", "noise", "model", "method", "loss", "module", "optim", "trainer", "logger", "experiment")
CHOICES = [f"{group}={path.stem}" for group in GROUPS for path in sorted((CONF / group).glob("*.yaml"))]
#: Keys of a group that are not arguments of its target.
READ_BY_THE_JOB = {
    *("_target_", "name", "root", "download", "features", "encoder", "batch_size", "workers"),
    *("eval_batch_size", "rows", "imbalance", "seed", "reference", "extra", "validation", "schedule"),
}
REQUIRED = {"data=folder": "data.path=x", "data=table": "data.path=x", "noise=file": "noise.path=x"}


@pytest.mark.parametrize("choice", CHOICES)
def test_every_config_builds(choice):
    config = settings(choice, REQUIRED.get(choice, "seed=0"))
    for group in GROUPS:
        node = config.get(group) or {}
        if "_target_" in node:
            taken = inspect.signature(get_object(node["_target_"])).parameters
            takes_any = any(each.kind is each.VAR_KEYWORD for each in taken.values())
            assert takes_any or node.keys() - READ_BY_THE_JOB <= taken.keys(), group
    callbacks = make_method_callbacks(config)
    assert len(callbacks) == ("_target_" in config["method"])
    record = read_digits()
    plain = settings()
    # A fine-tuning's rate comes from its own model.
    config["optim"]["lr"] = plain["optim"]["lr"] if config["optim"]["lr"] == "auto" else config["optim"]["lr"]
    module = assembly.make_module({**config, "model": plain["model"]}, record)
    assert module.eval()(record.transform(record.train.inputs[:3])).shape == (3, 10)


def test_a_bare_run_corrects_labels_and_beats_standard():
    plc, standard = train(), train("method=standard")
    assert result(plc)["label_acc_given"] == pytest.approx(0.65, abs=0.01)
    assert result(plc)["label_acc_final"] > 0.88
    assert result(plc)["test_acc_last"] > result(standard)["test_acc_last"] + 0.01
    assert result(plc)["given_labels_sha256"] == result(standard)["given_labels_sha256"]
    assert (result(standard)["fixed"], result(standard)["broken"]) == (0, 0)

    labels, changes = (pd.read_csv(plc / name) for name in ("labels.csv", "label_changes.csv"))
    was_right, is_right = (labels[name] == labels.true_label for name in ("given_label", "corrected_label"))
    assert result(plc)["fixed"] == (is_right & ~was_right).sum()
    assert result(plc)["broken"] == (was_right & ~is_right).sum()
    replayed = changes.groupby("index").new_label.last().combine_first(labels.given_label)
    assert replayed.tolist() == labels.corrected_label.tolist()
    metrics = pd.read_csv(plc / "metrics.csv")
    assert result(plc)["selected_epoch"] == metrics.val_acc.idxmax()


def test_the_seeded_loss_curve_has_not_moved():
    metrics = pd.read_csv(train(*SHORT, "recipe.safe=false") / "metrics.csv")
    golden = pd.read_csv(Path(__file__).parents[1] / "fixtures/golden-curve.csv")
    assert metrics.train_loss.tolist() == pytest.approx(golden.train_loss.tolist(), rel=2e-3)
    assert metrics.labels_changed.tolist() == pytest.approx(golden.labels_changed.tolist(), abs=2)


def test_true_labels_and_test_data_do_not_steer_training(monkeypatch):
    np.save("given.npy", (read_digits().train.labels + (np.arange(1250) % 4 == 0)) % 10)
    overrides = ("noise=file", "noise.path=given.npy", "method=plc_plus", "trainer.max_epochs=5")
    honest = train(*overrides)
    record = load_data(settings()["data"]).record
    for split in (record.train, record.test):
        monkeypatch.setitem(vars(split), "labels", split.labels.flip(0))
    scrambled = train(*overrides, "out=scrambled")
    assert result(scrambled)["label_acc_final"] < 0.3 < result(honest)["label_acc_final"]
    assert result(scrambled)["selected_epoch"] == result(honest)["selected_epoch"]
    for name in ("label_changes.csv", "network.1.weight"):
        assert outcome(scrambled)[name] == outcome(honest)[name]


@pytest.mark.parametrize(
    "overrides",
    [
        "loss=gce",
        "noise=hybrid noise.extra.kind=asymmetric",
        "noise.type=3 noise.scaling=paper noise.redraw=true",
        "method.rule=margin method.delta=0.7 method.predictions=separate",
        "model=small_cnn recipe.safe=false trainer.max_epochs=4",
        "model=small_cnn recipe.safe=false trainer.max_epochs=4 optim=muon",
        "model=linear optim=adamw optim.lr=0.01",
    ],
)
def test_combinations_improve_the_labels(overrides):
    figures = result(train("trainer.max_epochs=10", *overrides.split()))
    assert figures["label_acc_final"] > figures["label_acc_given"] + 0.05


def test_the_paper_s_recipe_runs_a_few_steps():
    limits = [f"trainer.limit_{split}_batches=1" for split in ("train", "val", "test")]
    overrides = ("data=digits", "noise=uniform", "trainer.max_epochs=2", "data.batch_size=8")
    metrics = pd.read_csv(train("experiment=paper_cifar10", *overrides, *limits) / "metrics.csv")
    assert metrics.lr.tolist() == [0.01, 0.01] and metrics.train_loss.notna().all()


@pytest.mark.parametrize(
    ("overrides", "warmup"),
    [
        ("experiment=paper_cifar10", 8),
        ("experiment=paper_cifar100", 8),
        ("experiment=paper_cifar100 noise=hybrid_published", 15),
        ("experiment=paper_animal10n", 40),
        ("experiment=paper_food101n", 4),
        ("experiment=paper_clothing1m", 1),
        ("experiment=paper_cifar10 method=lrt", 30),
        ("experiment=scratch_plc_plus", 43),
    ],
)
def test_shares_of_the_run_give_the_recipes_warm_ups(overrides, warmup):
    assert settings(*overrides.split())["method"]["warmup_epochs"] == warmup


@pytest.mark.parametrize(("method", "weight"), [("plc_plus", 3), ("plc", None), ("standard", None)])
def test_the_from_scratch_recipe_gives_its_soft_weight_to_plc_plus_alone(method, weight):
    assert settings("experiment=scratch_plc_plus", f"method={method}")["method"].get("soft_weight") == weight


def test_a_finished_run_is_skipped(capsys):
    written = (train(*SHORT) / "result.json").stat().st_mtime_ns
    assert (train(*SHORT) / "result.json").stat().st_mtime_ns == written
    assert "Finished already" in capsys.readouterr().out


def test_a_second_command_in_one_process_sees_that_the_table_has_changed(monkeypatch):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["width", "height"])
    table["label"] = np.where(table["width"] + table["height"] > 0, "large", "small")
    command = ["plc-train", "data.path=boxes.csv", "method=standard", "trainer.max_epochs=1"]
    command += ["data.val_fraction=0", "data.test_fraction=0"]
    for rows in (60, 50):
        table[:rows].to_csv("boxes.csv", index=False)
        monkeypatch.setattr(sys, "argv", [*command, f"out={rows}"])
        main()
        (labels,) = Path(str(rows)).glob("*/labels.csv")
        assert len(pd.read_csv(labels)) == rows


def test_a_run_is_named_by_what_decides_its_result():
    placed = folder_of("trainer=ddp", "logger=wandb", "data.workers=3", "data.root=/elsewhere")
    assert placed == folder_of() == folder_of("method.delta=0.30", "optim.lr=5e-2")
    others = ("seed=1", "noise.seed=1", "method.delta=0.4", "loss=gce", "recipe.lr=0.1", "model.hidden=8")
    assert len({folder_of(), *map(folder_of, others)}) == 7


def test_the_reference_network_is_trained_once(capsys):
    for kind in (1, 2):
        train("noise.seed=77", "noise.reference.epochs=3", "trainer.max_epochs=2", f"noise.type={kind}")
    assert capsys.readouterr().out.count("Training the reference") == 1


def test_without_a_progress_bar_the_reference_network_has_none(capsys):
    quiet = "trainer.enable_progress_bar=false"
    train("noise.seed=78", "noise.reference.epochs=3", "trainer.max_epochs=2", quiet)
    printed = capsys.readouterr()
    assert "Training the reference" in printed.out and "%|" not in printed.out + printed.err


def test_a_warning_does_not_run_on_from_the_progress_bar():
    assert (
        finish(start("noise=uniform", "model=linear", "trainer.max_epochs=2", "optim.lr=1e-6")) == 1
    )  # It learns nothing.
    (line,) = (
        line
        for line in Path("errors.txt").read_text().splitlines()
        if "is not ready" in line and "waits" in line
    )
    assert line.startswith("Warning: ")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("method.delta=3", "method: delta must lie in 0 to 1"),
        ("method.delta=high", "method.delta is 'high'"),
        ("+method.detla=0.5", "method.detla is not a setting of plc. Did you mean delta"),
        ("method=plc_plus method.soft_weight=true", "method.soft_weight is not a switch"),
        ("method=standard +method.delta=0.5", "method.delta is not a setting of standard"),
        ("noise=uniform +noise.reference.epochs=3", "noise=uniform uses no reference network"),
        ("method.rule=binary", "needs 2 classes"),
        ("noise.type=4", "noise.type is 4, but should be 1, 2 or 3"),
        ("noise.rate=35", "Write 35% as 0.35"),
        ("noise=file", "noise.path has no default"),
        ("optim.lr=-1", "optim.lr is -1"),
        ("optim.lr=fast", r"should be a valid number\.$"),
        ("optim=muon optim.filter_lr=0", "^optim: filter_lr must be above 0"),
        ("trainer.max_epochs=0", "max_epochs must be 1 or more"),
        ("+trainer.max_epoch=3", "max_epoch"),
        ("+trainer.overfit_batches=2", "trainer.overfit_batches cannot be given"),
        ("data.batch_size=0", "data.batch_size is 0"),
        ("~method.name", "method.name is missing"),
        ("seed=-1", "seed is -1"),
        ("data=cifar10 data.download=false", "CIFAR10 is missing"),
        ("data.features=none.npy", "none.npy does not exist"),
    ],
)
def test_an_impossible_setting_fails_before_any_training(overrides, message, capsys):
    with pytest.raises(InputError, match=message):
        train("noise.seed=99", *overrides.split())
    assert "Training the reference" not in capsys.readouterr().out
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("method.detla=0.5", "has no key method.detla"),
        ("-m method=standard,gce method.delta=0.5", "has no key method.delta"),
        ("-m seed=0,1 --cfg job", "Leave out -m"),
    ],
)
def test_a_wrong_command_ends_without_a_traceback(arguments, message):
    assert finish(start(*arguments.split())) == 1
    errors = Path("errors.txt").read_text()
    assert message in errors and "Traceback" not in errors


def test_a_run_that_diverges_is_an_error_and_has_no_result():
    with pytest.raises(InputError, match="not finite: training has diverged"):
        train(*SHORT, "method=standard", "optim.lr=1e6")
    assert not list(Path("runs").glob("*/result.json"))


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("x,label\n" + "".join(f"{row % 3},{row}\n" for row in range(30)), "with data.label_column"),
        ("file,label\n" + "0.png,a\n1.png,b\n" * 9, r"give data.ignore_columns='\[file\]'\.$"),
        ("x,label\n1,caf\xe9\n2,th\xe9\n", "data.encoding=cp1252"),
    ],
    ids=["unique labels", "missing images", "another encoding"],
)
def test_advice_on_a_table_names_config_keys(content, advice):
    Path("rows.csv").write_text(content, encoding="cp1252")
    with pytest.raises(InputError, match=advice):
        train("data=table", "data.path=rows.csv")


def test_a_sweep_goes_on_past_a_failed_job():
    assert finish(start("-m", *SHORT, "model=linear,mlp", "method.delta=7,0.5")) == 1
    assert len(list(Path("runs").glob("*/result.json"))) == 2
    assert Path("errors.txt").read_text().count("Job failed") == 2


@pytest.mark.parametrize("command", ["train", "table", "clean", "predict"])
def test_help_loads_no_torch(command):
    arguments = [sys.executable, "-X", "importtime", "-m", f"plc_lightning.cli.{command}", "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert f"plc-{command}" in done.stdout and " torch\n" not in done.stderr


def test_the_quick_help_is_what_hydra_prints():
    quick, hydras = (
        subprocess.check_output([sys.executable, "-m", "plc_lightning.cli.train", "--help", *more], text=True)
        for more in ([], ["seed=0"])
    )
    assert quick == hydras and "model: hf_text, linear, mlp" in quick
