"""What a run remembers of its epochs: their metrics, their time, and the weights that were validated."""

import logging
import math
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.trainer.states import TrainerFn
from torch import Tensor

from plc_lightning.data.files.csv_writer import write_csv
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import require_finite
from plc_lightning.runs.checkpoints import VALIDATED, Weights, weights_in
from plc_lightning.runs.run_folder import WAITING_METRICS

log = logging.getLogger(__name__)


class RunHistory(Checkpoint):
    """A run's history is a row for each epoch in `metrics.csv`, and the weights of its best and last epochs.

    An epoch's weights are those that its validation saw, which a callback may have swapped in, as weight
    averaging does. All of it is checkpointed, so resuming repeats no row. Lightning calls a `Checkpoint`
    last, when the epoch's metrics have all been logged.
    """

    def __init__(self, csv_path: Path | None) -> None:
        self.rows: list[dict[str, float]] = []
        #: Figures of this epoch that go into its row, but that no callback may see.
        self.unlogged: dict[str, float] = {}
        self.seconds = 0.0
        #: The row and the weights of the selected epoch.
        self.best_row: dict[str, float] | None = None
        self.best_weights: Weights | None = None
        #: Whether the weights changed after the last validation, as training ended.
        self.changed_at_end = False
        self._val_is_clean, self._trusts_validation, self._training_rows = False, True, 1
        self._csv_path = csv_path
        self._epoch_began = 0.0
        self._validated: Weights = {}
        #: The latest epoch's weights, where they may not be those that the module holds.
        self._stand_ins: Weights = {}
        self._in_use: Weights | None = None

    @property
    def state_key(self) -> str:
        return "RunHistory"

    def select_for(self, record: DataRecord) -> None:
        """Take from the data what its validation labels are worth."""
        self._training_rows = len(record.train.labels)
        self._val_is_clean = record.val is not None and record.val_is_clean
        # Labels that checks have shown to be wrong would select the epoch that knew least of the checks.
        self._trusts_validation = self._val_is_clean or not record.evidence.has_checks_or_votes

    @property
    def selection(self) -> str:
        if self.best_row is None:
            return "last epoch"
        if self._by_held_out_rows(self.best_row):
            return "best epoch on held-out training rows"
        return f"best epoch on {'clean' if self._val_is_clean else 'noisy'} validation labels"

    def last_weights(self, module: LightningModule) -> Weights:
        return {name: value.clone() for name, value in (module.state_dict() | self._stand_ins).items()}

    def use(self, module: LightningModule, weights: Weights) -> None:
        """Give the module these weights, and score it with them whatever a callback swaps in."""
        module.load_state_dict(weights)
        self._in_use = weights

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # An epoch with no validation must not inherit the last one's accuracy.
        trainer.callback_metrics.clear()
        self._epoch_began = time.perf_counter()
        self._validated, self._stand_ins, self.unlogged = {}, {}, {}

    def on_validation_batch_start(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        # No earlier hook comes after all those in which weights may be swapped.
        if batch_idx == 0 and trainer.state.fn == TrainerFn.FITTING:
            # Extra state, such as a RowMemory, is whole only once the epoch has ended.
            self._validated = {
                name: value.clone()
                for name, value in pl_module.state_dict().items()
                if not name.endswith("_extra_state")
            }
        elif batch_idx == 0 and self._in_use is not None:
            pl_module.load_state_dict(self._in_use)

    on_test_batch_start = on_validation_batch_start

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        row: dict[str, float] = {"epoch": trainer.current_epoch}
        row |= {
            name: _tidy(value) for name, value in sorted((trainer.callback_metrics | self.unlogged).items())
        }
        require_finite(
            math.isfinite(row.get("train_loss", 0)),
            f"The loss of epoch {trainer.current_epoch} is not finite: training has diverged. "
            "Lower the learning rate or the weight decay.",
        )
        self.rows.append(row)
        self.seconds += time.perf_counter() - self._epoch_began
        self._stand_ins = _differing(self._validated, pl_module.state_dict())
        if self._is_best(row):
            self.best_row = row
            self.best_weights = self.last_weights(pl_module)
        if trainer.is_global_zero:
            self.write()

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # Stochastic weight averaging hands over its average only now.
        changed = bool(_differing(self._validated, pl_module.state_dict() | self._stand_ins))
        self.changed_at_end = trainer.strategy.reduce_boolean_decision(changed, all=False)

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        if validated := _differing(self._stand_ins, checkpoint["state_dict"]):
            checkpoint[VALIDATED] = validated

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        # They count if no epoch is left to train.
        self._stand_ins = weights_in(checkpoint)

    def _is_best(self, row: dict[str, float]) -> bool:
        if self._by_held_out_rows(row):
            # A later epoch has steadier weights, so it may trail the best by a standard error.
            best = max(each["held_out_acc"] for each in self.rows)
            return row["held_out_acc"] >= best - (best * (1 - best) / self._training_rows) ** 0.5
        is_higher = self.best_row is None or row.get("val_acc", 0) > self.best_row["val_acc"]
        return self._trusts_validation and "val_acc" in row and is_higher

    def _by_held_out_rows(self, row: dict[str, float]) -> bool:
        return "held_out_acc" in row and not self._val_is_clean

    def write(self) -> None:
        if self._csv_path is None:
            return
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
        names = ("rows", "seconds", "best_row", "best_weights", "changed_at_end")
        return {name: getattr(self, name) for name in names}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)


def _differing(weights: Weights, others: Weights) -> Weights:
    return {name: value for name, value in weights.items() if not value.equal(others[name].to(value.device))}


def _tidy(metric: Tensor | float) -> Any:
    """A metric as it is stored: a count as an integer, others with float32's digits, as 0.3."""
    value = float(metric)
    return int(value) if value.is_integer() else float(f"{value:.7g}")
