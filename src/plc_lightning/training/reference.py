"""The reference network, whose softmax on the training rows stands for η in PMD noise."""

import hashlib
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from filelock import FileLock
from lightning import Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import Tensor

from plc_lightning.atomic import replacing
from plc_lightning.data.arrays import read_array
from plc_lightning.data.cache import cache_folder
from plc_lightning.data.record import DataRecord
from plc_lightning.data.sampling import auto_batch_size
from plc_lightning.errors import require
from plc_lightning.models import networks
from plc_lightning.models.losses import CrossEntropy
from plc_lightning.optim.schedules import Cosine, Steps
from plc_lightning.training.classifier import Classifier
from plc_lightning.training.datamodule import NoisyLabelDataModule
from plc_lightning.training.hardware import FastConvolutions, fastest_precision
from plc_lightning.training.predicting import predict_batches
from plc_lightning.training.progress import RunProgressBar

CACHE_VERSION = 1


def reference_posterior(
    record: DataRecord,
    data_sha256: str,
    accelerator: str,
    loader_options: dict[str, Any],
    seed: int,
    network: Literal["auto", "linear", "mlp", "small_cnn", "resnet34"],
    epochs: int,
    lr: float,
    schedule: Literal["cosine", "constant"],
) -> Tensor:
    """(rows, classes). Trained on the record's own labels once for each data set and setting, then cached."""
    require(epochs >= 1 and lr > 0, "epochs and lr must be above 0.")
    if network == "auto":
        network = "small_cnn" if len(record.input_shape) == 3 and record.input_shape[-1] > 8 else "mlp"
    key = hashlib.sha256(repr((CACHE_VERSION, data_sha256, seed, network, epochs, lr, schedule)).encode())
    path = cache_folder("reference") / f"{key.hexdigest()[:32]}.npy"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            print(f"Training the reference {network} for PMD noise. It is kept in {path.parent}.", flush=True)
            torch.manual_seed(seed)
            module = Classifier(
                partial(getattr(networks, network), record.input_shape, len(record.classes)),
                CrossEntropy(),
                partial(torch.optim.SGD, lr=lr, momentum=0.9, nesterov=True, weight_decay=5e-4),
                Cosine() if schedule == "cosine" else Steps((), 1),
            )
            convolutional = network not in ("linear", "mlp")
            batch_size = 128 if convolutional else auto_batch_size(len(record.train.labels))
            data = NoisyLabelDataModule(record, batch_size, seed=seed, loader_options=loader_options)
            eta = _fit_and_predict(module, data, accelerator, epochs, convolutional)
            with replacing(path) as scratch:
                np.save(scratch, eta.numpy())
    return torch.from_numpy(np.array(read_array(path)))


def _fit_and_predict(
    module: Classifier, data: NoisyLabelDataModule, accelerator: str, epochs: int, convolutional: bool
) -> Tensor:
    trainer = Trainer(
        accelerator=accelerator,
        devices=1,
        precision=fastest_precision(accelerator, convolutional),
        max_epochs=epochs,
        limit_val_batches=0,
        callbacks=[RunProgressBar(), FastConvolutions(compile=False)],
        plugins=[LightningEnvironment()],
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
    )
    trainer.fit(module, datamodule=data)
    module.to(trainer.strategy.root_device)
    batches = predict_batches(module, data.predict_dataloader())
    # In float64, or a confident row's second class would round to a tie at 0.
    eta = torch.cat([logits.cpu().double().softmax(1) for _, logits in batches])
    require(not eta.isnan().any(), "The reference network diverged. Lower noise.reference.lr.")
    return eta
