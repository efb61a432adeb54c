"""Find the files of a data set that users fetch themselves, or say what is missing and where to get it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from plc_lightning.data.images import ImageFiles
from plc_lightning.data.record import Split
from plc_lightning.errors import InputError, require


@dataclass(frozen=True)
class Layout:
    title: str
    #: The expected files, drawn below the data root.
    tree: str
    #: Where to get them.
    source: str

    def require(self, root: Path, paths: Iterable[str | Path]) -> None:
        missing = [str(path) for path in paths if not os.path.exists(path)]  # noqa: PTH110 (a million paths)
        if missing:
            more = [f"and {len(missing) - 10:,} more"] if len(missing) > 10 else []
            raise InputError(
                "\n  ".join([f"{self.title} is not complete. Missing:", *missing[:10], *more])
                + f"\nExpected in {root} (data.root, or $PLC_DATA):\n{self.tree}\n{self.source}"
            )

    def split(
        self, root: Path, folder: Path, labels: Mapping[str, int], size: int, kind: type = ImageFiles
    ) -> Split:
        """The images that `labels` names, relative to `folder`, once all are known to be there."""
        paths = [f"{folder}/{name}" for name in labels]
        self.require(root, paths)
        return Split(kind(paths, size), torch.tensor([*labels.values()], dtype=torch.int64))


def find_folder(root: Path, name: str, markers: Sequence[str]) -> Path:
    """The data set's folder: `root/name` in any case or hyphenation, or `root` if it holds a marker."""
    wanted = name.lower().replace("-", "")
    for folder in sorted(root.glob("*/")):
        if folder.name.lower().replace("-", "").replace("_", "") == wanted.replace("_", ""):
            return folder
    return root if any((root / marker).exists() for marker in markers) else root / name


def read_lines(path: Path) -> list[str]:
    """The lines that are not blank, stripped."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text ({error}). Restore the distributed file.") from error
    lines = [*filter(None, map(str.strip, lines))]
    require(lines, f"{path} is empty. Restore the distributed file.")
    return lines
