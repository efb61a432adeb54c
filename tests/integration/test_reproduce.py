import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from jobs import SHORT, train

SCRIPT = Path(__file__).parents[2] / "experiments/reproduce.py"


def reproduce(*arguments):
    command = [sys.executable, SCRIPT, "--jobs=1", *arguments, "data.download=false"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_a_slice_of_the_smoke_tier_with_a_cell_that_fails():
    arguments = ("--tier=smoke", "noise.type=1", "noise.rate=0.35,2", "method=standard,plc")
    first = reproduce(*arguments)
    assert first.stdout.startswith("4 runs, 0 finished, 4 to go: about")
    assert first.returncode == 1 and first.stderr.count("Failed: ") == 2
    assert pd.read_csv("runs/pmd-smoke/tables.csv").method.tolist() == ["Standard", "PLC"]
    assert "smoke test on digits" in Path("runs/pmd-smoke/tables.md").read_text()
    assert reproduce("--dry-run", *arguments).stdout.startswith("4 runs, 2 finished, 2 to go")


def test_data_sets_that_are_missing_are_named():
    done = reproduce("--table=all", "--tier=paper")
    assert done.returncode == 1
    for name in ("cifar10", "cifar100", "animal10n", "food101n", "clothing1m"):
        assert f": {name}. " in done.stdout


OUTSIDE = {
    "pyproject.toml": '[build-system]\nbuild-backend = "hatchling.build"\nrequires = []\n'
    '[project]\nname = "outside"\nversion = "1"\n',
    "outside/__init__.py": """
import torch
from plc_lightning import Classifier


class Agreeing(Classifier):
    def __init__(self, weight: float, **parts):
        super().__init__(**parts)
        self.second, self.weight = parts["make_network"](), weight

    def compute_loss(self, batch):
        weak, strong = self(batch.inputs[0]), self.second(batch.inputs[1])
        return self.row_losses(weak, batch).mean() + self.weight * (weak - strong).square().mean(), weak


def shifted(labels, num_classes, generator, rate: float):
    return (labels + (torch.rand(len(labels), generator=generator) < rate)) % num_classes


def narrow(num_classes):
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(64, num_classes))
""",
    "outside/conf/__init__.py": "",
    "outside/conf/method/mine.yaml": """# @package _global_
defaults: [override /augment: weak_strong, override /optim: adamw]
method: {name: mine}
module: {name: agreeing, _target_: outside.Agreeing, weight: 0.1}
""",
    "outside/conf/noise/shifted.yaml": "{name: shifted, _target_: outside.shifted, rate: 0.2}",
    "outside/conf/model/narrow.yaml": "{name: narrow, _target_: outside.narrow}",
}


@pytest.mark.parametrize(
    "where",
    [["--config-dir", "site/outside/conf", "--jobs=2"], ["hydra.searchpath=[pkg://outside.conf]"]],
    ids=["folder", "package"],
)
def test_an_installed_method_noise_and_network_give_one_table(where, monkeypatch):
    for name, text in OUTSIDE.items():
        Path("source", name).parent.mkdir(parents=True, exist_ok=True)
        Path("source", name).write_text(text)
    install = ["install", "-q", "--no-index", "--no-build-isolation", "--target=site", "./source"]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()), prepend=os.pathsep)
    job = (
        "--tier=smoke",
        "seed=0,1",
        "noise=shifted",
        "noise.rate=0.35",
        "model=narrow",
        "module.weight=0.01",
    )
    done = reproduce(*job, *where, "method=standard,mine")
    assert done.returncode == 0 and done.stdout.startswith("4 runs"), done.stderr
    cells = pd.read_csv("runs/pmd-smoke/tables.csv")
    assert cells[["data", "noise", "method"]].to_numpy().tolist() == [
        ["digits", "shifted 35%", method] for method in ("Standard", "mine")
    ]
    assert cells.test_acc_last_difference_mean[1] == pytest.approx(
        cells.test_acc_last_mean.diff()[1], abs=1e-5
    )
    assert cells.test_acc_last_difference_low[1] < cells.test_acc_last_difference_high[1]
    note = next(line for line in done.stdout.splitlines() if line.startswith("†"))
    assert all(words in note for words in ("augment=weak_strong", "optim=adamw", "network (second)"))
    assert reproduce(*job, *where, "method=standard,mine", "--dry-run").stdout.startswith(
        "4 runs, 4 finished"
    )


def test_a_dry_run_loads_no_torch_and_names_a_key_that_no_run_has():
    job = ["--dry-run", "--tier=usual", "--table=cifar-n", "method=standard,paper/disc", "seed=0"]
    command = [sys.executable, "-X", "importtime", SCRIPT, *job]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("8 runs") and "hydra" in done.stderr and " torch" not in done.stderr
    misspelt = reproduce(*job, "module.ofset=0.1")
    assert misspelt.returncode == 1 and "No run has the key module.ofset" in misspelt.stdout


def test_a_finished_run_is_skipped_without_torch():
    folder = train(*SHORT)
    command = [sys.executable, "-X", "importtime", "-m", "plc_lightning.cli.train", *SHORT]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.startswith(f"{folder}\n  Finished already: validation") and " torch" not in done.stderr
    assert folder.name in Path("runs/newest.json").read_text()
