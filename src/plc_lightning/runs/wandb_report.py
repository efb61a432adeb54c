"""One wandb run for one job: its config, its curves and the samples it changed."""

import logging
import os
import uuid
from pathlib import Path
from typing import Any, Literal

import torch
import wandb
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from PIL import Image
from torch import Tensor

from plc_lightning.correction.labels import LabelBuffer
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import require
from plc_lightning.runs.history import RunHistory

#: wandb cuts a table at 10,000 rows, and every picture is a file to upload.
MAX_TABLE_ROWS = 10_000
PICTURE_SIDE = 96

Mode = Literal["online", "offline"] | None

log = logging.getLogger(__name__)


class WandbReport(Checkpoint):
    """Mirrors a RunHistory, so it is listed after one. If wandb cannot be reached, it logs offline."""

    def __init__(
        self,
        history: RunHistory,
        folder: Path,
        config: dict[str, Any],
        project: str,
        entity: str | None,
        group: str | None,
        mode: Mode,
        table_rows: int,
        connect_seconds: float,
    ) -> None:
        require(0 <= table_rows <= MAX_TABLE_ROWS, f"table_rows must lie in 0 to {MAX_TABLE_ROWS:,}.")
        self._history = history
        self._settings: dict[str, Any] = {"project": project, "entity": entity, "group": group}
        self._settings |= {"name": folder.name, "dir": str(folder)}
        self._config = config
        self._mode = mode
        self._table_rows = table_rows
        self._connect_seconds = connect_seconds
        self._id = uuid.uuid4().hex[:12]
        self._run: Any = None

    @property
    def state_key(self) -> str:
        return "WandbReport"

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not trainer.is_global_zero:
            return
        try:
            self._start(self._mode)
        except wandb.Error as error:
            log.warning("wandb is not available (%s). Logging offline; `wandb sync` uploads it later.", error)
            # wandb's service would go on dialling, and hold the run's id.
            wandb.teardown()
            self._start("offline")
        self._run.define_metric("*", step_metric="epoch")
        # wandb skips the steps that a resumed run has already; it may lack some.
        for row in self._history.rows[self._run.step :]:
            self._run.log(row, step=int(row["epoch"]), commit=True)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._run is not None and trainer.current_epoch >= self._run.step:
            self._run.log(self._history.rows[-1], step=trainer.current_epoch, commit=True)

    def add_result(
        self, result: dict[str, Any], record: DataRecord, labels: LabelBuffer, true: Tensor | None
    ) -> None:
        changed = (labels.current != labels.given).nonzero().flatten()
        shown = changed[torch.randperm(len(changed), generator=torch.Generator().manual_seed(0))]
        table = wandb.Table(columns=["index", "image", "given_label", "corrected_label", "true_label"])
        for row in sorted(shown[: self._table_rows].tolist()):
            names = (
                None if each is None else record.classes[each[row]]
                for each in (labels.given, labels.current, true)
            )
            table.add_data(row, _picture(record.train.inputs[row]), *names)
        self._run.log({"changed_samples": table})
        self._run.summary.update(result)

    def close(self, failed: bool) -> None:
        """An open run would swallow the next job of a sweep."""
        if self._run is not None:
            self._run.finish(exit_code=int(failed))

    def state_dict(self) -> dict[str, Any]:
        return {"id": self._id}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._id = state_dict["id"]

    def _start(self, mode: Mode) -> None:
        offline = (mode or os.environ.get("WANDB_MODE")) == "offline"
        self._run = wandb.init(
            **self._settings,
            id=self._id,
            config=self._config,
            mode=mode,
            resume=None if offline else "allow",
            reinit="create_new",
            settings=wandb.Settings(init_timeout=self._connect_seconds, console="off"),
        )


def _picture(item: Tensor) -> Any:
    if item.dtype != torch.uint8:
        return None  # Features.
    image = Image.fromarray(item.permute(1, 2, 0).squeeze(2).numpy())
    return wandb.Image(image.resize((PICTURE_SIDE, PICTURE_SIDE), Image.Resampling.BICUBIC))
