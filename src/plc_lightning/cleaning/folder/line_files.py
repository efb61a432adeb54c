"""Files that only grow, a JSON object a line, so that a kill loses nothing that was written."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from plc_lightning.errors import require


def append_lines(path: Path, entries: list[dict[str, Any]], version: int) -> None:
    """Returns once they are on the disk."""
    with path.open("a", encoding="utf-8") as file:
        # The break comes first, so that a line that a kill cut short spoils no other.
        file.write("".join("\n" + json.dumps({"format_version": version, **each}) for each in entries))
        file.flush()
        os.fsync(file.fileno())


def read_lines(path: Path, version: int) -> Iterator[dict[str, Any]]:
    """The whole lines, if there is such a file."""
    for line in path.read_bytes().splitlines() if path.exists() else ():
        try:
            entry = json.loads(line)
        except ValueError:
            continue
        require(
            isinstance(entry, dict) and "format_version" in entry,
            f"plc-clean did not write {path}, and needs that name. Move the file.",
        )
        require(entry["format_version"] <= version, f"{path} is from a later plc-lightning. Upgrade.")
        yield entry
