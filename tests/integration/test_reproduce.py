import subprocess
import sys
from pathlib import Path

import pandas as pd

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
