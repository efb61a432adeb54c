"""What a run remembers of its epochs: their metrics, their time and the best weights."""

import logging
import math
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from torch import Tensor

from plc_lightning.data.files.csv_writer import write_csv
from plc_lightning.errors import require_finite
from plc_lightning.runs.run_folder import WAITING_METRICS

log = logging.getLogger(__name__)


class RunHistory(Checkpoint):
    """Keeps a row for each epoch in `metrics.csv`. All of it is checkpointed, so resuming repeats no row.

    Lightning calls a `Checkpoint` last, when the epoch's metrics have all been logged.
    """

    def __init__(self, csv_path: Path) -> None:
        self.rows: list[dict[str, float]] = []
        self.seconds = 0.0
        #: The row and the weights of the first epoch with the highest `val_acc`.
        self.best_row: dict[str, float] | None = None
        self.best_weights: dict[str, Tensor] | None = None
        #: If not, the last epoch is the one to use.
        self.selects = True
        self._csv_path = csv_path
        self._epoch_began = 0.0

    @property
    def state_key(self) -> str:
        return "RunHistory"

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # An epoch with no validation must not inherit the last one's accuracy.
        trainer.callback_metrics.clear()
        self._epoch_began = time.perf_counter()

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        row: dict[str, float] = {"epoch": trainer.current_epoch}
        row |= {name: _tidy(value) for name, value in sorted(trainer.callback_metrics.items())}
        require_finite(
            math.isfinite(row.get("train_loss", 0)),
            f"The loss of epoch {trainer.current_epoch} is not finite: training has diverged. "
            "Lower the learning rate or the weight decay.",
        )
        self.rows.append(row)
        self.seconds += time.perf_counter() - self._epoch_began
        if (
            self.selects
            and "val_acc" in row
            and (self.best_row is None or row["val_acc"] > self.best_row["val_acc"])
        ):
            self.best_row = row
            self.best_weights = {name: value.clone() for name, value in pl_module.state_dict().items()}
        if trainer.is_global_zero:
            self.write()

    def write(self) -> None:
        names = {name: None for row in self.rows for name in row}
        table = pa.table(
            {
                name: pa.array([float(row[name]) if name in row else None for row in self.rows], pa.float64())
                for name in names
            }
        )
        waiting = self._csv_path.with_name(WAITING_METRICS)
        try:
            write_csv(self._csv_path, table)
        except PermissionError:
            # On Windows, a spreadsheet locks the file that it shows.
            if not waiting.exists():
                log.warning("%s is open elsewhere. Until it is closed, see %s.", self._csv_path, waiting.name)
            with suppress(PermissionError):
                write_csv(waiting, table)
        else:
            with suppress(PermissionError):
                waiting.unlink(missing_ok=True)

    def state_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("rows", "seconds", "best_row", "best_weights")}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)


def _tidy(metric: Tensor | float) -> Any:
    """Counts as integers; else the digits that float32 holds, so that 0.3 is not 0.30000001."""
    value = float(metric)
    return int(value) if value.is_integer() else float(f"{value:.7g}")
