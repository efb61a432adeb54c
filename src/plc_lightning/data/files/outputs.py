"""Replace a file only if this package wrote it, for the same purpose, and nobody has edited it since.

The user's folder gets no further file for this: the cache keeps a hash of each one written.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from plc_lightning.atomic import PARTIAL_PREFIX, replacing, write_text
from plc_lightning.data.cache import cache_folder
from plc_lightning.errors import require


def check_replaceable(path: Path, purpose: str, option: str) -> None:
    require(
        not path.is_file() or not path.stat().st_size or _receipt(path, purpose).exists(),
        f"{path} exists, and is not an earlier result of this command as it was written. Delete it, or name "
        f"another file with {option}.",
    )


@contextmanager
def replacing_output(path: Path, purpose: str) -> Iterator[Path]:
    """A scratch file becomes `path`, as with `replacing`. Its receipt comes first, in case of a kill."""
    remove_leftovers(path)
    with replacing(path) as scratch:
        yield scratch
        # Without the receipt, the next command refuses: nothing is lost.
        with suppress(OSError):
            write_text(_receipt(scratch, purpose), "")


def remove_leftovers(path: Path) -> None:
    """Remove the scratch files that a killed process may have left for `path`, and those for them."""
    leftover = re.compile(rf"({re.escape(PARTIAL_PREFIX)}\w{{8}}-)+{re.escape(path.name)}")
    for each in path.parent.glob(f"{PARTIAL_PREFIX}*"):
        if leftover.fullmatch(each.name):
            shutil.rmtree(each) if each.is_dir() else each.unlink()


def _receipt(path: Path, purpose: str) -> Path:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(os.fsencode(purpose))
    return cache_folder("written") / digest.hexdigest()
