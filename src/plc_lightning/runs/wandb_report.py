"""One wandb run for one job: its config, its curves and the samples it changed."""

import logging
import math
import os
import shlex
import uuid
from pathlib import Path
from typing import Any, Literal

import torch
import wandb
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from PIL import Image
from torch import Tensor

from plc_lightning import migrations
from plc_lightning.correction.labels import LabelBuffer
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import require
from plc_lightning.runs.history import RunHistory
from plc_lightning.runs.naming import run_name, settings, value_at
from plc_lightning.runs.results import key_name
from plc_lightning.runs.run_folder import DIAGNOSTICS, WANDB_RECEIPTS, RunFolder
from plc_lightning.runs.titles import data_name, method_name, noise_name
from plc_lightning.training.label_files import read_label_files

#: wandb cuts a table at 10,000 rows, and every picture is a file to upload.
MAX_TABLE_ROWS = 10_000
PICTURE_SIDE = 96
#: wandb's limit for the names of projects and artifacts. It leaves those of runs to its server.
MAX_NAME_LENGTH = 128

Mode = Literal["online", "offline"] | None

log = logging.getLogger(__name__)


class WandbReport(Checkpoint):
    """A callback that mirrors a RunHistory, so it is listed after one.

    If wandb cannot be reached, it logs offline.
    """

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
        self._settings |= {"name": _shortened(run_name(config, folder)), "dir": str(folder)}
        titles = {"data": data_name, "noise": noise_name}
        named = {part: title(settings(config)) for part, title in titles.items()}
        named["method"] = method_name(settings(config), value_at(config, "table.of_method") or ())
        # A panel groups by one key.
        self._config = config | {"titles": named | {"cell": f"{named['noise']}: {named['method']}"}}
        self._mode = mode
        self._table_rows = table_rows
        self._connect_seconds = connect_seconds
        self._id = self._new_id = uuid.uuid4().hex[:12]
        self._run: Any = None
        self._folder = RunFolder(folder)
        self._is_complete = False

    @property
    def state_key(self) -> str:
        return "WandbReport"

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.is_global_zero:
            self._open()

    def has_result(self) -> bool:
        """Whether this project has been given the finished run, online or offline."""
        place = {key: self._settings[key] for key in ("entity", "project")}
        stored = self._folder.read(WANDB_RECEIPTS)
        receipts = stored["runs"] if stored else migrations.wandb_receipts(self._folder.config())
        return any(each.items() >= place.items() for each in receipts)

    def upload(self, result: dict[str, Any], record: DataRecord, given: Tensor, true: Tensor | None) -> None:
        """Log a run that finished under another logger, from its folder."""
        labels = LabelBuffer(given, len(record.classes))
        read_label_files(self._folder.path, labels)
        self._history.rows = self._folder.metric_rows()
        self._open()
        self.add_result(result, record, labels, true)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._run is not None and trainer.current_epoch >= self._run.step:
            self._run.log(self._history.rows[-1], step=trainer.current_epoch, commit=True)

    def add_result(
        self, result: dict[str, Any], record: DataRecord, labels: LabelBuffer, true: Tensor | None
    ) -> None:
        changed = (labels.current != labels.given).nonzero().flatten()
        shown = changed[torch.randperm(len(changed), generator=torch.Generator().manual_seed(0))]
        columns = ["index", "image", "given_label", "corrected_label", "true_label", "confidence"]
        table = wandb.Table(columns=[*columns, *([key_name(record)] if record.train_names else [])])
        # Of a row's last change.
        confidence = dict(zip(labels.changes[:, 1].tolist(), labels.change_confidence.tolist(), strict=True))
        for row in sorted(shown[: self._table_rows].tolist()):
            names = (
                None if each is None or each[row] < 0 else (*record.classes, "no class")[each[row]]
                for each in (labels.given, labels.current, true)
            )
            sure = confidence.get(row, math.nan)
            key = [record.train_names[row]] if record.train_names else []
            picture = _picture(record.train.inputs[row])
            table.add_data(row, picture, *names, None if math.isnan(sure) else round(sure, 4), *key)
        self._run.log({"changed_samples": table, **_charts(self._folder.read(DIAGNOSTICS), record)})
        self._run.summary.update(result)
        self._is_complete = True

    def close(self, failed: bool) -> None:
        """Finish the wandb run, which would otherwise swallow the next job of a sweep."""
        if self._run is not None:
            where, is_offline = self._run.settings.sync_dir, self._run.offline
            self._is_complete &= not self._run.disabled
            self._run.finish(exit_code=int(failed))
            if is_offline and not self._run.disabled:
                log.warning("To upload this run: %s", shlex.join(["wandb", "sync", where]))
        if self._is_complete:
            receipt = {"id": self._id, **{key: self._settings[key] for key in ("entity", "project")}}
            earlier = self._folder.read(WANDB_RECEIPTS) or {"runs": []}
            self._folder.write(WANDB_RECEIPTS, {"runs": [*earlier["runs"], receipt]})

    def state_dict(self) -> dict[str, Any]:
        return {"id": self._id}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._id = state_dict["id"]

    def _open(self) -> None:
        # The server refuses the id of a run that was deleted. Under a new id, all epochs are logged again.
        for run_id in dict.fromkeys([self._id, self._new_id]):
            self._id = run_id
            try:
                self._start(self._mode)
                break
            except wandb.Error as error:
                fault = error
                # wandb's service would go on dialling, and hold the run's id.
                wandb.teardown()
        else:
            log.warning("wandb is not available (%s). Logging offline.", fault)
            self._start("offline")
        self._run.define_metric("*", step_metric="epoch")
        # wandb skips the steps that a resumed run has already; it may lack some.
        for row in self._history.rows[self._run.step :]:
            self._run.log(row, step=int(row["epoch"]), commit=True)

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


def _charts(diagnostics: dict[str, Any] | None, record: DataRecord) -> dict[str, Any]:
    if diagnostics is None:
        return {}
    counts = [diagnostics["losses_right"], diagnostics["losses_wrong"]]
    charts = {
        "losses": wandb.plot.line_series(
            diagnostics["loss_edges"][:-1], counts, ["right", "wrong"], "Rows, by their label's loss", "Loss"
        )
    }
    # The columns are those of wandb's own confusion matrix.
    columns = ["Actual", "Predicted", "nPredictions"]
    for kind in ("true", "estimated") if len(record.classes) ** 2 <= MAX_TABLE_ROWS else ():
        cells = [
            [true, given, share]
            for true, shares in zip(record.classes, diagnostics[f"transition_{kind}"], strict=True)
            for given, share in zip(record.classes, shares, strict=True)
        ]
        charts[f"transition_{kind}"] = wandb.plot_table(
            "wandb/confusion_matrix/v1",
            wandb.Table(columns, cells),
            {each: each for each in columns},
            {"title": f"The {kind} transition matrix: class by given label"},
        )
    return charts


def _shortened(name: str) -> str:
    """A name cut to wandb's limit. It keeps its end, which has the seed and the folder's hash."""
    return name if len(name) <= MAX_NAME_LENGTH else f"{name[: MAX_NAME_LENGTH - 33]}...{name[-30:]}"


def _picture(item: Any) -> Any:
    if not isinstance(item, Tensor) or item.dtype != torch.uint8:
        return None  # Features.
    image = Image.fromarray(item.permute(1, 2, 0).squeeze(2).numpy())
    return wandb.Image(image.resize((PICTURE_SIDE, PICTURE_SIDE), Image.Resampling.BICUBIC))
