"""Real wandb, offline: the tests read the files that it wrote."""

import json
import re
import shlex
import shutil
import socket
import struct
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pandas as pd
import pytest
from jobs import SCRIPTS, SHORT, finish, folder_of, result, start, train
from own_rows import write_rows
from wandb.proto.wandb_internal_pb2 import Record

from plc_lightning.reporting.dashboard import build_workspace
from plc_lightning.reporting.runs import flatten


def messages(content, block=32768, header=7):
    """A .wandb file is a LevelDB log after a header of its own. wandb has no public reader for it."""
    position, message = header, b""
    while position < len(content):
        if (left := -position % block) < header:
            position += left
        _, length, kind = struct.unpack_from("<IHB", content, position)
        position += header + length
        message += content[position - length : position]
        if kind in (1, 4):  # A whole message, or its last part.
            yield message
            message = b""


def records(folder):
    (path,) = folder.glob("wandb/offline-run-*/*.wandb")
    found = {}
    for record in map(Record.FromString, messages(path.read_bytes())):
        kind = record.WhichOneof("record_type")
        found.setdefault(kind, []).append(getattr(record, kind))
    return found


def values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def test_each_job_of_a_sweep_is_one_run_with_curves_config_and_changed_samples():
    assert finish(start("-m", *SHORT, "logger=wandb", "method.delta=0.3,0.5")) == 0
    runs = []
    for delta in (0.3, 0.5):
        folder = folder_of(*SHORT, f"method.delta={delta}")
        found = records(folder)
        runs.append(found["run"][0])
        assert values(runs[-1].config.update)["method"]["delta"] == delta
        assert found["exit"][0].exit_code == 0
        curves = pd.DataFrame([values(row.item) for row in found["history"]]).dropna(subset="train_loss")
        metrics = pd.read_csv(folder / "metrics.csv")
        pd.testing.assert_frame_equal(curves[metrics.columns], metrics, check_dtype=False)

        (path,) = folder.glob("wandb/offline-run-*/files/media/table/changed_samples*")
        table = json.loads(path.read_text())
        labels = pd.read_csv(folder / "labels.csv", dtype=str)
        assert len(table["data"]) == min(200, result(folder)["labels_corrected"]) > 0
        for row, _, given, corrected, true, confidence in table["data"]:
            assert 0.1 < confidence <= 1
            assert [given, corrected, true] == labels.iloc[row, 1:4].tolist() and given != corrected
    assert runs[0].run_id != runs[1].run_id and runs[0].run_group == runs[1].run_group != ""


def test_a_finished_run_is_uploaded_once_with_its_keys():
    job = (*write_rows(), "method.warmup_epochs=3")
    folder = train(*job)
    for _ in range(2):
        assert finish(start(*job, "logger=wandb")) == 0
    found = records(folder)
    assert found["run"][0].display_name.startswith("table-rows-none-linear-plc-seed0-")
    curves = pd.DataFrame([values(row.item) for row in found["history"]]).dropna(subset="train_loss")
    assert curves.val_acc.tolist() == pd.read_csv(folder / "metrics.csv").val_acc.tolist()
    (path,) = folder.glob("wandb/offline-run-*/files/media/table/changed_samples*")
    table = json.loads(path.read_text())
    shown = pd.DataFrame(table["data"], columns=table["columns"]).set_index("id")
    labels = pd.read_csv(folder / "labels.csv", index_col="id").query("given_label != corrected_label")
    assert len(shown) > 10 and shown.corrected_label.to_dict() == labels.corrected_class.to_dict()
    last = pd.read_csv(folder / "label_changes.csv").groupby("id").confidence.last()
    assert shown.confidence.tolist() == pytest.approx(last[shown.index].tolist())


def test_every_panel_of_the_dashboard_shows_something_that_a_run_logs():
    job = (*SHORT[1:], "test_each_epoch=true")
    assert finish(start(*job, "logger=wandb")) == 0
    found = records(folder_of(*job))
    logged = {key.partition(".")[0] for row in found["history"] for key in values(row.item)}
    logged |= {
        key for row in found["summary"] for key, value in values(row.update).items() if value is not None
    }
    logged |= set(dict(flatten(values(found["run"][0].config.update))))
    for section in build_workspace("team", "project", ["train_loss"]).sections:
        for panel in section.panels:
            assert named_in(panel) and named_in(panel) <= logged, section.name


def named_in(part):
    if isinstance(part, str):
        return {part}
    if hasattr(part, "query"):
        return {part.query["summaryTable"]["tableKey"]}
    if not isinstance(part, list):
        fields = ("x", "y", "metric", "metrics", "columns", "groupby", "table_name", "name")
        part = [value for field in fields if (value := getattr(part, field, None))]
    return set().union(*map(named_in, part))


@pytest.fixture
def dead_server(monkeypatch):
    """A port of our own, at which nothing answers."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{bound.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("WANDB_MODE", "online")
        monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
        yield


@pytest.mark.usefixtures("dead_server")
def test_an_unreachable_server_loses_no_run():
    assert finish(start(*SHORT, "logger=wandb", "logger.connect_seconds=1")) == 0
    assert "Logging offline" in Path("errors.txt").read_text()
    assert sum("train_loss" in values(row.item) for row in records(folder_of(*SHORT))["history"]) == 8
    command = re.search(r"To upload this run: (.*)", Path("errors.txt").read_text())[1]
    listed = subprocess.run(
        [SCRIPTS / "wandb", *shlex.split(command)[1:], "--dry-run"],
        capture_output=True,
        text=True,
        check=True,
    )
    (path,) = folder_of(*SHORT).glob("wandb/offline-run-*/*.wandb")
    assert path.name in listed.stdout + listed.stderr


def test_a_run_with_wandb_disabled_is_uploaded_later(monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "disabled")
    assert finish(start(*SHORT, "logger=wandb")) == 0
    monkeypatch.setenv("WANDB_MODE", "offline")
    assert finish(start(*SHORT, "logger=wandb")) == 0
    assert sum("train_loss" in values(row.item) for row in records(folder_of(*SHORT))["history"]) == 8


class Conflict(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(409, "run was previously created and deleted")


@pytest.mark.usefixtures("dead_server")
def test_a_run_that_was_deleted_on_the_server_goes_on_under_a_new_id(monkeypatch):
    job = (*SHORT, "logger=wandb", "logger.connect_seconds=1")
    assert finish(start(*job, "logger.mode=offline")) == 0
    folder = folder_of(*job)
    dead = records(folder)["run"][0].run_id
    shutil.rmtree(folder / "wandb"), (folder / "result.json").unlink(), (folder / "wandb.json").unlink()
    with HTTPServer(("127.0.0.1", 0), Conflict) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        assert finish(start(*job)) == 0
        server.shutdown()
    found = records(folder)
    assert dead != found["run"][0].run_id == json.loads((folder / "wandb.json").read_text())["runs"][0]["id"]
    assert sum("train_loss" in values(row.item) for row in found["history"]) == 8


def test_a_long_name_keeps_its_hash():
    job = (*SHORT, "trainer.max_epochs=1", f"noise.name={'n' * 200}")
    assert finish(start(*job, "logger=wandb")) == 0
    name = records(folder_of(*job))["run"][0].display_name
    assert len(name) == 128 and name.endswith(folder_of(*job).name[-16:])
