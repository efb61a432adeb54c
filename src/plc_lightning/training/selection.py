"""Where the true labels are known, score the given labels that a method chooses to learn from."""

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from plc_lightning.training.correction import LabelCorrection, noisy_data
from plc_lightning.training.exchange import from_all_ranks


class SelectionAccuracy(Callback):
    """A callback that logs `selection_precision` and `selection_recall`. It changes nothing.

    They are the share of the selected labels that are right, and of the right ones that are selected.
    A module selects through `note_trusted`, and a correction by keeping the given label. `true_labels` is
    int64 (rows,), with -1 where the truth is unknown.
    """

    def __init__(self, true_labels: Tensor) -> None:
        self._true_labels = true_labels

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        labels, noted = noisy_data(trainer, self).labels, getattr(pl_module, "trusted_rows", None)
        if any(isinstance(each, LabelCorrection) for each in trainer.callbacks):  # type: ignore[attr-defined]
            rows, selected = torch.arange(len(labels)), labels.current == labels.given
        elif noted:
            own = [torch.cat(column).cpu() for column in zip(*noted, strict=True)]
            rows, selected = map(torch.cat, zip(*from_all_ranks(own, trainer.world_size), strict=True))
        else:
            return
        is_right = labels.given[rows] == self._true_labels[rows]
        selected = selected * (self._true_labels[rows] >= 0)
        for name, among in (("selection_precision", selected), ("selection_recall", is_right)):
            if among.any():
                pl_module.log(name, float((selected * is_right).sum() / among.sum()), sync_dist=True)
