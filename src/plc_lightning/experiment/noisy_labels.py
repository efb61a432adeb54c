"""The labels that a job's noise gives."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal

import torch
from torch import Tensor

from plc_lightning.correction.labels import as_labels
from plc_lightning.data.fingerprint import fingerprint
from plc_lightning.data.record import DataRecord, Split
from plc_lightning.errors import require
from plc_lightning.experiment.build import Node, bind, checked, takes
from plc_lightning.experiment.inputs import Data, Seed, data_location
from plc_lightning.experiment.own_code import targets_in
from plc_lightning.experiment.workers import loader_options
from plc_lightning.noise.hybrid import add_noise
from plc_lightning.noise.pmd import NoisyLabels
from plc_lightning.training.reference import reference_posterior


def make_labels(
    config: Node, data: Data, device: str, split: Literal["train", "val"] = "train"
) -> tuple[Tensor, Tensor | None]:
    """A split's given labels, and the true ones if known. `device` is that of a reference network."""
    node, record = config["noise"], data.record
    seed, part = checked(node["seed"], Seed, "noise.seed"), record.splits[split]
    offered = {
        **data_location(config["data"]),
        "data_name": config["data"]["name"],
        "labels": part.labels.clone(),
        "num_classes": len(record.classes),
        "confusions": dict(record.confusions),
        "generator": torch.Generator().manual_seed(seed),
        "rows": record.source_rows()[split].clone(),
        "file_lengths": set(data.file_lengths),
    }
    if "reference" in node:
        require(
            takes(node, "noise", "posterior"),
            f"noise={node['name']} uses no reference network. Leave noise.reference out, or set noise=pmd.",
        )
        available = {"record": record, "data_sha256": data.sha256, "device": device, "seed": seed}
        available["split"] = split
        available["loader_options"] = loader_options(config["data"], torch.device(device).type)
        available["show_progress"] = config["trainer"]["enable_progress_bar"]
        offered["posterior"] = bind(
            node["reference"], "noise.reference", available, target=reference_posterior
        )
    add_extra = bind(node["extra"], "noise.extra", target=add_noise) if "extra" in node else None
    with _lending(part, node) as offered["inputs"]:
        made = bind(node, "noise", offered, skip=("seed", "validation", "reference", "extra"))()
    given, true = made if isinstance(made, NoisyLabels) else (made, part.labels)
    given = as_labels(given, len(record.classes), "The noisy labels")
    kind = "training" if split == "train" else "validation"
    require(len(given) == len(true), f"The noise gave {len(given):,} labels for {len(true):,} {kind} rows.")
    if add_extra is not None:
        given = add_extra(given, len(record.classes), record.confusions, offered["generator"])
    return given, true if record.train_is_clean else record.true_labels


def validation_labels(config: Node, data: Data, device: str) -> Tensor | None:
    """The validation split's labels, which are noisy if `noise.validation` asks for that."""
    if not checked(config["noise"].get("validation"), bool | None, "noise.validation"):
        return None
    require(data.record.val is not None, "noise.validation needs a validation split. Leave it out.")
    return make_labels(config, data, device, "val")[0]


@contextmanager
def _lending(part: Split, node: Node) -> Iterator[Any]:
    """Lend a user's noise a copy of the inputs, which a sweep's jobs share, and refuse one that alters it."""
    inputs = part.inputs
    # Ours only reads them, and a copy could be large.
    others = [each for each in targets_in(node) if not each.endswith(".noise.instance.instance_noise")]
    if not any(takes({"_target_": each}, "noise", "inputs") for each in others):
        yield inputs
        return
    with suppress(TypeError):  # A Dataset may hold an open file.
        inputs = copy.deepcopy(inputs)
    lent = DataRecord((), Split(inputs, part.labels))
    before = fingerprint(lent)
    yield inputs
    require(
        fingerprint(lent) == before,
        f"noise={node['name']} changed its inputs. A noise makes only labels wrong: with other inputs, no "
        "figure could say which labels are right. Let it work on inputs.clone(). To train on changed inputs, "
        "change them in the data set's reader or in an augmentation.",
    )
