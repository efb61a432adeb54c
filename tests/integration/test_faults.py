"""Kills, signals, full disks and damaged files, on real processes."""

import errno
import fcntl
import os
import random
import resource
import signal
import socket
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
from jobs import SHORT, finish, folder_of, outcome, result, start, train, wait_for_epochs, wait_until
from pickles import TouchesAFile

from plc_lightning import locks
from plc_lightning.errors import InputError
from plc_lightning.runs import checkpoints, run_folder
from plc_lightning.runs.run_folder import RunFolder

ENDLESS = (*SHORT, "trainer.max_epochs=100000")
DDP = ("trainer=ddp",)


def signal_while_saving(signum, epochs):
    """Patches the process: the signal comes with that epoch's checkpoint half written."""
    fsync, saved = os.fsync, []

    def interrupted(descriptor):
        if any(Path().glob("runs/*/checkpoints/.partial-*")):
            saved.append(descriptor)
            if len(saved) == epochs:
                if signum == signal.SIGKILL:
                    os.ftruncate(descriptor, 1000)
                os.kill(os.getpid(), signum)
        fsync(descriptor)

    os.fsync = interrupted


def killed(*overrides, in_epoch=5):
    process = start(*overrides, prepare=partial(signal_while_saving, signal.SIGKILL, in_epoch))
    assert finish(process) == -signal.SIGKILL
    return folder_of(*overrides)


def stopped(*overrides):
    """Leaves five epochs in last.ckpt and four in previous.ckpt."""
    assert finish(start(*overrides, prepare=partial(signal_while_saving, signal.SIGTERM, 4))) == 143
    return folder_of(*overrides)


def ranks_of(process):
    def is_rank(child):
        return any(each.status == psutil.CONN_ESTABLISHED for each in child.net_connections())

    return [child for child in psutil.Process(process.pid).children(recursive=True) if is_rank(child)]


@pytest.mark.parametrize(
    "choice",
    [
        *(
            f"method={name}"
            for name in ("standard", "gce", "sl", "coteaching_plus", "lrt", "plc", "plc_plus")
        ),
        "method=plc_plus method.soft_weight=3",
        "model=small_cnn",
    ],
)
def test_killed_during_a_checkpoint_write_it_ends_bit_for_bit_as_an_unbroken_run(choice):
    job = (*SHORT, *choice.split())
    folder = killed(*job)
    assert result(train(*job))["resumed_from_epoch"] == 4
    unbroken = train(*job, "out=unbroken")
    assert result(unbroken)["resumed_from_epoch"] is None
    assert outcome(folder) == outcome(unbroken)
    assert not list(folder.rglob(".partial-*"))


def test_killed_at_random_moments():
    job = (*SHORT, "trainer.max_epochs=40")
    folder, rng = folder_of(*job), random.Random(0)
    for epochs in (1, 7, 13, 20, 28, 40):
        process = start(*job)
        wait_for_epochs(folder, epochs)
        time.sleep(rng.uniform(0, 0.05))
        process.kill()
        finish(process)
    assert outcome(train(*job)) == outcome(train(*job, "out=unbroken"))
    assert result(folder)["resumed_from_epoch"] > 0


def streamed_images():
    from PIL import Image

    for row, pixels in enumerate(
        np.random.default_rng(0).integers(256, size=(60, 12, 12, 3), dtype=np.uint8)
    ):
        Path(f"photos/{row % 2}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(f"photos/{row % 2}/{row}.png")
    return ("data=folder", "data.path=photos", "data.size=8", "model=mlp", *SHORT)


@pytest.mark.parametrize("trainer", ["default", "ddp"])
def test_sigterm_to_every_process_saves_the_epoch_and_leaves_none_behind(trainer):
    job = (*streamed_images(), *ENDLESS, f"trainer={trainer}", "data.workers=1")
    process = start(*job, "checkpoint.every_n_epochs=100000")
    wait_for_epochs(folder := folder_of(*job), 3)
    family = [*psutil.Process(process.pid).children(recursive=True), psutil.Process(process.pid)]
    assert len(family) > 2
    for each in family:
        each.terminate()
    assert finish(process) == 143
    assert "Traceback" not in Path("errors.txt").read_text()
    saved = torch.load(folder / "checkpoints/last.ckpt", weights_only=True)
    assert saved["epoch"] == RunFolder(folder).metric_rows()[-1]["epoch"]
    wait_until(lambda: not any(each.is_running() and each.status() != "zombie" for each in family))


def test_images_streamed_by_workers_resume_bit_for_bit():
    job = streamed_images()
    killed(*job, "data.workers=2")
    assert outcome(train(*job, "data.workers=2")) == outcome(train(*job, "data.workers=0", "out=unbroken"))


def test_sigterm_saves_the_epoch_under_way_and_exits():
    folder = stopped(*SHORT)
    assert "\nStopped by SIGTERM with 5 epochs saved" in "\n" + Path("errors.txt").read_text()
    assert result(train(*SHORT))["resumed_from_epoch"] == 5
    assert outcome(folder) == outcome(train(*SHORT, "out=unbroken"))


def test_a_ddp_job_saves_on_sigterm_and_resumes_bit_for_bit():
    job = (*SHORT, *DDP, "trainer.max_epochs=25", "checkpoint.every_n_epochs=1000")
    process = start(*job)
    wait_for_epochs(folder_of(*job), 7)
    process.terminate()
    assert finish(process) == 143
    assert result(train(*job))["resumed_from_epoch"] >= 7
    assert outcome(folder_of(*job)) == outcome(train(*job, "out=unbroken"))


@pytest.mark.parametrize("victim", ["a rank", "the command"])
def test_when_one_process_of_a_ddp_job_dies_all_end(victim):
    process = start(*ENDLESS, *DDP)
    wait_for_epochs(folder_of(*ENDLESS), 1)
    ranks = ranks_of(process)
    assert len(ranks) == 2
    (ranks[1] if victim == "a rank" else process).kill()
    assert finish(process) == (1 if victim == "a rank" else -signal.SIGKILL)
    wait_until(lambda: not any(rank.is_running() and rank.status() != "zombie" for rank in ranks))


@pytest.mark.parametrize(
    "method", ["plc", "plc_plus", "plc_plus method.soft_weight=3", "lrt", "coteaching_plus"]
)
def test_resuming_on_another_number_of_ranks(method):
    job = (*SHORT, *f"method={method}".split())
    killed(*job)
    figures = result(train(*job, *DDP, "trainer.devices=3"))
    unbroken = result(train(*job, "out=unbroken"))
    assert figures["resumed_from_epoch"] == 4
    for key in ("test_acc_last", "label_acc_final"):
        assert figures[key] == pytest.approx(unbroken[key], abs=0.03)


def no_room_for_a_checkpoint():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))


def test_a_full_disk_leaves_the_last_good_state():
    folder = stopped(*SHORT)
    for _ in range(2):
        assert finish(start(*SHORT, prepare=no_room_for_a_checkpoint)) == 1
    errors = Path("errors.txt").read_text()
    assert "File too large" in errors and "Traceback" not in errors
    assert result(train(*SHORT))["resumed_from_epoch"] == 5
    assert outcome(folder) == outcome(train(*SHORT, "out=unbroken"))


@pytest.mark.parametrize("length", [0, 2, 5000, 100_000])
def test_a_truncated_checkpoint_gives_way_to_the_one_before(length):
    folder = stopped(*SHORT)
    os.truncate(folder / "checkpoints/last.ckpt", length)
    assert result(train(*SHORT))["resumed_from_epoch"] == 4
    assert outcome(folder) == outcome(train(*SHORT, "out=unbroken"))


def test_with_no_whole_checkpoint_left_it_says_that_it_starts_again(tmp_path, monkeypatch):
    said = []
    monkeypatch.setattr(checkpoints.log, "warning", lambda text, *values: said.append(text % values))
    for name in (checkpoints.LAST, checkpoints.PREVIOUS):
        (tmp_path / name).touch()
    assert checkpoints.newest_whole_checkpoint(tmp_path) is None
    assert "the one before" in said[0] and "from the first epoch" in said[1]


def test_a_checkpoint_that_holds_a_pickle_is_refused_unrun():
    path = folder_of(*SHORT) / "checkpoints/last.ckpt"
    path.parent.mkdir(parents=True)
    torch.save({"state_dict": TouchesAFile("ran")}, path)
    with pytest.raises(InputError, match=r"last\.ckpt holds more than tensors"):
        train(*SHORT)
    assert not Path("ran").exists()


def test_two_processes_given_one_run_folder():
    assert 0 in [finish(process) for process in (start(*SHORT), start(*SHORT))]
    assert outcome(folder_of(*SHORT)) == outcome(train(*SHORT, "out=unbroken"))


def test_a_run_folder_in_use_is_refused(monkeypatch):
    monkeypatch.setattr("plc_lightning.runs.run_folder.LOCK_WAIT_SECONDS", 0)
    with RunFolder(folder_of(*SHORT)).locked(), pytest.raises(InputError, match="Another process"):
        train(*SHORT)


@pytest.mark.parametrize("changed", ["labels.npy", "features.npy"])
def test_resuming_after_a_file_has_changed_is_refused_by_name(changed):
    rng = np.random.default_rng(0)
    np.save("labels.npy", rng.integers(10, size=1250))
    np.save("features.npy", rng.normal(size=(1797, 4)))
    job = (*SHORT[1:], "noise=file", "noise.path=labels.npy", "data.features=features.npy")
    killed(*job)
    np.save(changed, np.load(changed)[::-1])
    assert finish(start(*job)) == 1
    assert f"{changed} changed since the run" in Path("errors.txt").read_text()


def without_flock(host):
    def refuse(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    fcntl.flock, socket.gethostname, locks.LEASE_SECONDS = refuse, lambda: host, 3
    run_folder.LOCK_WAIT_SECONDS = 0


def test_without_flock_a_live_job_keeps_its_folder_and_a_killed_one_gives_it_up():
    folder, first = folder_of(*ENDLESS), start(*ENDLESS, prepare=partial(without_flock, "one"))
    wait_for_epochs(folder, 3)
    assert finish(start(*ENDLESS, prepare=partial(without_flock, "other"))) == 1
    assert "Another process is training" in Path("errors.txt").read_text()
    first.kill(), first.join()
    second = start(*ENDLESS, prepare=partial(without_flock, "other"))
    wait_for_epochs(folder, (folder / "metrics.csv").read_text().count("\n") + 2)
    second.kill()
