"""Exports that are folders: put one in place whole, and build a tree of images."""

import json
import logging
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from plc_lightning.atomic import PARTIAL_PREFIX
from plc_lightning.data.files.image_folders import list_image_tree
from plc_lightning.data.files.outputs import remove_leftovers
from plc_lightning.errors import require

log = logging.getLogger(__name__)

#: Lists what an export wrote, so that the next one replaces nothing else.
MANIFEST = ".plc-export.json"
FORMAT_VERSION = 2
_FILE_MANAGERS = {".DS_Store", "Thumbs.db", "desktop.ini"}


def check_folder_replaceable(path: Path) -> None:
    require(path.is_dir() or not path.exists(), f"--export {path} is a file. Name a folder.")
    require(
        not Path.cwd().is_relative_to(path.resolve()),
        f"--export {path} would replace the working folder. Name a new folder.",
    )
    ours: dict[str, Any] = {}
    with suppress(OSError, ValueError, KeyError, TypeError):
        files = json.loads((path / MANIFEST).read_bytes())["files"]
        # Format 1 lists the names alone.
        ours = {MANIFEST: None, **(dict.fromkeys(files) if isinstance(files, list) else files)}
    for name in _files(path):
        require(name in ours, f"{path} holds {name}, which no export wrote. Name a new folder with --export.")
        require(
            ours[name] is None or ours[name] == _stamp(path / name),
            f"{path / name} has been edited since it was exported. Name a new folder with --export.",
        )


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield an empty folder, which becomes `path` if the block ends without an error."""
    remove_leftovers(path := path.resolve())
    scratch, old = (path.with_name(f"{PARTIAL_PREFIX}{uuid.uuid4().hex[:8]}-{path.name}") for _ in range(2))
    scratch.mkdir(parents=True)
    try:
        yield scratch
        manifest = {
            "format_version": FORMAT_VERSION,
            "files": {name: _stamp(scratch / name) for name in sorted(_files(scratch))},
        }
        (scratch / MANIFEST).write_text(json.dumps(manifest))
        if path.exists():
            path.rename(old)
        scratch.rename(path)
    finally:
        if old.exists() and not path.exists():
            old.rename(path)
        for leftover in (scratch, old):
            shutil.rmtree(leftover, ignore_errors=True)


def copy_images(root: Path, labels: Sequence[str], dropped: np.ndarray, target: Path) -> None:
    """Each image goes to its class's folder, within its own split, and keeps the rest of its path."""
    tree = list_image_tree(root, labels_optional=True)
    # The table has a folder's name as text, with an escape for each byte that is not UTF-8.
    folders = {os.fsencode(name).decode(errors="backslashreplace"): name for name in set(tree.labels)}
    for label in set(labels) - set(folders):
        require(
            not label.startswith(".") and set(label).isdisjoint("/\\\0"),
            f"The class {label!r} cannot be a folder's name. Respell it with no slash or leading dot.",
        )
    moves = []
    for path, old, label, gone in zip(tree.paths, tree.labels, labels, dropped, strict=True):
        parts, depth = path.split("/"), int(tree.splits is not None)
        new = PurePosixPath(*parts[:depth], folders.get(label, label), *parts[depth + bool(old) :])
        if not gone:
            moves.append((path, new))
    renamed = 0
    # Images that stay come first, so that only one that has moved can need another name.
    for path, new in sorted(moves, key=lambda move: move[0] != str(move[1])):
        names = (new if number == 1 else new.with_stem(f"{new.stem}_{number}") for number in count(1))
        free = next(name for name in names if not os.path.lexists(target / name))
        renamed += free != new
        (target / free).parent.mkdir(parents=True, exist_ok=True)
        # Not a link, through which an edit would reach the original.
        shutil.copy2(root / path, target / free)
    if renamed:
        log.warning(
            f"{renamed:,} images gained a number (1.jpg → 1_2.jpg): their new class had the name already."
        )


def _stamp(path: Path) -> list[int]:
    about = path.lstat()
    return [about.st_size, int(about.st_mtime)]


def _files(folder: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        for name in {*files, *links} - _FILE_MANAGERS:
            yield Path(parent, name).relative_to(folder).as_posix()
