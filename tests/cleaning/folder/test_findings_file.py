import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from plc_lightning import clean_labels
from plc_lightning.cleaning.folder import findings_file as saved
from plc_lightning.errors import InputError

FIXTURE = Path(__file__).parents[2] / "fixtures" / "cleaning-v1"


@pytest.fixture
def old():
    return Path(shutil.copytree(FIXTURE, "old"))


def test_a_folder_of_format_1_still_opens(old):
    """Never write this fixture again: users have folders like it. A new format gets a fixture beside it."""
    clean_labels(old, min_confidence=0.5)
    before, after = (pd.read_csv(folder / "corrected.csv") for folder in (FIXTURE, old))
    pd.testing.assert_frame_equal(after[before.columns], before, atol=1e-4)
    assert json.loads((old / "summary.json").read_text())["duplicates"] is None
    table = clean_labels(old, min_confidence=0.1)
    assert table.corrected_label.tolist() == ["007", "猫", "猫", "007", "007", "猫", "=emu", "007"]
    assert not list(old.glob("*edited*"))
    assert len(saved.load_findings(old / "findings.parquet").display.thumbnails) == 4


def test_a_later_format_is_refused(old, monkeypatch):
    monkeypatch.setattr(saved, "FORMAT_VERSION", 0)
    with pytest.raises(InputError, match="from a later plc-lightning"):
        clean_labels(old)


def test_a_truncated_file_is_named_and_the_results_stay(old):
    (old / "findings.parquet").write_bytes((FIXTURE / "findings.parquet").read_bytes()[:-50])
    with pytest.raises(InputError, match=r"findings\.parquet is damaged"):
        clean_labels(old, min_confidence=0.9)
    assert (old / "corrected.csv").read_bytes() == (FIXTURE / "corrected.csv").read_bytes()


def test_a_folder_of_the_first_release_reopens_with_its_trusted_rows():
    released = FIXTURE.with_name("cleaning-c6ac6de")
    table = clean_labels(shutil.copytree(released, "released"))
    stored = pd.read_csv(released / "corrected.csv", dtype=str, keep_default_na=False)
    for column in ("id", "corrected_label", "suggested_label", "status"):
        assert table[column].tolist() == stored[column].tolist()
    assert (table.status == "trusted").sum() == 2
