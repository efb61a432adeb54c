"""Run plc-train's jobs: in this process, or as real processes that start quickly."""

import json
import multiprocessing
import os
import sys
import time
from pathlib import Path

import torch
from hydra import compose, initialize_config_dir

from plc_lightning.cli.train import main
from plc_lightning.experiment.config import CONF, resolve_with_defaults
from plc_lightning.experiment.job import run_job
from plc_lightning.experiment.requeueing import hear_sigterm
from plc_lightning.runs.naming import run_folder_path

SHORT = ("noise=uniform", "trainer.max_epochs=8", "trainer.accelerator=cpu")
TIMEOUT = 240
SCRIPTS = Path(sys.executable).parent

forks = multiprocessing.get_context("forkserver")
forks.set_forkserver_preload(["plc_lightning.experiment.job"])


def settings(*overrides):
    with initialize_config_dir(str(CONF), version_base="1.3"):
        return resolve_with_defaults(compose("config", list(overrides)), overrides)


def folder_of(*overrides):
    return run_folder_path(settings(*overrides))


def train(*overrides):
    run_job(settings(*overrides))
    return folder_of(*overrides)


def result(folder):
    return json.loads((folder / "result.json").read_text())


def outcome(folder):
    """All that a run leaves behind and that may not depend on how it was interrupted."""
    weights = torch.load(folder / "checkpoints/last.ckpt", weights_only=True)["state_dict"]
    return {
        **result(folder),
        **{"train_seconds": None, "resumed_from_epoch": None},
        **{path.name: path.read_text() for path in folder.glob("*.csv")},
        **{name: value.numpy().tobytes() for name, value in weights.items()},
    }


def start(*arguments, prepare=None):
    """The command in a process of its own, after `prepare()`. Its errors go to errors.txt."""
    process = forks.Process(target=_command, args=(arguments, dict(os.environ), prepare))
    process.start()
    return process


def finish(process):
    process.join(TIMEOUT)
    code = process.exitcode
    process.kill()
    return code


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def wait_for_epochs(folder, count):
    metrics = folder / "metrics.csv"
    wait_until(lambda: metrics.exists() and metrics.read_text().count("\n") > count)


def _command(arguments, environment, prepare):
    # A DDP job of an earlier test may have started the fork server.
    hear_sigterm()
    os.environ.update(environment)
    os.dup2(os.open("errors.txt", os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    if prepare:
        prepare()
    sys.argv = ["plc-train", *arguments]
    main()
