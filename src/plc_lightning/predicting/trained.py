"""Rebuild the network of a run from its folder. Nothing that the folder names runs unless it is trusted."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import torch
import yaml
from torch import Tensor

from plc_lightning.errors import InputError, require
from plc_lightning.experiment.assembly import make_classifier
from plc_lightning.experiment.build import Node
from plc_lightning.experiment.config import CONF
from plc_lightning.experiment.inputs import Begun, load_data
from plc_lightning.experiment.sizing import sized
from plc_lightning.runs.checkpoints import BEST, LAST, read_checkpoint, weights_in
from plc_lightning.runs.model_file import ModelFile
from plc_lightning.runs.run_folder import MODEL, NEWEST, RunFolder
from plc_lightning.runs.summary import faults_in
from plc_lightning.training.classifier import Classifier

Epoch = Literal["selected", "last"]
#: Prediction needs no loss or optimiser, so a run's own are never imported.
_TRAINING_PARTS: Node = {
    "loss": {"_target_": "plc_lightning.models.losses.CrossEntropy"},
    "optim": {
        "_target_": "torch.optim.SGD",
        "lr": 1.0,
        "schedule": {"_target_": "plc_lightning.optim.schedules.Cosine"},
    },
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    module: Classifier
    model: ModelFile
    #: From 0.
    epoch: int
    folder: RunFolder


def load_network(run: str | Path, epoch: Epoch = "selected", trust_code: bool = False) -> Classifier:
    """The trained network of a run folder, on the CPU and in evaluation mode.

    It maps prepared inputs (batch, ...) to logits (batch, classes), and `.classes` names the columns.
    `predict` also prepares the inputs.

    Args:
        run: A folder that `plc-train` wrote.
        epoch: "selected", the one with the best validation accuracy, or "last".
        trust_code: Allow the folder's config to name a model, module or reader from outside this package.

    Example:
        >>> network = load_network("runs/reviews")
        >>> network.classes, network(torch.zeros(5, 1024)).shape
        (('bad', 'good'), torch.Size([5, 2]))
    """
    return load_trained(Path(run).expanduser(), epoch, trust_code).module


def load_trained(path: Path, epoch: Epoch, trust_code: bool) -> Trained:
    require(epoch in ("selected", "last"), f"epoch is {epoch!r}, but should be 'selected' or 'last'.")
    folder = _run_folder(path)
    config = folder.config()
    for key in ("data", "model", "module", "trainer", "speed"):
        require(isinstance(config.get(key), dict), f"{folder.path / 'config.yaml'} lacks {key}.")
    if not trust_code:
        _refuse_foreign_code(folder, config, ("model", "module"))
    weights, number = _weights(folder, epoch)
    stored = folder.read(MODEL)
    model = ModelFile.parse(stored) if stored else _from_training_data(folder, config, trust_code)
    # A user's own module may rely on its own loss.
    parts = {} if trust_code and _foreign_targets(config, "module") else _TRAINING_PARTS
    with torch.random.fork_rng(devices=[]):
        config = config | parts if parts else sized(config, model.num_rows, len(model.classes))
        module = make_classifier(config, model, trained=True)
    try:
        of_losses = ("loss.", "peer_loss.") if parts else ()
        module.load_state_dict(
            {key: value for key, value in weights.items() if not key.startswith(of_losses)}
        )
    except RuntimeError as error:
        raise InputError(
            f"The weights in {folder.path} do not fit the model in its config: {error}"
        ) from error
    module.classes = tuple(model.classes)  # type: ignore[assignment]
    return Trained(module.eval(), model, number, folder)


def _run_folder(path: Path) -> RunFolder:
    """The folder itself, or the only run inside it, or the one there that the latest command chose."""
    require(path.is_dir(), f"{path} is not a folder. Give a run folder, as plc-train printed it.")
    if (path / "config.yaml").exists():
        return RunFolder(path)
    inside = sorted(each.parent for each in path.glob("*/config.yaml"))
    require(inside, f"{path} has no config.yaml, so it is not a run folder. Give one that plc-train printed.")
    newest = path / str((RunFolder(path).read(NEWEST) or {}).get("run"))
    if len(inside) > 1 and newest in inside:
        log.warning(
            f"{path} holds {len(inside)} runs. Using the one that plc-train chose last: {newest.name}"
        )
        return RunFolder(newest)
    require(len(inside) == 1, f"{path} holds {len(inside)} runs. Give one of them, such as {inside[0]}.")
    return RunFolder(inside[0])


def _weights(folder: RunFolder, epoch: Epoch) -> tuple[dict[str, Tensor], int]:
    result = folder.result()
    # Without a validation split, the selected epoch is the last.
    is_best = epoch == "selected" and result is not None and result.get("selection") != "last epoch"
    path = folder.checkpoints / (BEST if is_best else LAST)
    other = " --epoch last uses last.ckpt." if is_best and (folder.checkpoints / LAST).exists() else ""
    require(path.exists(), f"The run lacks its weights: {path} is missing.{other}")
    checkpoint = read_checkpoint(path, other.strip())
    if result is None:
        log.warning(
            "%s has not finished. Using its weights after %d epochs.", folder.path, checkpoint["epoch"] + 1
        )
    for fault in faults_in(result or {}):
        log.warning(fault)
    return weights_in(checkpoint), checkpoint["epoch"]


def _from_training_data(folder: RunFolder, config: Node, trust_code: bool) -> ModelFile:
    """The class names and the preprocessing of a run that has no `model.json`."""
    if not trust_code:
        _refuse_foreign_code(folder, config, ("data",))
    lacks = f"{folder.path} lacks model.json (class names, preprocessing), so it needs its training data"
    try:
        data = load_data({**config["data"], "download": False}, begun=Begun.read(folder))
    except InputError as error:
        raise InputError(f"{lacks}. Run this where plc-train ran, with the data in place. {error}") from error
    require(data.sha256 == folder.data_sha256(), f"{lacks}, which has changed. Restore it, or train again.")
    return ModelFile.of(data.record)


def _refuse_foreign_code(folder: RunFolder, config: Node, groups: tuple[str, ...]) -> None:
    foreign = [target for group in groups for target in _foreign_targets(config, group)]
    require(
        not foreign,
        f"{folder.path / 'config.yaml'} names code that is not part of plc-lightning: {', '.join(foreign)}. "
        "If you trust the folder, add --trust-code (in Python, trust_code=True), and it will be run.",
    )


def _foreign_targets(config: Node, group: str) -> list[str]:
    return [target for target in _targets(config[group]) if target not in _own_targets(group)]


@cache
def _own_targets(group: str) -> set[str]:
    files = (CONF / group).glob("*.yaml")
    return {target for path in files for target in _targets(yaml.safe_load(path.read_bytes()))}


def _targets(node: Any) -> Iterator[str]:
    if isinstance(node, dict) and "_target_" in node:
        yield str(node["_target_"])
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _targets(child)
