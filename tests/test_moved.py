from importlib import import_module
from pathlib import Path

import pytest
import yaml
from jobs import SHORT, folder_of, result, train

from plc_lightning.experiment.job import run_job
from plc_lightning.moved import MOVED
from plc_lightning.runs.naming import run_folder_path


@pytest.mark.parametrize(("old", "new"), MOVED.items())
def test_an_old_name_gives_the_module_itself(old, new):
    module = import_module(f"plc_lightning.{old}")
    assert module is import_module(f"plc_lightning.{new}")
    assert module.__name__ == module.__spec__.name == f"plc_lightning.{new}"


def test_a_moved_module_is_imported_from_its_old_package():
    from plc_lightning.methods.plus import PlusCorrection
    from plc_lightning.training import plus

    assert plus.PlusCorrection is PlusCorrection


def test_a_released_target_trains_and_names_the_same_run():
    job = (*SHORT, "method=plc_plus", "model=linear")
    folder = train(*job, "method._target_=plc_lightning.training.plus.PlusCorrection")
    assert folder == folder_of(*job)
    assert result(folder)["label_acc_final"] > 0.85


def test_a_whole_released_config_runs_under_its_own_name():
    (stored,) = Path(__file__).parent.glob("fixtures/runs-c6ac6de/*-lrt-*")
    config = yaml.safe_load((stored / "config.yaml").read_text())
    run_job(config)
    assert run_folder_path(config).name == stored.name
    assert result(run_folder_path(config))["test_acc_last"] == pytest.approx(
        result(stored)["test_acc_last"], abs=0.02
    )
