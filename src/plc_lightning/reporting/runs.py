"""Find the finished runs under a folder, and read what they wrote down."""

import csv
import hashlib
import json
import math
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

import yaml

from plc_lightning.errors import InputError, require
from plc_lightning.runs.added_keys import AS_RELEASED
from plc_lightning.runs.naming import key_list, target_name, value_at
from plc_lightning.runs.run_folder import RunFolder

#: The newest run folder format that this module reads.
FORMAT_VERSION = 1
ACCURACIES = ("test_acc_last", "test_acc_selected", "val_acc_last", "label_acc_given", "label_acc_final")
#: Files whose content the run's hashes cover, so that their folder does not matter.
_HASHED_FILES = {"data.path", "data.val_path", "data.test_path", "data.features", "noise.path"}


@dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    #: The folder, relative to the one that was searched.
    name: str
    seed: int
    #: All that decides the result but the seed: config keys that are not null, and the hashes of the inputs.
    settings: dict[str, Any]
    table: dict[str, str]
    result: dict[str, Any]
    environment: dict[str, Any]
    #: Keys that act only through the settings or the labels: the `recipe` group; in a table, `noise.seed`.
    indirect: dict[str, Any] = field(default_factory=dict)
    #: What followed `plc-train` for this one job. None in folders of the first release.
    arguments: list[str] | None = None
    swept: list[str] = field(default_factory=list)

    @property
    def labels_hash(self) -> str:
        return self.result["given_labels_sha256"]

    @property
    def repeat(self) -> tuple[int, str]:
        """Runs of two methods with the same value here are a pair."""
        return self.seed, self.labels_hash

    @property
    def val_labels(self) -> str:
        return "clean" if "clean" in self.result["selection"] else "noisy"

    @property
    def tune(self) -> list[str]:
        return [self.full_key(key) for key in key_list(self.table.get("tune"))]

    @property
    def typed_keys(self) -> list[str]:
        return [self.full_key(each.partition("=")[0].lstrip("+~")) for each in self.arguments or ()]

    def full_key(self, key: str) -> str:
        """`model.name` for the group `model`."""
        return f"{key}.name" if f"{key}.name" in self.settings else key

    def value(self, key: str) -> Any:
        return self.settings.get(key, self.indirect.get(key, _portable(key, AS_RELEASED.get(key))))

    def curves(self) -> dict[str, dict[int, float]]:
        """Each metric, by epoch from 0."""
        curves: dict[str, dict[int, float]] = {}
        try:
            with RunFolder(self.folder).metrics.open(encoding="utf-8-sig", newline="") as file:
                for row in csv.DictReader(file):
                    epoch = int(row.pop("epoch"))
                    for metric, text in row.items():
                        if text:
                            curves.setdefault(metric, {})[epoch] = float(text)
        except (OSError, ValueError, KeyError, TypeError, csv.Error) as error:
            raise InputError(f"{self.name}: metrics.csv is missing or damaged") from error
        return curves


def find_runs(root: Path, placement_keys: Collection[str]) -> tuple[list[Run], list[str]]:
    """The finished runs, and why each other run folder is left out. Placement keys are not settings."""
    require(root.is_dir(), f"{root} is not a folder. Give the one that plc-train wrote in (its `out`).")
    runs, left_out, visited = [], [], set()
    for path, folders, files in os.walk(root, followlinks=True):
        folder = Path(path)
        is_run = "result.json" in files or "inputs.json" in files
        is_new = folder.resolve() not in visited
        visited.add(folder.resolve())
        folders[:] = sorted(name for name in folders if is_new and not is_run and not name.startswith("."))
        if is_run and is_new:
            name = folder.resolve().name if folder == root else folder.relative_to(root).as_posix()
            try:
                runs.append(_read_run(folder, name, placement_keys))
            except InputError as error:
                left_out.append(f"{name}: {error}")
    return runs, left_out


def flatten(
    node: dict[str, Any], skipped: Collection[str] = (), prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """Dotted keys and their values, without the nulls."""
    for name, value in node.items():
        key = f"{prefix}{name}"
        if key in skipped or value is None:
            continue
        if isinstance(value, dict):
            yield from flatten(value, skipped, f"{key}.")
        else:
            yield key, value


def comparable_settings(config: dict[str, Any], placement_keys: Collection[str]) -> dict[str, Any]:
    """Without the keys that are at the first release's behaviour, so that its runs equal today's."""
    as_released = {key for key, value in AS_RELEASED.items() if value_at(config, key) == value}
    return {key: _portable(key, value) for key, value in flatten(config, {*placement_keys, *as_released})}


def _read_run(folder: Path, name: str, placement_keys: Collection[str]) -> Run:
    require((folder / "result.json").exists(), "not finished")
    result, inputs, environment, config = (
        _read(folder / file) for file in ("result.json", "inputs.json", "environment.json", "config.yaml")
    )
    settings = comparable_settings(config, placement_keys)
    for key in ("seed", "data.name", "noise.name", "method.name"):
        require(key in settings, f"config.yaml lacks {key}")
    for key in ("selection", "given_labels_sha256"):
        require(isinstance(result.get(key), str), f"result.json lacks {key}")
    for key in ACCURACIES:
        value = result.get(key, math.nan)
        is_share = isinstance(value, int | float) and 0 <= value <= 1
        require(value is None or is_share, f"result.json has no accuracy from 0 to 1 in {key}")
    require("data.sha256" in inputs, "inputs.json lacks the data's hash")
    settings |= {"data_sha256": inputs["data.sha256"], "given_labels_sha256": result["given_labels_sha256"]}
    table = {
        key: str(value) for key in ("name", "tier", "title") if (value := value_at(config, f"table.{key}"))
    }
    if tune := key_list(value_at(config, "table.tune")):
        table["tune"] = ",".join(tune)
    recipe = {key: _portable(key, value) for key, value in flatten(config) if key.startswith("recipe.")}
    arguments, swept = value_at(config, "table.arguments"), key_list(value_at(config, "table.swept"))
    arguments = list(map(str, arguments)) if isinstance(arguments, list) else None
    seed = settings.pop("seed")
    return Run(folder, name, seed, settings, table, result, environment, recipe, arguments, swept)


def _read(path: Path) -> dict[str, Any]:
    try:
        content = (json.loads if path.suffix == ".json" else _parse_yaml)(path.read_bytes())
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"{path.name} is missing or damaged") from error
    require(isinstance(content, dict), f"{path.name} is damaged")
    version = content.pop("format_version", FORMAT_VERSION)
    require(version in range(FORMAT_VERSION + 1), f"{path.name} is from a later plc-lightning; upgrade")
    return content if path.name in ("config.yaml", "result.json") else dict(flatten(content))


def _parse_yaml(content: bytes) -> Any:
    return yaml.load(content, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def _portable(key: str, value: Any) -> Any:
    """The value in a form that can be compared, and that names no folder of the machine it ran on."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, list):
        return f"[{', '.join(str(_portable(key, each)) for each in value)}]"
    text = str(value)
    if key.endswith("._target_"):
        return target_name(text)
    if key in _HASHED_FILES:
        return PurePath(text).name
    if PurePath(text).is_absolute() or text.startswith("~"):
        return f"{PurePath(text).name}#{hashlib.sha256(text.encode()).hexdigest()[:6]}"
    return text
