"""Where the true labels are known, count what correction fixes and what it breaks."""

from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from plc_lightning.correction.labels import LabelBuffer
from plc_lightning.training.correction import noisy_data

CLASS_COLUMNS = ("epoch", "class", "rows", "right", "fixed", "broken")


class LabelAccuracy(Callback):
    """A callback that logs `label_acc`, `fixed` and `broken`, and keeps them by true class.

    It changes nothing.

    List it after the correction callback, so that it sees that epoch's round. `true_labels` is int64 (rows,),
    with -1 where the truth is unknown: those rows are not counted.
    A row that belongs to no class has the number of classes.
    """

    def __init__(self, true_labels: Tensor) -> None:
        self.true_labels = true_labels.clone()
        #: One row for each epoch and class, with the columns CLASS_COLUMNS.
        self.by_class = torch.empty(0, len(CLASS_COLUMNS), dtype=torch.int64)

    @property
    def state_key(self) -> str:
        return "LabelAudit"  # As stored checkpoints have it.

    def summary(self, labels: LabelBuffer) -> dict[str, float]:
        rows, right, fixed, broken = self._counts(labels).sum(1).tolist()
        return {"label_acc": right / rows, "fixed": fixed, "broken": broken}

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        labels = noisy_data(trainer, self).labels
        counts = self._counts(labels)
        classes = torch.arange(counts.shape[1])
        columns = [torch.full_like(classes, trainer.current_epoch), classes, *counts]
        self.by_class = torch.cat([self.by_class, torch.stack(columns, dim=1)])
        pl_module.log_dict(
            {name: float(value) for name, value in self.summary(labels).items()}, sync_dist=True
        )

    def state_dict(self) -> dict[str, Any]:
        return {"by_class": self.by_class}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.by_class = state_dict["by_class"]

    def _counts(self, labels: LabelBuffer) -> Tensor:
        was_right, is_right = labels.given == self.true_labels, labels.current == self.true_labels
        masks = (self.true_labels >= 0, is_right, is_right & ~was_right, was_right & ~is_right)
        classes = max(labels.num_classes, int(self.true_labels.max()) + 1)
        return torch.stack([self.true_labels[mask].bincount(minlength=classes) for mask in masks])
