"""Checkpoints that survive a kill, a full disk and a change of machines, and never run code."""

import io
import logging
import os
import pickle
import signal
import threading
import time
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins.io import TorchCheckpointIO

from plc_lightning.atomic import write_bytes
from plc_lightning.errors import InputError, require

FORMAT_VERSION = 1
LAST, PREVIOUS, BEST = "last.ckpt", "previous.ckpt", "best.ckpt"
TERMINATED = 128 + signal.SIGTERM
ZIP_SIGNATURE = b"PK\x03\x04"
#: The key of the weights that validation saw, where they differ from those in `state_dict`.
VALIDATED = "validated_weights"

Weights = dict[str, torch.Tensor]

log = logging.getLogger(__name__)


def write_checkpoint(path: Path, checkpoint: dict[str, Any]) -> None:
    # Through memory, since torch would report a full disk as a fault of its own.
    content = io.BytesIO()
    torch.save({**checkpoint, "format_version": FORMAT_VERSION}, content)
    write_bytes(path, content.getbuffer())


class DamagedCheckpointError(InputError):
    """A checkpoint is cut short or garbled, as opposed to holding code."""


def read_checkpoint(path: Path, advice: str) -> dict[str, Any]:
    """Load a checkpoint without running code. `advice` ends the message if it cannot be read."""
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError) as error:
        # torch takes whatever does not begin as a zip file for a pickle, a stump of one too.
        require(
            not isinstance(error, pickle.UnpicklingError) or path.stat().st_size < len(ZIP_SIGNATURE),
            f"{path} holds more than tensors and plain values, so it was not loaded: unpickling can run "
            f"code. {advice}",
        )
        raise DamagedCheckpointError(f"{path} is damaged. {advice}") from error
    require(
        isinstance(checkpoint, dict)
        and checkpoint.get("format_version") in range(1, FORMAT_VERSION + 1)
        and {"state_dict", "epoch"} <= checkpoint.keys(),
        f"{path} is not a checkpoint of this or an earlier plc-lightning. Upgrade, or delete it.",
    )
    return checkpoint


def weights_in(checkpoint: dict[str, Any]) -> Weights:
    """The weights of a checkpoint for testing and predicting, which are those that were validated."""
    return checkpoint["state_dict"] | checkpoint.get(VALIDATED, {})


def newest_whole_checkpoint(folder: Path) -> dict[str, Any] | None:
    saved = [path for path in (folder / LAST, folder / PREVIOUS) if path.exists()]
    for path in saved:
        try:
            return read_checkpoint(path, "Delete it to go on from the checkpoint before it.")
        except DamagedCheckpointError:
            instead = "Starting from the first epoch" if path == saved[-1] else "Trying the one before it"
            log.warning("%s is damaged. %s.", path, instead)
            path.replace(path.with_suffix(".damaged"))
    return None


class RunCheckpointIO(TorchCheckpointIO):
    """This plugin hands Lightning a loaded checkpoint, so only rank 0's machine need have the file."""

    def __init__(self, resume_from: dict[str, Any] | None) -> None:
        self._resume_from = resume_from

    def load_checkpoint(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        checkpoint, self._resume_from = self._resume_from, None
        assert checkpoint is not None
        return checkpoint

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        path = Path(path)
        if path.exists():
            path.replace(path.with_name(PREVIOUS))
        write_checkpoint(path, checkpoint)


class ResumeCheckpoint(Checkpoint):
    """This callback saves after every `every_n_epochs` epochs, when training ends, and on SIGTERM.

    On SIGTERM the epoch under way has `grace_seconds` to end and be saved. Then the process exits either way.
    An epoch that is too long to be waited for is always saved.
    """

    def __init__(self, folder: Path, every_n_epochs: int = 1, grace_seconds: float = 20) -> None:
        require(every_n_epochs >= 1, f"every_n_epochs must be 1 or more, not {every_n_epochs}.")
        require(grace_seconds >= 0, f"grace_seconds must be 0 or more, not {grace_seconds}.")
        self._path = folder / LAST
        self._every_n_epochs = every_n_epochs
        self._grace_seconds = grace_seconds
        self._deadline: threading.Timer | None = None
        self._epoch, self._epoch_began = 0, time.monotonic()

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # In place of Lightning's handler, which stops in mid-epoch, saves nothing and exits with 0.
        # Lightning puts the one before it back when training ends.
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self._on_sigterm)

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._epoch, self._epoch_began = trainer.current_epoch, time.monotonic()

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        epochs = trainer.current_epoch + 1
        is_long = time.monotonic() - self._epoch_began > self._grace_seconds / 2
        if epochs != trainer.max_epochs:
            self._save(trainer, is_due=is_long or epochs % self._every_n_epochs == 0)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # Only now, since training may stop early, and a callback may change the weights as it ends.
        self._save(trainer, is_due=True)

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        # When training has ended, Lightning names the epoch that would come next.
        checkpoint["epoch"] = self._epoch

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        # Here the progress bar has ended its line.
        if isinstance(exception, SystemExit) and exception.code == TERMINATED:
            log.warning(
                "Stopped by SIGTERM with %d epochs saved. The same command goes on from there.",
                self._epoch + 1,
            )

    def _save(self, trainer: Trainer, is_due: bool) -> None:
        stopping = trainer.strategy.reduce_boolean_decision(self._deadline is not None, all=False)
        if stopping or trainer.strategy.reduce_boolean_decision(is_due, all=False):
            trainer.save_checkpoint(self._path, weights_only=False)
        if stopping:
            raise SystemExit(TERMINATED)

    def _on_sigterm(self, *_: Any) -> None:
        if self._deadline is None:
            self._deadline = threading.Timer(self._grace_seconds, os._exit, [TERMINATED])
            self._deadline.daemon = True
            self._deadline.start()
