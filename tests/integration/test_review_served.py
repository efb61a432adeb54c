"""`plc-clean --review`, as a real process."""

import json
import signal
import subprocess
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import pandas as pd
import psutil
import pytest
from cleaning_cases import summary, write_blobs
from jobs import SCRIPTS, TIMEOUT
from reviewers import Chromium

from plc_lightning import clean_labels

CLASSES = ["ash", "elm", "oak"]


@pytest.fixture
def sitting():
    true = write_blobs("t.csv")
    clean_labels("t.csv", out="out")
    command = [Path(SCRIPTS, "plc-clean"), "out", "--review"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        url = next(line for line in process.stdout if line.startswith("Open http")).split()[1]
        yield process, url, true
        process.kill()


@pytest.fixture(params=["chromium", "firefox"])
def online(request):
    """A reviewer whose browser may reach loopback."""
    if request.param == "firefox":
        reviewer = request.getfixturevalue("firefox")
        yield reviewer
        reviewer.visit("about:blank")
    else:
        with request.getfixturevalue("browser").browser.new_context() as context:
            page, faults = context.new_page(), []
            page.on("pageerror", faults.append)
            yield Chromium(page)
        assert not faults


def test_a_sitting_learns_as_it_goes_and_a_kill_loses_no_decision(sitting, online):
    process, url, true = sitting
    online.visit(url)
    asked = []
    for _ in range(20):
        asked += online.rows("#question")
        online.type(str(CLASSES.index(true[asked[-1]]) + 1))
    online.type("f")
    online.wait_for("document.getElementById('forecast')?.textContent.includes('model, about')")
    first, second, third = online.rows("#rows .row")[:3]
    online.type("rxa")
    online.type("u")
    online.wait_for("document.getElementById('progress').textContent === '22 decisions, saved'")
    process.kill()
    process.wait(TIMEOUT)
    online.type("r")
    online.wait_for("document.getElementById('progress').textContent.includes('not saved · plc-clean has')")
    table = clean_labels("out")
    assert (
        set(table.index[table.status == "trusted"]) == {*asked, first} and table.status[second] == "dropped"
    )
    assert table.attrs["audit"]["sample_size"] == 20 and not Path("out/sitting.jsonl").exists()
    online.download()
    assert clean_labels("out", trusted="trusted.csv").status[third] == "trusted"


def test_only_its_own_page_on_this_machine_can_decide(sitting):
    process, url, _ = sitting
    parts = urlsplit(url)

    def send(address, row, check=("oak",), **headers):
        body = json.dumps([[row, check, "no", "ann", "2026-01-01T00:00:00Z", []]]).encode()
        try:
            return build_opener(ProxyHandler({})).open(Request(f"{address}decisions", body, headers)).status
        except HTTPError as error:
            return error.code

    assert [each.laddr.ip for each in psutil.Process(process.pid).net_connections()] == ["127.0.0.1"]
    refused = [
        send(f"http://{parts.netloc}/", 1),
        send(f"{url[:-2]}/", 2),
        send(url, 3, Origin="http://localhost:1"),
        send(url, 4, Origin="null"),
        send(url, 5, Host=f"other.invalid:{parts.port}"),
    ]
    assert refused == [403] * 5 and [send(url, -1), send(url, 300), send(url, 6, [])] == [400] * 3
    assert not Path("out/sitting.jsonl").exists() and send(url, 7, Origin=f"http://{parts.netloc}") == 204
    process.send_signal(signal.SIGINT)
    assert process.wait(TIMEOUT) == 0
    assert pd.read_csv("out/corrected.csv").query("status == 'trusted'").index.tolist() == [7]
    assert summary()["team"]["decisions"] == {"ann": 1}
    assert not any(parts.path[1:-1].encode() in each.read_bytes() for each in Path("out").iterdir())
