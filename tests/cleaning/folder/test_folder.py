import errno
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cleaning_cases import clean_pets, contents, read_csv, scripted, write_blobs  # noqa: F401

from plc_lightning import clean_labels
from plc_lightning.atomic import PARTIAL_PREFIX
from plc_lightning.cleaning.folder import files as folder
from plc_lightning.correction.model import estimate
from plc_lightning.errors import InputError

pytestmark = pytest.mark.usefixtures("scripted")


@pytest.mark.parametrize("min_confidence", [0.1, 0.9])
def test_another_confidence_gives_what_a_new_run_would_without_judging(min_confidence, monkeypatch):
    clean_pets(out="new", min_confidence=min_confidence)
    clean_pets()
    before = contents("out")
    monkeypatch.delattr(estimate, "estimate_labels")
    clean_labels("out", out="copy", min_confidence=min_confidence)
    assert contents("out") == before
    clean_labels("out", min_confidence=min_confidence)
    for name in ("corrected.csv", "review.html", "summary.json"):
        # Each folder has a name of its own for the browser's decisions.
        out, copy, new, old = (
            re.sub(rb'"folder":"\w+"', b"", each[name])
            for each in (*map(contents, ("out", "copy", "new")), before)
        )
        assert out == copy == new != old
    assert contents("out").keys() == before.keys()


def test_formulas_are_neutralised_once_and_only_in_the_csv():
    frame = pd.DataFrame({"=head": ["@a", "-1"], "label": ["=x", "-1"]})
    clean_labels(frame, features=np.zeros((2, 2)), out="out")
    assert clean_labels("out", min_confidence=0.9).corrected_label.tolist() == ["=x", "-1"]
    cells = [(row["'=head"], row["corrected_label"]) for row in read_csv("out/corrected.csv")]
    assert cells == [("'@a", "'=x"), ("-1", "-1")]


def test_a_saved_folder_takes_no_option_that_needs_training():
    clean_pets()
    with pytest.raises(InputError, match="give the original input"):
        clean_labels("out", votes="votes.csv")


def test_an_edited_csv_is_kept():
    clean_pets()
    for edit in ("first", "second"):
        Path("out/corrected.csv").write_text(edit)
        clean_labels("out")
    assert [path.read_text() for path in sorted(Path("out").glob("*edited*"))] == ["first", "second"]
    assert len(read_csv("out/corrected.csv")) == 8


@pytest.mark.parametrize("out", ["photos", "photos/cat/new", "link/new", "other/../photos"])
def test_an_input_folder_is_never_written_to(out):
    Path("photos/cat").mkdir(parents=True)
    Path("other").mkdir()
    Path("link").symlink_to("photos")
    with pytest.raises(InputError, match="lies in the input"):
        clean_labels("photos", out=out)
    assert list(Path("photos").rglob("*")) == [Path("photos/cat")]


def test_an_input_file_is_never_overwritten():
    clean_pets()
    before = contents("out")
    with pytest.raises(InputError, match="would overwrite the input"):
        clean_labels("out/corrected.csv", out="out")
    with pytest.raises(InputError, match="is a file"):
        clean_labels("out/corrected.csv", out="out/corrected.csv")
    assert contents("out") == before


@pytest.mark.parametrize("name", [*folder.FILES, folder.EVIDENCE])
def test_somebody_elses_file_of_the_same_name_is_left_alone(name):
    Path("out").mkdir()
    Path("out", name).write_text("[]")
    with pytest.raises(InputError, match=f"{name}, which plc-clean did not write"):
        clean_pets()
    assert contents("out") == {name: b"[]"}


def test_results_may_stand_beside_their_table():
    write_blobs("trees.csv")
    before = Path("trees.csv").read_bytes()
    clean_labels("trees.csv", out=".")
    assert Path("trees.csv").read_bytes() == before
    assert len(read_csv("corrected.csv")) == 300


def test_a_full_disk_leaves_the_last_results(monkeypatch):
    def fill_the_disk(outcome, path):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    clean_pets()
    before = contents("out")
    monkeypatch.setattr(folder, "write_review", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        clean_pets(min_confidence=0.9)
    assert contents("out") == before


def test_the_summary_is_absent_until_every_other_file_is_in_place(monkeypatch):
    clean_pets()
    steps, replace = [], Path.replace

    def watch(path, target):
        if not target.name.startswith(PARTIAL_PREFIX):
            steps.append((target.name, Path("out/summary.json").exists()))
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", watch)
    clean_labels("out", min_confidence=0.9)
    assert steps == [
        (name, False) for name in ("findings.parquet", "corrected.csv", "review.html", "summary.json")
    ]
    assert json.loads(Path("out/summary.json").read_text())["min_confidence"] == 0.9
