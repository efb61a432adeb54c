"""Build what a config says of the method: its network, loss, module, augmentation and callbacks."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from lightning import Callback, LightningModule
from pydantic import PositiveFloat
from torch import nn

from plc_lightning.data.loading.network_inputs import record_for_network
from plc_lightning.data.record import DataRecord
from plc_lightning.data.views import AugmentedTransform, Views, weak_view
from plc_lightning.errors import InputError, TagsError, require
from plc_lightning.experiment.build import Node, bind, checked, takes, target_of
from plc_lightning.models.averaged import Averaged
from plc_lightning.models.pretrained import TextClassifier, TimmClassifier
from plc_lightning.models.tabular import TabularNetwork
from plc_lightning.training.classifier import Classifier

_MODULE_PARTS = ("make_network", "loss", "make_optimizer", "schedule")


def build_module(config: Node, sizes: Node, make_optimizer: Callable[..., Any], trained: bool) -> Classifier:
    """The method's module.

    `sizes` holds `input_shape`, `num_classes` and `num_rows`, for the parts that name them.
    """
    offered = {
        "make_network": _averaging(
            _network_factory(config["model"], sizes, trained),
            checked(config.get("averaged_epochs"), PositiveFloat | None, "averaged_epochs"),
        ),
        "loss": _build_or_fill_in(config["loss"], "loss", sizes, "logits"),
        "make_optimizer": make_optimizer,
        "schedule": bind(config["optim"]["schedule"], "optim.schedule")(),
    }
    parameters = inspect.signature(target_of(config["module"], "module")).parameters
    # A subclass may name only its own settings, and hand `**parts` on to Classifier.
    hands_on = "make_network" not in parameters and _takes_any(parameters)
    unnamed = {name: offered[name] for name in _MODULE_PARTS if hands_on and name not in parameters}
    module = bind(config["module"], "module", sizes | offered)(**unnamed)
    require(
        isinstance(module, LightningModule),
        f"module._target_ gave a {type(module).__name__}. Name a subclass of plc_lightning.Classifier.",
    )
    return module


def set_augmentation(config: Node, record: DataRecord, module: Classifier) -> None:
    """Tell the module what the `augment` group means for its step: mixtures, or several views."""
    augmentation = _augmentation(config, record)
    if hasattr(augmentation, "mix"):
        module.mixer = augmentation
    elif isinstance(augmentation, Views):
        count, needed = len(augmentation.views), getattr(module, "views", 1)
        require(needed in (1, count), f"augment.views lists {count}, but the module needs {needed} views.")
        module.views = count


def record_for_module(config: Node, record: DataRecord, module: Classifier | None) -> DataRecord:
    """The record with its inputs in the network's own form, and with the augmentation and views asked for."""
    require(
        "reference" not in config["noise"] or not config["data"].get("_raw_texts"),
        "PMD noise comes from a network on features, and this model reads raw text. Use noise=uniform.",
    )
    if (network := getattr(module, "network", None)) is not None:
        record = record_for_network(network, record)
    augmentation, count = _augmentation(config, record), getattr(module, "views", 1)
    if augmentation is None or hasattr(augmentation, "mix"):
        if count == 1:
            return record
        augmentation = weak_view(record.transform)
    views = augmentation.views if isinstance(augmentation, Views) else [augmentation] * count
    return replace(record, transform=AugmentedTransform(record.transform, views))  # type: ignore[arg-type]


def check_tags(config: Node, are_tags: bool) -> None:
    """Refuse, for multi-label data, all that takes a row to have one class."""
    plain = {
        "method": ["standard"],
        "loss": ["cross_entropy"],
        "module": ["classifier", "committee", "fine_tuner"],
        "noise": ["none"],
    }
    for group, names in plain.items():
        if are_tags and config[group].get("name") not in names:
            raise TagsError(
                f"The rows have lists of tags, and {group}={config[group].get('name')} is for one label a "
                "row. Leave it out. To correct tags, clean the data first."
            )


def check_head(config: Node, record: DataRecord, module: Classifier) -> None:
    """Refuse a network with the wrong number of outputs, as one may have that was never told the classes."""
    node, classes = config["model"], len(record.outputs)
    is_told = "num_classes" in node or takes(node, "model", "num_classes") or _gets_classes(node)
    if is_told or type(module).forward is not Classifier.forward:
        return
    example = record.train.inputs[0][None]
    modes = {layer: layer.training for layer in module.modules()}
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        try:
            logits = module.eval()(record.transform(example) if record.transform else example)
        except RuntimeError as error:
            raise InputError(f"model cannot take inputs of shape {record.input_shape}: {error}") from error
    for layer, mode in modes.items():
        layer.training = mode
    require(
        logits.shape == (1, classes),
        f"model gives {logits[0].numel():,} outputs, but the data has {classes} classes. Name a function "
        "that takes num_classes and puts a head of that size on the network.",
    )


def make_method_callbacks(config: Node) -> list[Callback]:
    """The method's own callbacks, then those of the `callbacks` mapping, in its order."""
    method, others = config["method"], config.get("callbacks") or {}
    require(
        isinstance(others, dict) and all(isinstance(each, dict | None) for each in others.values()),
        "callbacks must give each callback a name: +callbacks.NAME._target_=... +callbacks.NAME.KEY=VALUE",
    )
    nodes = {f"callbacks.{name}": node for name, node in others.items() if node is not None}
    if "_target_" in method:
        nodes = {"method": method, **nodes}
    else:
        _refuse_settings(config)
    callbacks: list[Callback] = []
    for group, node in nodes.items():
        made = bind(node, group)()
        for each in made if isinstance(made, list | tuple) else [made]:
            require(
                isinstance(each, Callback),
                f"{group}._target_ gave a {type(each).__name__}, not a lightning.Callback. A loss belongs "
                "under loss._target_, and a LightningModule under module._target_.",
            )
            callbacks.append(each)
    keys = [each.state_key for each in callbacks if type(each).state_dict is not Callback.state_dict]
    for key in keys:
        require(keys.count(key) == 1, f"Two callbacks would save their state as {key}. Keep one of them.")
    return callbacks


def _refuse_settings(config: Node) -> None:
    for key in config["method"].keys() - {"name"}:
        homes = [f"Did you mean {group}.{key}?" for group in ("module", "loss") if key in config[group]]
        raise InputError(
            f"method.{key} is not a setting of {config['method']['name']}, which corrects no labels. "
            f"{homes[0] if homes else 'Leave it out.'}"
        )


def _network_factory(node: Node, sizes: Node, trained: bool) -> Callable[[], nn.Module]:
    if trained and node.get("pretrained") is True:
        node = node | {"pretrained": False}
    if _gets_classes(node):
        node = {"num_classes": sizes["num_classes"]} | node
    return bind(node, "model", sizes)


def _averaging(make_network: Callable[[], nn.Module], epochs: float | None) -> Callable[[], nn.Module]:
    def make_averaged() -> nn.Module:
        network = make_network()
        require(
            not isinstance(network, TabularNetwork | TextClassifier | TimmClassifier),
            "averaged_epochs cannot go with model=tabular, hf_text or timm. Leave it out.",
        )
        return Averaged(network, epochs or 0)

    return make_network if epochs is None else make_averaged


def _gets_classes(node: Node) -> bool:
    """Whether the target's library takes `num_classes` without naming it, and defaults to 1,000."""
    library = target_of(node, "model").__module__.partition(".")[0]
    return library == "timm" or (library == "torchvision" and not node.get("weights"))


def _build_or_fill_in(node: Node, group: str, offered: Node, parameter: str) -> Any:
    """A loss or an augmentation: the target itself if it takes `parameter`, and else what it makes."""
    if inspect.isfunction(target_of(node, group)) and takes(node, group, parameter):
        node = node | {"_partial_": True}
    return bind(node, group, offered)()


def _augmentation(config: Node, record: DataRecord) -> Any:
    node = config.get("augment")
    if node is None:
        return None
    offered = {"transform": record.transform, "num_classes": len(record.classes)}
    made = _build_or_fill_in(node, "augment", offered, "generator")
    require(
        callable(made) or isinstance(made, Views) or hasattr(made, "mix"),
        f"augment._target_ gave a {type(made).__name__}, which is neither an Augmentation nor a Mixer.",
    )
    return made


def _takes_any(parameters: Any) -> bool:
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
