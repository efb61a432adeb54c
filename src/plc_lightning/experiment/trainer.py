"""A job's Trainer and optimiser, set up for the hardware that it runs on."""

import os
from collections.abc import Callable, Iterable
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment, TorchElasticEnvironment
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import nn

from plc_lightning.data.embeddings.devices import choose_device
from plc_lightning.errors import InputError, require
from plc_lightning.experiment.build import Node, bind, checked
from plc_lightning.experiment.ranks import is_one_of_ranks, own_device
from plc_lightning.optim.fused import with_zeroed_momentum
from plc_lightning.training.batch_norm import batch_norm_across_ranks
from plc_lightning.training.hardware import FastConvolutions, fastest_precision, gains_from_mixed_precision
from plc_lightning.training.progress import RunProgressBar

#: The run folder depends on these arguments of Trainer, so a config may not give them.
_RESERVED = ("callbacks", "plugins", "logger", "enable_model_summary", "num_sanity_val_steps")


class _NodeForEachRank(TorchElasticEnvironment):
    """A cluster with one rank a node.

    Lightning needs nodes of one size, whose ranks see all of their devices.
    """

    def local_rank(self) -> int:
        return 0

    def node_rank(self) -> int:
        return self.global_rank()


def make_trainer(
    config: Node,
    module: LightningModule,
    accelerator: str,
    callbacks: list[Callback],
    io: Any,
    is_alone: bool = False,
) -> Trainer:
    """The job's Trainer. One that `is_alone` takes no part in a job of several ranks."""
    options = {**config["trainer"], "accelerator": accelerator}
    for key in _RESERVED:
        require(key not in options, f"trainer.{key} cannot be given: plc-train sets it. Leave it out.")
    require(
        not options.get("overfit_batches"),
        "trainer.overfit_batches cannot be given: Lightning cannot rebuild our loader for it. "
        "For a short trial, use +trainer.limit_train_batches.",
    )
    checked(options["max_epochs"], PositiveInt, "trainer.max_epochs")
    if options["precision"] == "auto":
        options["precision"] = fastest_precision(accelerator, gains_from_mixed_precision(module))
    convolutional = any(isinstance(layer, nn.Conv2d) for layer in module.modules())
    speed = bind(config["speed"], "speed", skip=["fused"], target=FastConvolutions)()
    sync_batchnorm = checked(options.pop("sync_batchnorm", True), bool, "trainer.sync_batchnorm")
    plugins: list[Any] = [io]
    if is_one_of_ranks() and not is_alone:
        environment, devices = TorchElasticEnvironment(), int(os.environ["LOCAL_WORLD_SIZE"])
        on_gpu = accelerator == "cuda"
        if environment.world_size() % devices or (on_gpu and torch.cuda.device_count() < devices):
            environment, devices = _NodeForEachRank(), 1
            options["devices"] = [choose_device(own_device(options, accelerator)).index] if on_gpu else 1
        options |= {"strategy": "ddp", "num_nodes": environment.world_size() // devices}
        plugins.append(environment)
        if sync_batchnorm and environment.world_size() > 1:
            plugins.append(batch_norm_across_ranks(accelerator))
    else:
        options["strategy"], devices = "auto", 1
        plugins.append(LightningEnvironment())
    if not isinstance(options["devices"], list):
        options["devices"] = devices
    shown = [RunProgressBar()] if options["enable_progress_bar"] else []
    try:
        return Trainer(
            **{"benchmark": convolutional and not options.get("deterministic"), **options},
            callbacks=[*([speed] if convolutional else []), *callbacks, *shown],
            plugins=plugins,
            logger=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
        )
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise InputError(f"trainer: {error}") from error


def optimizer_factory(config: Node) -> Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer]:
    node = config["optim"]
    checked(node["lr"], PositiveFloat, "optim.lr")
    checked(node.get("weight_decay", 0), NonNegativeFloat, "optim.weight_decay")
    # In float16, a fused optimiser cannot clip gradients, and its dampened momentum has no safe start.
    can_fuse = not (config["trainer"].get("gradient_clip_val") or node.get("dampening"))
    fused = checked(config["speed"]["fused"], bool, "speed.fused") and can_fuse
    make = bind(node, "optim", {"fused": fused}, skip=["schedule"])
    try:
        make([nn.Parameter(torch.zeros(1))])
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"optim: {error}") from error
    return lambda parameters: with_zeroed_momentum(make(parameters))
