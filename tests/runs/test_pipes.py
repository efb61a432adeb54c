import os
import subprocess
import sys
from pathlib import Path

import pytest


def with_no_reader(*arguments, buffered):
    reading, writing = os.pipe()
    os.close(reading)
    environment = os.environ | {"PYTHONUNBUFFERED": "" if buffered else "1"}
    with os.fdopen(writing) as pipe:
        return subprocess.run(
            [sys.executable, *arguments], stdout=pipe, stderr=subprocess.PIPE, env=environment, check=False
        )


@pytest.mark.parametrize("buffered", [False, True])
@pytest.mark.parametrize(
    "printing",
    ["print('a')", "print('a' * 10**6)", "logging.basicConfig(stream=sys.stdout); logging.error('a')"],
)
def test_however_a_command_prints_a_closed_pipe_costs_it_nothing(printing, buffered):
    code = f"import logging, pathlib, sys, plc_lightning.cli; {printing}; pathlib.Path('done').touch()"
    ended = with_no_reader("-c", code, buffered=buffered)
    assert (ended.returncode, ended.stderr) == (0, b"") and Path("done").exists()


@pytest.mark.slow
def test_plc_clean_finishes_its_folder_in_silence():
    Path("rows.csv").write_text(
        "size,label\n" + "".join(f"{row % 2 + row / 99},c{row % 2}\n" for row in range(60))
    )
    ended = with_no_reader("-m", "plc_lightning.cli.clean", "rows.csv", "--out", "out", buffered=True)
    assert (ended.returncode, ended.stderr) == (0, b"") and Path("out/corrected.csv").exists()
