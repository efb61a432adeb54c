import logging
import os

# Set before torch and wandb load, and inherited by every process that a test starts.
os.environ.update(OMP_NUM_THREADS="1", WANDB_MODE="offline", WANDB_ERROR_REPORTING="false")

import pytest


def pytest_configure(config):
    # The other tests expect a CPU's numbers and defaults, whatever the machine has.
    if config.option.markexpr != "gpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "integration":
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def own_folders(tmp_path, tmp_path_factory, monkeypatch):
    """No test reads the developer's data or writes in the checkout."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PLC_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("PLC_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(autouse=True)
def own_logging():
    """A command that runs in this process does not leave its logging to later tests."""
    ours = logging.getLogger("plc_lightning")
    handlers, propagate, level = [*ours.handlers], ours.propagate, ours.level
    yield
    ours.handlers, ours.propagate = handlers, propagate
    ours.setLevel(level)
