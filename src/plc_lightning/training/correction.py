"""The callback that corrects labels at the end of each epoch."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.strategies.launchers import _MultiProcessingLauncher
from lightning.pytorch.utilities.model_helpers import is_overridden
from torch import Tensor

from plc_lightning.correction.labels import LabelBuffer
from plc_lightning.correction.rules import Rule, check_classes, check_delta, correct_labels
from plc_lightning.correction.thresholds import Loosening, ThresholdSchedule, default_limit
from plc_lightning.correction.window import PredictionWindow, Scores, TopK, join_scores
from plc_lightning.data.loader import Batch, Loader
from plc_lightning.errors import InputError, require
from plc_lightning.training.datamodule import NoisyLabelDataModule
from plc_lightning.training.exchange import from_all_ranks
from plc_lightning.training.label_files import write_label_files
from plc_lightning.training.predicting import predict_batches


def noisy_data(trainer: Trainer, callback: Callback) -> NoisyLabelDataModule:
    data = getattr(trainer, "datamodule", None)
    if not isinstance(data, NoisyLabelDataModule):
        raise InputError(
            f"{type(callback).__name__} needs the label buffer of a NoisyLabelDataModule. Call "
            "trainer.fit(model, datamodule=NoisyLabelDataModule.from_dataset(dataset, labels, num_classes))."
        )
    return data


class LabelCorrection(Callback):
    """Progressive Label Correction (Zhang, Zheng, Wu, Goswami and Chen, ICLR 2021).

    After each epoch, labels that the network contradicts with confidence are replaced; when a round is quiet,
    the threshold loosens. `training_step` must return `{"loss": ..., "logits": ...}`, with logits of shape
    (batch, classes). Logs `delta`, `labels_changed` (this round) and `labels_corrected` (in all).

    Args:
        warmup_epochs: The first round ends the epoch with this index, counted from 0.
        delta: The first threshold. Larger changes more labels; see `correct_labels`.
        rule: "ratio", "margin" or "binary".
        delta_step: What loosening adds to delta (binary rule: the share by which it grows).
        delta_limit: Where loosening stops. By default 0.9 (binary rule: 0.45), or `delta` if that is larger.
        loosen: "quiet": after a round that changed under `quiet_fraction` of the labels. "schedule": always.
        window: Predictions are the mean over this many epochs.
        window_top_k: Keep only this many probabilities of each row. "auto": 8, once all would pass 1 GiB.
        predictions: "train": logits of the training pass. "separate": of `forward(inputs)`, in a second pass.
        output_dir: Where to write `labels.csv` and `label_changes.csv` when training ends.
            Under ddp_spawn, the default is `label_correction/` in the trainer's log folder.
    """

    def __init__(
        self,
        warmup_epochs: int = 8,
        delta: float = 0.3,
        *,
        rule: Rule = "ratio",
        delta_step: float = 0.1,
        delta_limit: float | None = None,
        loosen: Loosening = "quiet",
        quiet_fraction: float = 0.001,
        window: int = 5,
        window_top_k: TopK = "auto",
        predictions: Literal["train", "separate"] = "train",
        output_dir: str | Path | None = None,
    ) -> None:
        check_delta(delta, rule)
        limit = max(delta, default_limit(rule)) if delta_limit is None else delta_limit
        require(limit >= delta, f"delta_limit ({limit}) must be at least delta ({delta}).")
        require(warmup_epochs >= 0, f"warmup_epochs must be 0 or more, not {warmup_epochs}.")
        require(window >= 1, f"window must be 1 or more, not {window}.")
        require(
            window_top_k in ("auto", None) or (isinstance(window_top_k, int) and window_top_k >= 2),
            f"window_top_k must be 2 or more, auto, or null to keep every class, not {window_top_k!r}.",
        )
        require(
            predictions in ("train", "separate"),
            f"predictions must be train or separate, not {predictions!r}.",
        )
        self.warmup_epochs = warmup_epochs
        self.delta = delta
        self._schedule = ThresholdSchedule(rule, delta_step, limit, loosen, quiet_fraction)
        self._window_length = window
        self._top_k = window_top_k
        self._separate_pass = predictions == "separate"
        self._output_dir = output_dir
        self._first_delta = delta
        self._is_fitting = False
        self._batches: list[Scores] = []
        self._plain_loader: Loader | None = None

    @property
    def state_key(self) -> str:
        # Fixed, since Lightning drops the state of a renamed callback in silence.
        return "LabelCorrection"

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self._is_fitting = stage == "fit"
        if not self._is_fitting:
            return
        self._data = noisy_data(trainer, self)
        labels = self._data.labels
        check_classes(labels.num_classes, self._schedule.rule)
        require(
            not self._separate_pass or is_overridden("forward", pl_module),
            f'predictions="separate" needs {type(pl_module).__name__}.forward(inputs) to return the logits.',
        )
        if trainer.max_epochs is not None and 0 <= trainer.max_epochs <= self.warmup_epochs:
            warnings.warn(
                f"No label will be corrected: the warm-up of {self.warmup_epochs} epochs fills the whole run "
                f"of {trainer.max_epochs}. Lower warmup_epochs or raise max_epochs.",
                stacklevel=1,
            )
        # A second `fit` on the same trainer goes on where the first stopped.
        if trainer.current_epoch == 0 or not hasattr(self, "_window"):
            self.delta = self._first_delta
            self._window = PredictionWindow(self._window_length, len(labels), labels.num_classes, self._top_k)
        self._batches, self._plain_loader = [], None

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if not self._separate_pass:
            logits = outputs.get("logits") if isinstance(outputs, Mapping) else None
            self._keep(batch, logits, 'training_step must return {"loss": loss, "logits": logits}, with')

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._separate_pass and self._is_in_a_window(trainer.current_epoch):
            self._plain_loader = self._plain_loader or self._data.predict_dataloader()
            for batch, logits in predict_batches(pl_module, self._plain_loader):
                self._keep(batch, logits, "forward must return")
        delta, changed, labels = self.delta, 0, self._data.labels
        if self._batches:
            own, self._batches = join_scores(self._batches).cpu(), []
            self._window.add_epoch(join_scores(from_all_ranks(own, trainer.world_size)))
            if trainer.current_epoch >= self.warmup_epochs:
                changed = self._correct(trainer, labels)
        corrected = int((labels.current != labels.given).sum())
        pl_module.log_dict({"delta": delta, "labels_changed": float(changed)}, prog_bar=True, sync_dist=True)
        pl_module.log("labels_corrected", float(corrected), sync_dist=True)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        folder = self._output_dir
        if folder is None and isinstance(trainer.strategy.launcher, _MultiProcessingLauncher):
            folder = Path(trainer.log_dir or trainer.default_root_dir) / "label_correction"
        if not trainer.is_global_zero:
            return
        if folder is not None:
            write_label_files(Path(folder), self._data.labels)
        if emptied := self._data.labels.emptied_classes():
            warnings.warn(
                f"Correction left classes {emptied} with no rows. If they are real but rare, "
                "use a longer warm-up or a smaller delta.",
                stacklevel=1,
            )

    def state_dict(self) -> dict[str, Any]:
        return {"delta": self.delta, "window": self._window.state_dict()} if hasattr(self, "_window") else {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if self._is_fitting:
            self.delta = state_dict["delta"]
            self._window.load_state_dict(state_dict["window"])

    def _is_in_a_window(self, epoch: int) -> bool:
        return epoch > self.warmup_epochs - self._window_length

    def _keep(self, batch: Batch, logits: Any, source: str) -> None:
        shape = (len(batch.indices), self._data.labels.num_classes)
        if not isinstance(logits, Tensor) or logits.shape != shape:
            found = f"shape {tuple(logits.shape)}" if isinstance(logits, Tensor) else "no logits"
            raise InputError(
                f"{source} logits of shape (batch, num_classes) = {shape}, but LabelCorrection got {found}. "
                "Two classes need two columns too."
            )
        self._batches.append(self._window.score(batch.indices, logits, batch.labels))

    def _correct(self, trainer: Trainer, labels: LabelBuffer) -> int:
        """One round. Every rank holds the same window, so every rank comes to the same labels."""
        proposed = labels.current.clone()
        for rows, probs in self._window.chunks():
            proposed[rows] = correct_labels(labels.current[rows], probs, self.delta, self._schedule.rule)
        changed = labels.update(proposed, trainer.current_epoch)
        self.delta = self._next_delta(changed)
        return changed

    def _next_delta(self, changed: int) -> float:
        return self._schedule.next_delta(self.delta, changed, len(self._window.scored_rows))
