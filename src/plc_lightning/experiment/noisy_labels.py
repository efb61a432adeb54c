"""The labels that a job's noise gives."""

from typing import Literal

import torch
from torch import Tensor

from plc_lightning.correction.labels import as_labels
from plc_lightning.errors import require
from plc_lightning.experiment.build import Node, bind, checked, takes
from plc_lightning.experiment.inputs import Data, Seed, data_location, loader_options
from plc_lightning.noise.hybrid import add_noise
from plc_lightning.noise.pmd import NoisyLabels
from plc_lightning.training.reference import reference_posterior


def make_labels(
    config: Node, data: Data, device: str, split: Literal["train", "val"] = "train"
) -> tuple[Tensor, Tensor | None]:
    """The given labels, and the true ones where they are known. `device` is that of a reference network."""
    node, record = config["noise"], data.record
    seed, part = checked(node["seed"], Seed, "noise.seed"), record.splits[split]
    offered = {
        **data_location(config["data"]),
        "data_name": config["data"]["name"],
        "labels": part.labels.clone(),
        "inputs": part.inputs,
        "num_classes": len(record.classes),
        "confusions": record.confusions,
        "generator": torch.Generator().manual_seed(seed),
        "rows": record.source_rows()[split],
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
    made = bind(node, "noise", offered, skip=("seed", "validation", "reference", "extra"))()
    given, true = made if isinstance(made, NoisyLabels) else (made, part.labels)
    given = as_labels(given, len(record.classes), "The noisy labels")
    kind = "training" if split == "train" else "validation"
    require(len(given) == len(true), f"The noise gave {len(given):,} labels for {len(true):,} {kind} rows.")
    if add_extra is not None:
        given = add_extra(given, len(record.classes), record.confusions, offered["generator"])
    return given, true if record.train_is_clean else record.true_labels


def validation_labels(config: Node, data: Data, device: str) -> Tensor | None:
    """Noisy labels for the validation split, if `noise.validation` asks for them."""
    if not checked(config["noise"].get("validation"), bool | None, "noise.validation"):
        return None
    require(data.record.val is not None, "noise.validation needs a validation split. Leave it out.")
    return make_labels(config, data, device, "val")[0]
