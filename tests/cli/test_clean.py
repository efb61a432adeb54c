import inspect
import subprocess
import sys
from pathlib import Path

import pytest
from cleaning_cases import read_csv, scripted, write_blobs  # noqa: F401

from plc_lightning import clean_labels
from plc_lightning.cli.clean import build_parser, main
from plc_lightning.data.intake.options import MEANINGS


@pytest.mark.slow
def test_help_loads_no_large_package():
    script = (
        "import sys; from plc_lightning.cli.clean import build_parser; build_parser().format_help();"
        "print({'torch', 'pandas', 'numpy', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_flags_are_the_arguments_of_clean_labels():
    flags = {action.dest for action in build_parser()._actions} - {"help", "review"}
    assert flags == {*inspect.signature(clean_labels).parameters, *MEANINGS} - {"labels", "reading"}


@pytest.mark.usefixtures("scripted")
def test_a_run_says_what_it_judged_by_and_a_saved_folder_needs_no_out(capsys):
    write_blobs("trees.csv")
    assert main(["trees.csv", "--out", "out", "--ignore-column", "girth"]) == 0
    assert "300 rows in 3 classes, judged by the numeric columns 'height', 'age'." in capsys.readouterr().out
    Path("trees.csv").unlink()
    assert main(["out", "--min-confidence", "0"]) == 0
    assert all(row["corrected_label"] == row["suggested_label"] for row in read_csv("out/corrected.csv"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["trees.csv"], "--out DIR"), (["nowhere.csv", "--out", "out"], "nowhere.csv does not exist")],
)
def test_a_mistake_is_one_line_and_exit_status_2(arguments, message, capsys):
    assert main(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.slow
def test_a_refusal_and_a_further_round_load_neither_lightning_nor_an_encoder():
    write_blobs("trees.csv")
    clean_labels("trees.csv", out="out")
    Path("trusted.csv").write_text("row,label\n0,ash\n")
    script = """
import sys
from plc_lightning.cli.clean import main
heavy = {"lightning", "pytorch_lightning", "transformers", "timm"}
assert main(["trees.csv", "--out", "other", "--export", "trees.csv"]) == 2
assert not (heavy | {"torch", "sklearn"}) & set(sys.modules)
assert main(["out", "--trusted", "trusted.csv"]) == 0
assert not heavy & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.splitlines()) <= 10 and len(done.stderr.splitlines()) == 1
