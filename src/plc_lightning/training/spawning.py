"""Bring the labels back from the processes of `ddp_spawn` and `ddp_notebook`.

Lightning returns the weights to the process that called `fit`, but nothing of a DataModule, and calls no hook
there. So rank 0 leaves the labels in a temporary file, and the caller's buffer takes them when next read.
"""

import io
import multiprocessing
import os
import tempfile
import uuid
import weakref
from pathlib import Path
from typing import Any

import torch
from lightning import Trainer

from plc_lightning.correction.labels import LabelBuffer

_RETURNED = ("current", "changes", "change_confidence", "was_trained_on")


def is_spawned(trainer: Trainer) -> bool:
    """Whether the ranks are children of the process that called `fit`, which waits for their results."""
    return hasattr(trainer.strategy.launcher, "update_main_process_results")


class ReturningLabelBuffer(LabelBuffer):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.was_trained_on = False
        self._choose_path()

    def __getattribute__(self, name: str) -> Any:
        if name in _RETURNED and (stem := vars(self).get("_stem")):
            path = f"{stem}-{os.getpid()}.pt"
            if os.access(path, os.F_OK):
                self._read(Path(path))
                Path(path).unlink()
        return super().__getattribute__(name)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # A copy within one process must not take the labels that were left for its original.
        if self._chosen_by == os.getpid():
            self._choose_path()

    def collect_for_parent(self) -> None:
        """Have a rank start from the labels of an earlier fit, if the parent has not read them yet."""
        if (path := self._parent_path()).exists():
            self._read(path)

    def send_to_parent(self) -> None:
        content = io.BytesIO()
        torch.save({name: getattr(self, name) for name in _RETURNED}, content)
        path = self._parent_path()
        path.unlink(missing_ok=True)
        path.touch(mode=0o600, exist_ok=False)
        path.write_bytes(content.getbuffer())

    def _choose_path(self) -> None:
        self._chosen_by = os.getpid()
        self._stem = f"{tempfile.gettempdir()}/plc-labels-{uuid.uuid4().hex}"
        weakref.finalize(self, _discard, self._path(self._chosen_by), self._chosen_by)

    def _path(self, reader: int | None) -> Path:
        return Path(f"{self._stem}-{reader}.pt")

    def _parent_path(self) -> Path:
        parent = multiprocessing.parent_process()
        return self._path(None if parent is None else parent.pid)

    def _read(self, path: Path) -> None:
        vars(self).update(torch.load(path, weights_only=True))


def _discard(path: Path, owner: int) -> None:
    if os.getpid() == owner:
        path.unlink(missing_ok=True)
