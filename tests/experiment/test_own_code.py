"""A run is not taken for finished once the user's code behind it has changed."""

import json
import sys
from importlib import import_module, invalidate_caches
from pathlib import Path

import pytest
from jobs import SHORT, result, settings, train

from plc_lightning.errors import InputError
from plc_lightning.experiment.config import CONF
from plc_lightning.experiment.own_code import own_code

JOB = (*SHORT, "trainer.max_epochs=1", "method=standard", "data.rows=100", "model=linear")
LOSS = "loss._target_=lab.losses.scaled"
FILES = {
    "lab/__init__.py": "",
    "lab/losses.py": (
        "import torch.nn.functional as F\n"
        "def scaled(logits, labels):\n"
        "    from .parts.sizes import SCALE\n"
        "    return SCALE * F.cross_entropy(logits, labels, reduction='none')\n"
    ),
    "lab/parts/sizes.py": "SCALE = 1\n",
    "lab/plots.py": "",
}


def write(name, text):
    """What follows sees it as a new process would."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    forget()


def forget():
    invalidate_caches()
    for name in [each for each in sys.modules if each.partition(".")[0] == "lab"]:
        del sys.modules[name]


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for name, text in FILES.items():
        write(name, text)
    yield
    forget()


def hashes(group="loss"):
    return own_code({group: {"inner": [{"_target_": "lab.losses.scaled"}]}})


@pytest.mark.parametrize("group", ["method", "model", "module", "loss", "noise", "data", "callbacks"])
@pytest.mark.parametrize("name", ["lab/__init__.py", "lab/losses.py", "lab/parts/sizes.py"])
def test_an_edit_shows_in_whatever_a_target_imports(group, name):
    before = hashes(group)
    write(name, FILES[name] + "SCALE = 2\n")
    assert hashes(group) != before


def test_comments_layout_and_other_files_do_not_count():
    before = hashes()
    write("lab/parts/sizes.py", '"""Sizes."""\n\n# Tuned.\nSCALE=(1)')
    write("lab/plots.py", "WIDTH = 3")
    assert hashes() == before


def test_a_sweep_records_the_code_that_it_runs_though_the_file_is_edited_meanwhile():
    import_module("lab.losses")
    before = hashes()
    Path("lab/losses.py").write_text("EDITED = True")
    assert hashes() == before


def test_neither_our_code_nor_a_library_s_counts():
    named = [
        line.split()[-1] for path in CONF.rglob("*.yaml") for line in path.open() if "_target_: " in line
    ]
    assert len(named) > 30 and own_code({each: {"_target_": each} for each in named}) == {}


@pytest.mark.parametrize(("origin", "counts"), [(None, False), ("archive_info", False), ("dir_info", True)])
def test_an_installed_package_counts_if_it_came_from_the_user_s_folder(origin, counts, monkeypatch, tmp_path):
    write("site-packages/lab_two.py", "")
    write("site-packages/lab_two-1.dist-info/METADATA", "Name: lab-two")
    write("site-packages/lab_two-1.dist-info/RECORD", "lab_two.py,,")
    if origin:
        write("site-packages/lab_two-1.dist-info/direct_url.json", json.dumps({origin: {}}))
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    assert list(own_code({"model": {"_target_": "lab_two.net"}})) == ["lab_two"] * counts


@pytest.mark.slow
def test_a_stale_run_is_refused_finished_or_not_and_the_advice_works():
    folder = train(*JOB, LOSS)
    first = result(folder)
    assert result(train(*JOB, LOSS)) == first
    write("lab/parts/sizes.py", "SCALE = 2\n")
    for _ in ("finished", "unfinished"):
        with pytest.raises(InputError, match=r"code of lab\.parts\.sizes changed"):
            train(*JOB, LOSS)
        (folder / "result.json").unlink(missing_ok=True)
    # As in a folder of an earlier release.
    (folder / "code.json").unlink()
    assert result(train(*JOB, LOSS))["resumed_from_epoch"] == 1
    assert json.loads((folder / "code.json").read_text())["modules"] == own_code(settings(LOSS))


def test_a_fault_that_stopped_the_first_epoch_may_be_mended():
    write("lab/parts/sizes.py", "SCALE = None\n")
    with pytest.raises(TypeError):
        train(*JOB, LOSS)
    write("lab/parts/sizes.py", FILES["lab/parts/sizes.py"])
    assert result(train(*JOB, LOSS))["resumed_from_epoch"] is None
