"""Progressive label correction with a linear classifier, on the training path of plc-train."""

import warnings
from functools import partial

import torch
from lightning import Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import Tensor

from plc_lightning.cleaning.method.cross_fitted import WARMUP_EPOCHS, CrossFitted
from plc_lightning.cleaning.method.panel import NEAR, Panel
from plc_lightning.cleaning.method.ridge import Opinion
from plc_lightning.data.record import DataRecord, Split
from plc_lightning.methods.plus import PlusCorrection
from plc_lightning.training.datamodule import NoisyLabelDataModule
from plc_lightning.training.quiet import quiet_lightning

EPOCHS = 11
NEIGHBOUR_WEIGHT = 0.15


def correct_progressively(panel: Panel, labels: Tensor, locked: Tensor, seed: int) -> tuple[Tensor, Opinion]:
    """Bold labels, where each row ends with the class of its cluster; and the classifier's own opinion."""
    record = DataRecord(
        tuple(map(str, range(panel.num_classes))), Split(panel.smoothed[: len(labels)], labels)
    )
    batch_size = max(min(max(len(labels) // 20, 32), 1024), len(labels) // 200)
    data = NoisyLabelDataModule(record, batch_size, seed=seed, locked=locked)
    correction = PlusCorrection(
        WARMUP_EPOCHS, window=3, neighbour_weight=NEIGHBOUR_WEIGHT, final_decision=False, safe=False
    )
    correction.neighbours = panel.neighbours[: len(labels), :NEAR]
    with torch.random.fork_rng(devices=[]), quiet_lightning():
        module = CrossFitted(panel.smoothed[panel.sample], labels, panel.num_classes)
        trainer = Trainer(
            accelerator="cpu",
            devices=1,
            max_epochs=EPOCHS,
            limit_val_batches=0,
            callbacks=[correction],
            plugins=[LightningEnvironment()],
            logger=False,
            enable_checkpointing=False,
            enable_model_summary=False,
            enable_progress_bar=False,
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Correction left classes")
            trainer.fit(module, datamodule=data)
    return data.labels.current, partial(module.scores, panel.smoothed)
