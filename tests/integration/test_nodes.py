"""Two nodes, as two network namespaces that a virtual cable joins."""

import ctypes
import os
import subprocess
from functools import partial
from pathlib import Path

import pytest
from jobs import SCRIPTS, SHORT, TIMEOUT, finish, folder_of, outcome, result, start, train, wait_for_epochs
from lightning import Callback

from plc_lightning.correction.labels import labels_sha256
from plc_lightning.experiment import process_group

JOB = (*SHORT, "trainer.max_epochs=40", f"+callbacks.note._target_={__name__}.NoteLabels")
CLONE_NEWNET = 0x40000000


class NoteLabels(Callback):
    def on_train_end(self, trainer, module):
        Path(f"labels-{trainer.global_rank}").write_text(labels_sha256(trainer.datamodule.labels.current))


def ip(command):
    subprocess.run(["ip", *command.split()], check=True, capture_output=True)


@pytest.fixture
def nodes():
    names = [f"plc{os.getpid()}n{rank}" for rank in range(2)]
    try:
        ip(f"netns add {names[0]}")
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs root and iproute2")
    try:
        ip(f"netns add {names[1]}")
        ip(f"-n {names[0]} link add cable type veth peer name cable netns {names[1]}")
        for rank, name in enumerate(names):
            for command in (
                f"addr add 192.0.2.{rank + 1}/24 dev cable",
                "link set cable up",
                "link set lo up",
            ):
                ip(f"-n {name} {command}")
        yield names
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "delete", name], check=False)


def become_node(name, rank):
    with Path("/run/netns", name).open() as namespace:
        assert not ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET)
    os.environ.update(RANK=str(rank), WORLD_SIZE="2", MASTER_ADDR="192.0.2.1", MASTER_PORT="29500")
    os.environ["GLOO_SOCKET_IFNAME"] = "cable"
    process_group.SILENT_SECONDS = 8


@pytest.mark.parametrize("fault", ["killed", "unplugged"])
def test_when_a_node_is_lost_the_other_ends_and_the_same_command_goes_on(nodes, fault):
    def run():
        return [start(*JOB, prepare=partial(become_node, name, rank)) for rank, name in enumerate(nodes)]

    first, second = run()
    # An epoch's metrics are written just before its checkpoint.
    wait_for_epochs(folder := folder_of(*JOB), 11)
    if fault == "unplugged":
        ip(f"-n {nodes[1]} link set cable down")
    second.kill()
    assert finish(first) == 1 and "Another rank of this job has died" in Path("errors.txt").read_text()
    ip(f"-n {nodes[1]} link set cable up")
    assert [*map(finish, run())] == [0, 0], Path("errors.txt").read_text()
    assert result(folder)["resumed_from_epoch"] >= 10 and result(folder)["labels_corrected"] > 100
    assert Path("labels-0").read_text() == Path("labels-1").read_text()
    if fault == "killed":
        assert outcome(folder) == outcome(train(*JOB, "trainer=ddp", "out=unbroken"))


def test_torchrun_runs_a_whole_sweep_past_a_job_that_fails():
    torchrun = [
        SCRIPTS / "torchrun",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
        "--no-python",
    ]
    job = [SCRIPTS / "plc-train", "-m", *SHORT[::2], "trainer.max_epochs=2", "noise.rate=0.1,7,0.2,0.3,0.4"]
    subprocess.run([*torchrun, *job], timeout=TIMEOUT, check=False)
    assert len(list(Path("runs").glob("*/result.json"))) == 4
