"""Progressive label correction with a linear classifier, on the training path of plc-train."""

import warnings
from functools import partial

import torch
from torch import Tensor

from plc_lightning.correction.ridge import Scorer
from plc_lightning.correction.space import NEAR
from plc_lightning.data.record import DataRecord, Split

EPOCHS, SAMPLE_ROWS = 11, 20_000
NEIGHBOUR_WEIGHT = 0.15


def correct_progressively(
    points: Tensor, neighbours: Tensor, labels: Tensor, num_classes: int, seed: int
) -> tuple[Tensor, Scorer]:
    """The corrected labels of the first rows, and the classifier's out-of-fold scores for any row."""
    # Late: a small table and a further round do without Lightning, which takes seconds to load.
    from lightning import Trainer
    from lightning.pytorch.plugins.environments import LightningEnvironment

    from plc_lightning.cleaning.estimator.cross_fitted import WARMUP_EPOCHS, CrossFitted
    from plc_lightning.methods.neighbours import NeighbourCorrection
    from plc_lightning.training.datamodule import NoisyLabelDataModule
    from plc_lightning.training.quiet import quiet_lightning

    record = DataRecord(tuple(map(str, range(num_classes))), Split(points[: len(labels)], labels))
    batch_size = max(min(max(len(labels) // 20, 32), 1024), len(labels) // 200)
    data = NoisyLabelDataModule(record, batch_size, seed=seed)
    correction = NeighbourCorrection(
        WARMUP_EPOCHS, window=3, neighbour_weight=NEIGHBOUR_WEIGHT, final_decision=False, safe=False
    )
    correction.neighbours = neighbours[: len(labels), :NEAR]
    with torch.random.fork_rng(devices=[]), quiet_lightning():
        module = CrossFitted(points[:SAMPLE_ROWS], labels, num_classes)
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
    return data.labels.current, partial(module.scores, points)
