"""The plumbing of `make gpu-check`."""

import json
from pathlib import Path

import pandas as pd
import pytest

from experiments import gpu_check
from plc_lightning.experiment.config import compose_config


def test_a_rehearsal_leaves_files_that_plc_table_takes():
    assert gpu_check.main(["--rehearse"]) == 0
    results = Path("runs/gpu-check-rehearsal/results")
    assert len(pd.read_csv(results / "tables.csv")) == 2
    assert (pd.read_csv(results / "speed.csv").ours > 0).all()
    assert 'failures="0" skipped="0" tests="2"' in (results / "tests.xml").read_text()
    assert not list(results.rglob("*.ckpt"))


def test_a_failed_step_holds_up_no_other_and_is_the_one_tried_again(monkeypatch):
    def step(name, status=0):
        return ["-c", f"open('ran.txt', 'a').write('{name} '); raise SystemExit({status})"]

    monkeypatch.setattr(gpu_check, "gather", lambda _: True)
    for status in (1, 0):
        steps = {"tests": step("tests", status), "speed": step("speed")}
        monkeypatch.setattr(gpu_check, "commands", lambda *_, steps=steps: steps)
        assert gpu_check.main(["--rehearse"]) == status
    assert Path("ran.txt").read_text().split() == ["tests", "speed", "tests"]
    assert set(json.loads(next(Path().rglob("steps.json")).read_text()).values()) == {"passed"}


def test_the_cell_is_the_paper_s_recipe():
    config = compose_config(f"hydra.searchpath=['file://{gpu_check.HERE}']", *gpu_check.PAPER_CELL)
    assert {**config, "table": None} == {**compose_config("experiment=paper_cifar10"), "table": None}
    assert config["table"]["tier"] == "paper"


def test_without_a_gpu_it_stops_at_once(monkeypatch, capsys):
    monkeypatch.setattr(gpu_check, "has_gpu", lambda: False)
    with pytest.raises(SystemExit):
        gpu_check.main([])
    assert "--rehearse" in capsys.readouterr().err
