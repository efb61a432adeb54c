"""The CPU time of a first run on text, and of a further round or a new batch, as whole processes."""

import os
import resource
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from new_batch import NEW
from real_sets import load

ROWS, CHECKS = 1200, 100


def rounds() -> Iterator[dict]:
    data = load("agnews")
    with TemporaryDirectory() as name:
        folder = Path(name)
        data.table[:ROWS].to_csv(folder / "news.csv", index=False)
        data.table.assign(label=data.true)[["id", "label"]][:CHECKS].to_csv(
            folder / "checks.csv", index=False
        )
        first = _seconds(folder, "news.csv", "--out", "cleaned")
        further = _seconds(folder, "cleaned", "--trusted", "checks.csv")
    yield {"data": "agnews", "rows": ROWS, "first": first, "further": further, "ratio": further / first}
    table = load("trec").table
    with TemporaryDirectory() as name:
        folder = Path(name)
        table[NEW:].to_csv(folder / "old.csv", index=False)
        table[:NEW].to_csv(folder / "new.csv", index=False)
        first = _seconds(folder, "old.csv", "--out", "cleaned")
        further = _seconds(folder, "new.csv", "--learn-from", "cleaned", "--out", "next")
    yield {
        "data": "trec, a new batch",
        "rows": len(table) - NEW,
        "first": first,
        "further": further,
        "ratio": further / first,
    }


def _seconds(folder: Path, *arguments: str) -> float:
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    # An empty cache, so that the first run encodes.
    environment = os.environ | {"PLC_CACHE": str(folder / "cache")}
    command = [Path(sys.executable).with_name("plc-clean"), *arguments]
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start
