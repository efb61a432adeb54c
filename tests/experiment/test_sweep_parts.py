import re
import sys
from pathlib import Path

import pandas as pd
import pytest

from plc_lightning.cli.table import main as plc_table
from plc_lightning.cli.train import main
from plc_lightning.experiment.sweep_parts import sweep_parts
from plc_lightning.reporting.cells import make_tables
from plc_lightning.reporting.runs import find_runs
from plc_lightning.reporting.sweep_curves import number_sweeps


@pytest.mark.slow
def test_each_option_runs_with_the_keys_that_it_has():
    typed = "-m method=standard,plc,gce,plc_plus method.delta=0.2,0.4 loss.q=0.5 "
    typed += "noise=none,uniform noise.rate=0.1,0.2"
    assert [" ".join(part[1:]) for part in sweep_parts(typed.split())] == [
        f"{method} {noise}"
        for method in ("method=standard", "method=plc,plc_plus method.delta=0.2,0.4", "method=gce loss.q=0.5")
        for noise in ("noise=none", "noise=uniform noise.rate=0.1,0.2")
    ]


@pytest.mark.parametrize(
    "typed",
    [
        "method=standard,plc method.dleta=0.2,0.4",
        "method=plc,plc_plus method.delta=0.2",
        "method=standard,nothing method.delta=0.2",
    ],
)
def test_other_sweeps_stay_whole(typed):
    assert sweep_parts(["-m", *typed.split()]) == [["-m", *typed.split()]]


@pytest.mark.slow
def test_a_baseline_and_a_grid_become_a_table_for_a_paper(monkeypatch, capsys):
    job = ["noise=uniform", "trainer.max_epochs=4", "method=standard,plc", "method.delta=0.1,0.4,0.8"]
    monkeypatch.setattr(sys, "argv", ["plc-train", "-m", *job])
    main()
    assert plc_table(["runs", "--metric", "test_ece", "wrong_auc_last"]) == 0
    text, latex = Path("runs/tables.md").read_text(), Path("runs/tables.tex").read_text()
    assert len(pd.read_csv("runs/runs.csv")) == 4 and re.search(r"\d \(δ=0\.\d\)", text)
    assert "Standard on digits, uniform 30%: one setting, not tuned" in text
    assert text.count("Expected calibration error") == 2 and text.count("ROC AUC") == 1
    assert "% Hardware" in latex and not re.search(r"caption.*(Hardware|All runs)", latex)
    assert len(list(Path("runs/figures").glob("sweep-*delta.png"))) == 1
    (sweep,) = number_sweeps(make_tables(find_runs(Path("runs"))[0], by=["method.delta"])[0])
    lines = sweep.panels["Test accuracy (%) at the last epoch"]
    assert {method: [*line] for method, line in lines.items()} == {"Standard": [None], "PLC": [0.1, 0.4, 0.8]}
    assert plc_table(["runs", "--metric", "test_nll"]) == 2 and "There are: " in capsys.readouterr().err
