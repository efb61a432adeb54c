"""Where the true labels are known, follow how many of the wrong ones a network has learnt by heart."""

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from plc_lightning.data.loading.loader import Loader
from plc_lightning.training.correction import noisy_data
from plc_lightning.training.exchange import from_all_ranks
from plc_lightning.training.predicting import predict_batches

#: So many wrong labels stand for all of them.
SAMPLE_ROWS = 1000


class Memorisation(Callback):
    """A callback that logs `memorised`: the share of wrongly labelled rows whose given label is predicted.

    `true_labels` is int64 (rows,), with -1 where the truth is unknown. It changes nothing.
    """

    def __init__(self, true_labels: Tensor) -> None:
        self._true_labels = true_labels
        self._loader: Loader | None = None

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        data = noisy_data(trainer, self)
        wrong = ((self._true_labels >= 0) & (self._true_labels != data.labels.given)).nonzero().flatten()
        drawn = wrong[torch.randperm(len(wrong), generator=torch.Generator().manual_seed(0))[:SAMPLE_ROWS]]
        self._loader = data.predict_dataloader(rows=drawn.tolist()) if len(drawn) else None

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._loader is None:
            return
        given = noisy_data(trainer, self).labels.given
        hits = torch.cat(
            [
                logits.argmax(1).cpu() == given[batch.indices.cpu()]
                for batch, logits in predict_batches(pl_module, self._loader)
            ]
        )
        share = torch.cat(from_all_ranks(hits, trainer.world_size)).float().mean()
        pl_module.log("memorised", float(share), sync_dist=True)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._loader = None
