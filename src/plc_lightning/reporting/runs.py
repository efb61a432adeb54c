"""Find the finished runs under a folder, and read what they wrote down."""

import hashlib
import math
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from plc_lightning.errors import InputError, require
from plc_lightning.migrations import ADDED_KEYS
from plc_lightning.runs.naming import PATH_KEYS, PLACEMENT_KEYS, key_list, target_name, value_at
from plc_lightning.runs.run_folder import DIAGNOSTICS, ENVIRONMENT, INPUTS, RESULT, RunFolder
from plc_lightning.runs.titles import method_name

ACCURACIES = ("test_acc_last", "test_acc_selected", "val_acc_last", "label_acc_given", "label_acc_final")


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
    #: What followed `plc-train` for this one job. None if the folder does not say.
    arguments: list[str] | None = None
    swept: list[str] = field(default_factory=list)
    #: The settings that the method's own config decides, each with the value that Standard has in its place.
    of_method: dict[str, Any] = field(default_factory=dict)

    @property
    def method(self) -> str:
        return method_name(self.settings, self.of_method)

    @property
    def shared_settings(self) -> dict[str, Any]:
        """The settings that put it in a row: Standard's, in place of the method's own."""
        return {key: value for key, value in (self.settings | self.of_method).items() if value is not None}

    @property
    def labels_hash(self) -> str:
        return self.result["given_labels_sha256"]

    @property
    def repeat(self) -> tuple[int, str]:
        """The seeds and labels of a run. Runs of two methods with the same value are a pair."""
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
        """A key in full, such as `model.name` for the group `model`."""
        return f"{key}.name" if f"{key}.name" in self.settings else key

    def value(self, key: str) -> Any:
        return self.settings.get(key, self.indirect.get(key, _portable(key, ADDED_KEYS.get(key))))

    def curves(self) -> dict[str, dict[int, float]]:
        """Each metric, by epoch from 0."""
        curves: dict[str, dict[int, float]] = {}
        with _named(self.folder, f"{self.name}: "):
            for row in RunFolder(self.folder).metric_rows():
                epoch = int(row.pop("epoch"))
                for metric, value in row.items():
                    curves.setdefault(metric, {})[epoch] = value
        return curves

    def diagnostics(self) -> dict[str, Any]:
        """Empty if the run has no true labels, or no readable file of them."""
        with suppress(InputError):
            return RunFolder(self.folder).read(DIAGNOSTICS) or {}
        return {}


def find_runs(root: Path) -> tuple[list[Run], list[str]]:
    """The finished runs, and why each other run folder is left out."""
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
                runs.append(_read_run(folder, name))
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


def comparable_settings(config: dict[str, Any]) -> dict[str, Any]:
    """The settings without placement keys, or added ones that change nothing, so that runs which lack those
    are equal.
    """
    as_before = {key for key, value in ADDED_KEYS.items() if value_at(config, key) == value}
    return {key: _portable(key, value) for key, value in flatten(config, {*PLACEMENT_KEYS, *as_before})}


def _read_run(folder: Path, name: str) -> Run:
    stored, files = RunFolder(folder), []
    require((folder / RESULT).exists(), "not finished")
    with _named(folder, ""):
        config = stored.config()
        for file in (RESULT, INPUTS, ENVIRONMENT):
            require(content := stored.read(file), f"{file} is missing or damaged")
            files.append(
                dict(flatten(content or {}, ["format_version"])) if file != RESULT else content or {}
            )
    result, inputs, environment = files
    del result["format_version"]
    settings = comparable_settings(config)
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
    own = {key: _portable(key, value) for key, value in (value_at(config, "table.of_method") or {}).items()}
    seed = settings.pop("seed")
    return Run(folder, name, seed, settings, table, result, environment, recipe, arguments, swept, own)


@contextmanager
def _named(folder: Path, name: str) -> Iterator[None]:
    """A fault's text with no folder of this machine in it, since tables quote it."""
    try:
        yield
    except InputError as error:
        raise InputError(
            name + str(error).removeprefix(f"{folder}{os.sep}").partition(". ")[0].rstrip(".")
        ) from error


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
    # The run's hashes cover these files' content, so their folder does not matter.
    if key in PATH_KEYS:
        return PurePath(text).name
    if PurePath(text).is_absolute() or text.startswith("~"):
        return f"{PurePath(text).name}#{hashlib.sha256(text.encode()).hexdigest()[:6]}"
    return text
