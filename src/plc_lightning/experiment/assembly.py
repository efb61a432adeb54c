"""Put a job's module, DataModule and Trainer together from its config."""

import os
from dataclasses import replace
from typing import Any, Literal

import torch
from lightning import Callback, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment, TorchElasticEnvironment
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from plc_lightning.data.record import DataRecord
from plc_lightning.data.sampling import auto_batch_size
from plc_lightning.errors import InputError
from plc_lightning.experiment.build import Node, bind, checked
from plc_lightning.experiment.inputs import Seed, loader_options
from plc_lightning.experiment.method import build_module, check_head, record_for_module, set_augmentation
from plc_lightning.experiment.method import make_method_callbacks as make_method_callbacks
from plc_lightning.training.classifier import Classifier
from plc_lightning.training.datamodule import NoisyLabelDataModule
from plc_lightning.training.hardware import FastConvolutions, fastest_precision
from plc_lightning.training.progress import RunProgressBar


def make_module(config: Node, record: DataRecord) -> Classifier:
    torch.manual_seed(checked(config["seed"], Seed, "seed"))
    module = make_classifier(config, record.input_shape, len(record.classes), len(record.train.labels))
    check_head(config, record, module)
    set_augmentation(config, record, module)
    return module


def make_classifier(
    config: Node, input_shape: tuple[int, ...], num_classes: int, num_rows: int = 1, trained: bool = False
) -> Classifier:
    """With `trained`, no pretrained weights are fetched: the caller loads a checkpoint's."""
    sizes = {"input_shape": input_shape, "num_classes": num_classes, "num_rows": num_rows}
    return build_module(config, sizes, _optimizer_factory(config), trained)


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
        loader_options=loader_options(config["data"], accelerator),
    )


def make_trainer(
    config: Node, module: Classifier, accelerator: str, callbacks: list[Callback], io: Any
) -> Trainer:
    options = {**config["trainer"], "accelerator": accelerator}
    checked(options["max_epochs"], PositiveInt, "trainer.max_epochs")
    convolutional = any(isinstance(layer, nn.Conv2d) for layer in module.modules())
    if options["precision"] == "auto":
        options["precision"] = fastest_precision(accelerator, convolutional)
    speed = bind(config["speed"], "speed", skip=["fused"], target=FastConvolutions)()
    environment: Any = LightningEnvironment()
    if "RANK" in os.environ:
        environment, devices = TorchElasticEnvironment(), int(os.environ["LOCAL_WORLD_SIZE"])
        options |= {"strategy": "ddp", "num_nodes": environment.world_size() // devices}
        if not isinstance(options["devices"], list):
            options["devices"] = devices
    else:
        options["strategy"] = "auto"
        if not isinstance(options["devices"], list):
            options["devices"] = 1
    shown = [RunProgressBar()] if options["enable_progress_bar"] else []
    try:
        return Trainer(
            **{"benchmark": convolutional and not options.get("deterministic"), **options},
            callbacks=[*([speed] if convolutional else []), *callbacks, *shown],
            plugins=[environment, io],
            logger=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
        )
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise InputError(f"trainer: {error}") from error


def _optimizer_factory(config: Node) -> Any:
    node = config["optim"]
    checked(node["lr"], PositiveFloat, "optim.lr")
    checked(node.get("weight_decay", 0), NonNegativeFloat, "optim.weight_decay")
    # Lightning cannot clip the gradients of a fused optimiser in float16.
    fused = checked(config["speed"]["fused"], bool, "speed.fused") and not config["trainer"].get(
        "gradient_clip_val"
    )
    make = bind(node, "optim", {"fused": fused}, skip=["schedule"])
    try:
        make([nn.Parameter(torch.zeros(1))])
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"optim: {error}") from error
    return make
