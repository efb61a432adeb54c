"""Make dropout repeatable across a resume."""

import torch
from lightning import Callback, LightningModule, Trainer

from plc_lightning.data.loading.sampling import derive_seed


class SeedEachEpoch(Callback):
    """This callback seeds torch from (seed, epoch, rank), so a run resumes alike whatever its method."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        torch.manual_seed(derive_seed(self._seed, trainer.current_epoch, trainer.global_rank, 1))
