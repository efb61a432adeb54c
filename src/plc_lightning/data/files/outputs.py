"""Replace a file only if this package wrote it, for the same purpose, and nobody has edited it since.

The user's folder gets no further file for this: the cache keeps a hash of each one written.
"""

import glob
import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

from plc_lightning.atomic import PARTIAL_PREFIX, write_text
from plc_lightning.data.cache import cache_folder
from plc_lightning.errors import require


def check_replaceable(path: Path, purpose: str, option: str) -> None:
    require(
        not path.is_file() or not path.stat().st_size or _receipt(path, purpose).exists(),
        f"{path} exists, and is not an earlier result of this command as it was written. Delete it, or name "
        f"another file with {option}.",
    )


def note_written(path: Path, purpose: str) -> None:
    # Without the receipt, the next command refuses: nothing is lost.
    with suppress(OSError):
        write_text(_receipt(path, purpose), "")


def remove_leftovers(path: Path) -> None:
    """What a killed process left of its work on `path`."""
    for each in path.parent.glob(f"{PARTIAL_PREFIX}{'?' * 8}-{glob.escape(path.name)}"):
        shutil.rmtree(each) if each.is_dir() else each.unlink()


def _receipt(path: Path, purpose: str) -> Path:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(os.fsencode(purpose))
    return cache_folder("written") / digest.hexdigest()
