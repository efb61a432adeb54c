"""The folder of one run: what it holds, and who may write in it."""

import csv
import json
import platform
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml
from filelock import Timeout

from plc_lightning import migrations
from plc_lightning.atomic import PARTIAL_PREFIX, write_text
from plc_lightning.errors import InputError, require
from plc_lightning.locks import holding

RESULT, INPUTS, ENVIRONMENT, MODEL = "result.json", "inputs.json", "environment.json", "model.json"
#: The projects that have the whole run.
WANDB_RECEIPTS = "wandb.json"
#: The hashes of the user's own modules.
CODE = "code.json"
#: Beside the run folders: the one that the latest command chose.
NEWEST = "newest.json"
#: The losses of right and wrong labels, and the matrices of noise.
DIAGNOSTICS = "diagnostics.json"
#: Each file's format has a version of its own.
VERSIONS = {
    RESULT: 1,
    INPUTS: 2,
    ENVIRONMENT: 1,
    MODEL: 3,
    WANDB_RECEIPTS: 1,
    CODE: 1,
    NEWEST: 1,
    DIAGNOSTICS: 1,
}
#: Long enough for the ranks of a job that was just killed to go.
LOCK_WAIT_SECONDS = 5
#: Holds the newest metrics while another program keeps metrics.csv locked.
WAITING_METRICS = "metrics.new.csv"


class ChangedInputsError(InputError):
    """The data or the labels are not those that a run began with."""


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def metrics(self) -> Path:
        waiting = self.path / WAITING_METRICS
        return waiting if waiting.exists() else self.path / "metrics.csv"

    def config(self) -> dict[str, Any]:
        path = self.path / "config.yaml"
        try:
            config = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        except (OSError, yaml.YAMLError) as error:
            raise InputError(f"{path} is missing or damaged.") from error
        require(isinstance(config, dict), f"{path} is damaged.")
        return migrations.run_config(config)

    def metric_rows(self) -> list[dict[str, float]]:
        """For each epoch, the metrics that it has."""
        try:
            with self.metrics.open(encoding="utf-8-sig", newline="") as file:
                return [
                    {name: float(text) for name, text in row.items() if text} | {"epoch": int(row["epoch"])}
                    for row in csv.DictReader(file)
                ]
        except (OSError, ValueError, KeyError, TypeError, csv.Error) as error:
            raise InputError(f"{self.metrics} is missing or damaged.") from error

    def data_sha256(self) -> str | None:
        """The hash of the data that the run began with."""
        inputs = self.read(INPUTS)
        return inputs["data"]["sha256"] if inputs else None

    def result(self) -> dict[str, Any] | None:
        """The run's result, or None until it has finished."""
        return self.read(RESULT)

    def finish(self, result: dict[str, Any]) -> None:
        self.write(RESULT, result)

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(holding(self.path / ".lock", LOCK_WAIT_SECONDS))
            except Timeout:
                raise InputError(
                    f"Another process is training in {self.path}. Wait for it, or choose another out."
                ) from None
            for left_by_a_kill in self.path.rglob(f"{PARTIAL_PREFIX}*"):
                left_by_a_kill.unlink()
            yield

    def check_inputs(self, inputs: dict[str, dict[str, str]]) -> None:
        """Refuse inputs, each a `source` and a `sha256`, that are not those which the run began with."""
        began_with = self.read(INPUTS)
        for kind, now in inputs.items():
            if (began_with or {}).get(kind, now)["sha256"] != now["sha256"]:
                raise ChangedInputsError(
                    f"The {kind} from {now['source']} changed since the run in {self.path} began. "
                    "Restore the original, or start afresh: choose another out, or delete that run folder."
                )

    def begin(
        self, config: dict[str, Any], inputs: dict[str, dict[str, str]], hardware: dict[str, Any]
    ) -> None:
        if not (self.path / INPUTS).exists():
            self.write(INPUTS, inputs)
        self.write(ENVIRONMENT, {**hardware, **software()})
        # A resumed run keeps the config that it began with.
        if not (self.path / "config.yaml").exists():
            write_text(self.path / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True))

    def write(self, name: str, content: dict[str, Any]) -> None:
        write_text(
            self.path / name, json.dumps({"format_version": VERSIONS[name], **content}, indent=2) + "\n"
        )

    def read(self, name: str) -> dict[str, Any] | None:
        """The contents of one of the folder's files, or None if it has no such file."""
        path = self.path / name
        if not path.exists():
            return None
        try:
            content = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(
                f"{path} is missing or damaged. Delete it, and the run writes it again."
            ) from error
        require(
            isinstance(content, dict) and isinstance(content.get("format_version"), int),
            f"{path} is damaged. Delete it, and the run writes it again.",
        )
        require(
            content["format_version"] <= VERSIONS[name], f"{path} is from a later plc-lightning. Upgrade."
        )
        return content


def software() -> dict[str, Any]:
    packages = ("plc-lightning", "torch", "torchvision", "lightning", "numpy")
    return {
        "commit": _commit(),
        "python": platform.python_version(),
        "versions": {name: version(name) for name in packages},
    }


def _commit() -> str | None:
    """The commit of the checkout that this code runs from. An installed copy has only its version."""
    checkout = Path(__file__).parents[3]
    if not (checkout / ".git").exists():
        return None
    command = ["git", "-C", str(checkout), "describe", "--always", "--dirty", "--abbrev=12"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
