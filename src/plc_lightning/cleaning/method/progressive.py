"""Progressive label correction with a linear classifier, on the training path of plc-train."""

import warnings
from collections.abc import Iterable
from functools import partial
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import Tensor

from plc_lightning.cleaning.method.panel import NEAR, Panel
from plc_lightning.data.record import DataRecord, Split
from plc_lightning.models.losses import CrossEntropy
from plc_lightning.models.networks import linear
from plc_lightning.models.schedules import Cosine
from plc_lightning.training.classifier import Classifier
from plc_lightning.training.datamodule import NoisyLabelDataModule
from plc_lightning.training.plus import PlusCorrection
from plc_lightning.training.quiet import quiet_lightning

EPOCHS = 15
#: The step size and the weight decay suit inputs of this length, whatever their width.
INPUT_LENGTH = 20
WEIGHT_DECAY = 0.01
NEIGHBOUR_WEIGHT = 0.15


def correct_progressively(panel: Panel, labels: Tensor, locked: Tensor, seed: int) -> Tensor:
    """Bold labels: each row ends with the class of the cluster that it lies in."""
    inputs = panel.smoothed[: len(labels)]
    length = float(inputs[panel.sample].square().sum(1).mean().sqrt())
    record = DataRecord(tuple(map(str, range(panel.num_classes))), Split(inputs, labels))
    batch_size = max(min(max(len(labels) // 20, 32), 512), len(labels) // 200)
    data = NoisyLabelDataModule(record, batch_size, seed=seed, locked=locked)
    correction = PlusCorrection(
        warmup_epochs=2, window=3, neighbour_weight=NEIGHBOUR_WEIGHT, final_decision=False
    )
    correction.neighbours = panel.neighbours[: len(labels), :NEAR]
    # Scaling the optimiser in place of the inputs saves a copy of them.
    gain = (INPUT_LENGTH / max(length, 1e-3)) ** 2
    with torch.random.fork_rng(devices=[]), quiet_lightning():
        module = Classifier(
            partial(linear, (inputs.shape[1],), panel.num_classes),
            CrossEntropy(),
            partial(_optimizer, gain=gain),
            Cosine(),
        )
        for parameter in module.parameters():
            torch.nn.init.zeros_(parameter)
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
    return data.labels.current


def _optimizer(parameters: Iterable[Tensor], gain: float) -> torch.optim.Optimizer:
    weight, bias = parameters
    groups: list[dict[str, Any]] = [
        {"params": [weight], "lr": 0.02 * gain, "weight_decay": WEIGHT_DECAY / gain},
        {"params": [bias]},
    ]
    return torch.optim.SGD(groups, lr=0.02, momentum=0.9, nesterov=True)
