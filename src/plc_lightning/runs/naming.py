"""Name a run folder from its config, so that the same command finds it again."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from plc_lightning.errors import require

#: Keys that say only where or on what a run happens, or how it is shown.
PLACEMENT_KEYS = {
    *("out", "logger", "checkpoint", "speed", "table", "data.root", "data.workers", "data.download"),
    *(f"trainer.{key}" for key in ("accelerator", "devices", "num_nodes", "strategy", "enable_progress_bar")),
    # Its values reach the other groups by interpolation.
    "recipe",
}
_NAMED_GROUPS = ("data", "noise", "model", "method")
_PATH_KEYS = {"data.path", "data.features", "noise.path"}


def run_folder_path(config: dict[str, Any]) -> Path:
    settings = dict(_settings(config, "", Path(str(config["data"]["root"]))))
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:10]
    for group in _NAMED_GROUPS:
        require("name" in config[group], f"{group}.name is missing. Add a line `name: ...` to its YAML file.")
    names = [config[group]["name"] for group in _NAMED_GROUPS]
    name = re.sub(r"[^\w.-]", "_", "-".join(map(str, [*names, f"seed{config['seed']}", digest])))
    return Path(str(config["out"])).expanduser() / name


def _settings(node: dict[str, Any], prefix: str, root: Path) -> Iterator[tuple[str, Any]]:
    for name, value in node.items():
        key = f"{prefix}{name}"
        # Nulls and module paths stay out, so that a new optional key or a moved module renames no run.
        if key in PLACEMENT_KEYS or value is None:
            continue
        if name == "_target_":
            yield key, value.rpartition(".")[2]
        elif isinstance(value, dict):
            yield from _settings(value, f"{key}.", root)
        elif key in _PATH_KEYS:
            yield key, _portable(Path(str(value)), root)
        else:
            yield key, int(value) if isinstance(value, float) and value.is_integer() else value


def _portable(path: Path, root: Path) -> str:
    """A file under the data root moves with it."""
    whole, root = (Path(os.path.abspath(each.expanduser())) for each in (path, root))  # noqa: PTH100 (keeps links)
    return f"<root>/{whole.relative_to(root).as_posix()}" if whole.is_relative_to(root) else path.as_posix()
