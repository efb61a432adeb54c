"""Put a job's module and DataModule together from its config."""

from dataclasses import replace
from typing import Literal, cast

import torch
from pydantic import PositiveInt
from torch import Tensor

from plc_lightning.data.features.preprocessing import number_features
from plc_lightning.data.loading.sampling import auto_batch_size
from plc_lightning.data.record import DataRecord
from plc_lightning.experiment.build import Node, checked
from plc_lightning.experiment.inputs import Seed
from plc_lightning.experiment.method import (
    build_module,
    check_head,
    check_tags,
    record_for_module,
    set_augmentation,
)
from plc_lightning.experiment.trainer import optimizer_factory
from plc_lightning.experiment.workers import loader_options
from plc_lightning.models.tabular import TabularNetwork
from plc_lightning.runs.model_file import ModelFile
from plc_lightning.training.classifier import Classifier
from plc_lightning.training.datamodule import NoisyLabelDataModule


def make_module(config: Node, record: DataRecord) -> Classifier:
    torch.manual_seed(checked(config["seed"], Seed, "seed"))
    check_tags(config, bool(record.tags))
    module = make_classifier(config, ModelFile.of(record))
    module.tag_sets = record.tag_sets
    for network in module.modules():
        if isinstance(network, TabularNetwork) and len(network.starts):
            network.fit_bins(cast(Tensor, record.train.inputs))
    check_head(config, record, module)
    set_augmentation(config, record, module)
    return module


def make_classifier(config: Node, model: ModelFile, trained: bool = False) -> Classifier:
    """The module of a config.

    With `trained`, no pretrained weights are fetched: the caller loads a checkpoint's.
    """
    sizes = {"input_shape": model.input_shape, "num_classes": len(model.classes), "num_rows": model.num_rows}
    sizes["number_features"] = number_features(model.preprocessing)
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
