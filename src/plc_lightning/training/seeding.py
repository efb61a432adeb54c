"""Make dropout repeatable across a resume."""

import torch
from lightning import Callback, LightningModule, Trainer

from plc_lightning.data.loading.sampling import derive_seed


class SeedEachEpoch(Callback):
    """No checkpoint holds torch's global generator, so it is seeded from (seed, epoch, rank)."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        torch.manual_seed(derive_seed(self._seed, trainer.current_epoch, trainer.global_rank, 1))
