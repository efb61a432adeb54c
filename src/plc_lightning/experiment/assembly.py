"""Put a job's module and DataModule together from its config."""

from dataclasses import replace
from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor

from plc_lightning.data.loading.sampling import auto_batch_size
from plc_lightning.data.record import DataRecord
from plc_lightning.experiment.build import Node, checked
from plc_lightning.experiment.inputs import Seed
from plc_lightning.experiment.method import build_module, check_head, record_for_module, set_augmentation
from plc_lightning.experiment.trainer import optimizer_factory
from plc_lightning.experiment.workers import loader_options
from plc_lightning.training.classifier import Classifier
from plc_lightning.training.datamodule import NoisyLabelDataModule


def make_module(config: Node, record: DataRecord) -> Classifier:
    torch.manual_seed(checked(config["seed"], Seed, "seed"))
    module = make_classifier(config, record.input_shape, len(record.classes), len(record.train.labels))
    check_head(config, record, module)
    set_augmentation(config, record, module)
    return module


def make_classifier(
    config: Node, input_shape: tuple[int, ...], num_classes: int, num_rows: int = 1, trained: bool = False
) -> Classifier:
    """The module of a config.

    With `trained`, no pretrained weights are fetched: the caller loads a checkpoint's.
    """
    sizes = {"input_shape": input_shape, "num_classes": num_classes, "num_rows": num_rows}
    return build_module(config, sizes, optimizer_factory(config), trained)


def make_datamodule(
    config: Node, record: DataRecord, given: Tensor, accelerator: str, module: Classifier | None = None
) -> NoisyLabelDataModule:
    batch_size = checked(config["data"]["batch_size"], PositiveInt | Literal["auto"], "data.batch_size")
    record = record_for_module(config, record, module)
    return NoisyLabelDataModule(
        replace(record, train=replace(record.train, labels=given)),
        auto_batch_size(len(given)) if batch_size == "auto" else batch_size,
        seed=config["seed"],
        # The number of ranks is no part of a recipe, so it must not change the batch.
        split_batches=True,
        eval_batch_size=checked(
            config["data"].get("eval_batch_size"), PositiveInt | None, "data.eval_batch_size"
        ),
        loader_options=loader_options(config["data"], accelerator),
    )
