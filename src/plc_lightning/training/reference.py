"""The reference network, whose softmax on the training rows stands for η in PMD noise."""

import hashlib
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from lightning import Callback, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import Tensor

from plc_lightning.atomic import replacing
from plc_lightning.data.cache import cache_folder
from plc_lightning.data.files.arrays import read_array
from plc_lightning.data.loading.sampling import auto_batch_size
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import require
from plc_lightning.locks import holding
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
    device: str,
    loader_options: dict[str, Any],
    seed: int,
    network: Literal["auto", "linear", "mlp", "mlp_bn", "small_cnn", "resnet34"],
    epochs: int,
    lr: float,
    schedule: Literal["cosine", "constant"],
    training_pass: bool | None = None,
    show_progress: bool = True,
    split: Literal["train", "val"] = "train",
) -> Tensor:
    """(rows, classes) the probabilities of `split`, by a network trained on the record's own labels, and
    cached.

    With `training_pass`, as in the authors' code, it is the softmax of the last epoch's augmented batches.
    """
    require(epochs >= 1 and lr > 0, "epochs and lr must be above 0.")
    if network == "auto":
        network = "small_cnn" if len(record.input_shape) == 3 and record.input_shape[-1] > 8 else "mlp"
    key = hashlib.sha256(repr((CACHE_VERSION, data_sha256, seed, network, epochs, lr, schedule)).encode())
    training_pass = training_pass and split == "train"
    if training_pass:
        key.update(b"training pass")
    if split != "train":
        key.update(split.encode())
    path = cache_folder("reference") / f"{key.hexdigest()[:32]}.npy"
    path.parent.mkdir(parents=True, exist_ok=True)
    with holding(path.with_suffix(".lock")):
        if not path.exists():
            print(f"Training the reference {network} for PMD noise. It is kept in {path.parent}.", flush=True)
            torch.manual_seed(seed)
            module = Classifier(
                partial(getattr(networks, network), record.input_shape, len(record.classes)),
                CrossEntropy(),
                partial(torch.optim.SGD, lr=lr, momentum=0.9, nesterov=True, weight_decay=5e-4),
                Cosine() if schedule == "cosine" else Steps((), 1),
            )
            convolutional = network in ("small_cnn", "resnet34")
            batch_size = 128 if convolutional else auto_batch_size(len(record.train.labels))
            data = NoisyLabelDataModule(record, batch_size, seed=seed, loader_options=loader_options)
            eta = _fit_and_predict(
                module, data, device, epochs, convolutional, bool(training_pass), show_progress, split
            )
            with replacing(path) as scratch:
                np.save(scratch, eta.numpy())
    return torch.from_numpy(np.array(read_array(path)))


class _LastEpochLogits(Callback):
    def __init__(self, rows: int, classes: int) -> None:
        self.logits = torch.zeros(rows, classes)

    def on_train_batch_end(self, trainer: Trainer, _: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        if trainer.current_epoch + 1 == trainer.max_epochs:
            self.logits[batch.indices.cpu()] = outputs["logits"].cpu()


def _fit_and_predict(
    module: Classifier,
    data: NoisyLabelDataModule,
    device: str,
    epochs: int,
    convolutional: bool,
    training_pass: bool,
    show_progress: bool,
    split: str,
) -> Tensor:
    accelerator, _, index = device.partition(":")
    seen = _LastEpochLogits(len(data.labels), data.labels.num_classes)
    shown = [RunProgressBar()] if show_progress else []
    trainer = Trainer(
        accelerator=accelerator,
        devices=[int(index)] if index else 1,
        precision=fastest_precision(accelerator, convolutional),
        max_epochs=epochs,
        limit_val_batches=0,
        callbacks=[*shown, FastConvolutions(compile=False), *[seen] * training_pass],
        enable_progress_bar=show_progress,
        plugins=[LightningEnvironment()],
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
    )
    trainer.fit(module, datamodule=data)
    if training_pass:
        logits = seen.logits
    else:
        module.to(trainer.strategy.root_device)
        loader = data.predict_dataloader() if split == "train" else data.val_dataloader()
        logits = torch.cat([each.cpu() for _, each in predict_batches(module, loader)])
    # In float64, or a confident row's second class would round to a tie at 0.
    eta = logits.double().softmax(1)
    require(not eta.isnan().any(), "The reference network diverged. Lower noise.reference.lr.")
    return eta
