"""Name a run folder from its config, so that the same command finds it again.

A name is words for people, then a hash of the settings. Only the hash is used to find a folder.
"""

import copy
import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from plc_lightning.errors import InputError, require
from plc_lightning.migrations import ADDED_KEYS, FORMER_DEFAULTS, NEW_DEFAULTS
from plc_lightning.runs.run_folder import INPUTS, RunFolder

Config = dict[str, Any]

#: Keys that say only where or on what a run happens, or how it is shown.
PLACEMENT_KEYS = {
    *("out", "logger", "checkpoint", "speed", "table", "data.root", "data.workers", "data.download"),
    *("data.eval_batch_size", "score"),
    *(f"trainer.{key}" for key in ("accelerator", "devices", "num_nodes", "strategy", "enable_progress_bar")),
    # Its values reach the other groups by interpolation.
    "recipe",
}
_NAMED_GROUPS = ("data", "noise", "model", "method")
PATH_KEYS = {
    "data.path",
    "data.val_path",
    "data.test_path",
    "data.features",
    "noise.path",
    "data.trusted",
    "data.votes",
    "data.classes",
    "data.probs",
}
#: Targets from other packages that count by their last part, as our own do.
_SHORT_TARGETS = {"torch.optim.SGD", "torch.optim.AdamW"}
#: File systems allow 255 bytes, and a character can take four.
_MAX_WORDS_BYTES = 150
_EDITION = re.compile(r"-edition(\d+)-\w+$")


def run_folder_path(config: Config) -> Path:
    """The folder under `out` that holds this run already, else the name for a new one."""
    return locate(config)[0]


def locate(config: Config) -> tuple[Path, Config]:
    """The run's folder, and the config to run there: `config`, with the defaults that it began with.

    Of several editions of a run, it is the latest.
    """
    out = Path(str(config["out"])).expanduser()
    if "edition" not in config and "path" in config["data"]:
        numbers = {int(match[1]) for each in out.glob("*-edition*") if (match := _EDITION.search(each.name))}
        for number in sorted(numbers, reverse=True):
            if latest := _existing(out, config | {"edition": number}):
                return latest
    if found := _existing(out, config):
        return found
    earlier = {key: value for key, value in FORMER_DEFAULTS.items() if value_at(config, key, ...) is None}
    found = _existing(out, _with_values(config, earlier)) if earlier else None
    # In a later folder, the user asked for that value.
    if found and (RunFolder(found[0]).read(INPUTS) or {}).get("format_version", 1) == 1:
        return found
    return out / f"{_words(config)}-{_digest(settings(config))}", config


def next_edition(config: Config) -> Config:
    """The config of a further run with the same settings, for data that has changed."""
    return config | {"edition": locate(config)[1].get("edition", 1) + 1}


def _existing(out: Path, config: Config) -> tuple[Path, Config] | None:
    if found := _folders(out, settings(config)):
        return found[0], config
    at_default = [key for key, default in NEW_DEFAULTS.items() if value_at(config, key, ...) == default]
    for lacked in (at_default[oldest:] for oldest in range(len(at_default) or 1)):
        as_begun = _with_values(config, {key: ADDED_KEYS.get(key) for key in lacked})
        whole = settings(as_begun)
        # The first folders' hash has only the last part of a target, so it may be that of a namesake.
        short = {key: _last_part(each) if key.endswith("_target_") else each for key, each in whole.items()}
        for folder in [*_folders(out, whole), *_folders(out, short)]:
            stored = _stored_config(folder)
            if (
                stored
                and settings(stored) == whole
                and all(value_at(stored, key, ...) is ... for key in lacked)
            ):
                return folder, as_begun
    return None


def run_name(config: Config, folder: Path) -> str:
    """Today's words with the folder's hash: an earlier command may have named the folder without them."""
    return f"{_words(config)}-{folder.name.rpartition('-')[2]}"


def settings(config: Config) -> dict[str, Any]:
    """All that decides a run's result, by dotted key."""
    return dict(_settings(config, "", Path(str(config["data"]["root"]))))


def target_name(target: str) -> str:
    """A target's name: its whole path, unless it is ours. Our classes have unique names, and may move."""
    return _last_part(target) if target.startswith("plc_lightning.") or target in _SHORT_TARGETS else target


def key_list(value: Any) -> list[str]:
    """The keys in `table.tune`: one key, a list of keys, or keys with commas between them."""
    return re.findall(r"[^\s,]+", " ".join(map(str, value)) if isinstance(value, list) else str(value or ""))


def value_at(config: Config, key: str, default: Any = None) -> Any:
    node: Any = config
    for name in key.split("."):
        if not isinstance(node, dict) or name not in node:
            return default
        node = node[name]
    return node


def _words(config: Config) -> str:
    """The readable part of a run's name, such as `table-reviews-none-mlp-plc-delta=0.5-seed0`."""
    for group in _NAMED_GROUPS:
        require("name" in config[group], f"{group}.name is missing. Add a line `name: ...` to its YAML file.")
    words = [str(config[group]["name"]) for group in _NAMED_GROUPS]
    if path := config["data"].get("path"):
        words.insert(1, _file_name(path))
    for key in value_at(config, "table.swept") or ():
        value = value_at(config, key)
        if key in ("seed", "out", "data.path", *_NAMED_GROUPS) or value is None:
            continue
        if isinstance(value, dict):
            value = value.get("name", "")
        elif isinstance(value, float):
            value = f"{value:.4g}"
        name = "noise_seed" if key == "noise.seed" else _last_part(key)
        words.append(f"{name}={_file_name(value) if key in PATH_KEYS else value}")
    text = re.sub(r"[^\w.=-]", "_", "-".join(words)).encode()[:_MAX_WORDS_BYTES].decode(errors="ignore")
    edition = f"-edition{config['edition']}" if "edition" in config else ""
    return f"{text}-seed{re.sub(r'[^0-9.-]', '_', str(config['seed']))}{edition}"


def _file_name(path: Any) -> str:
    return Path(str(path)).name.partition(".")[0] or "here"


def _digest(values: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:10]


def _folders(out: Path, values: dict[str, Any]) -> list[Path]:
    return sorted(path for path in out.glob(f"*-{_digest(values)}") if path.is_dir())


def _stored_config(folder: Path) -> Config | None:
    try:
        return RunFolder(folder).config()
    except InputError:
        return None


def _with_values(config: Config, values: dict[str, Any]) -> Config:
    config = copy.deepcopy(config)
    for key, value in values.items():
        parent, _, name = key.rpartition(".")
        (value_at(config, parent) if parent else config)[name] = value
    return config


def _settings(node: Config, prefix: str, root: Path) -> Iterator[tuple[str, Any]]:
    for name, value in node.items():
        key = f"{prefix}{name}"
        if key in PLACEMENT_KEYS or value is None or (key in ADDED_KEYS and value == ADDED_KEYS[key]):
            continue
        if name == "_target_":
            yield key, target_name(value)
        elif isinstance(value, dict):
            yield from _settings(value, f"{key}.", root)
        elif key in PATH_KEYS:
            yield key, _portable(Path(str(value)), root)
        else:
            yield key, int(value) if isinstance(value, float) and value.is_integer() else value


def _last_part(dotted: str) -> str:
    return dotted.rpartition(".")[2]


def _portable(path: Path, root: Path) -> str:
    """A path relative to the data root, if it lies there, so that it may move with it."""
    whole, root = (Path(os.path.abspath(each.expanduser())) for each in (path, root))  # noqa: PTH100 (keeps links)
    return f"<root>/{whole.relative_to(root).as_posix()}" if whole.is_relative_to(root) else path.as_posix()
