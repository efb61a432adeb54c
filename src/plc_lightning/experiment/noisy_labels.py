"""The labels that a job's noise gives."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from plc_lightning.correction.labels import as_labels, labels_sha256
from plc_lightning.data.fingerprint import fingerprint
from plc_lightning.data.record import DataRecord, Split
from plc_lightning.errors import InputError, require
from plc_lightning.experiment.build import Node, bind, checked, takes
from plc_lightning.experiment.inputs import Data, Seed, data_location
from plc_lightning.experiment.own_code import targets_in
from plc_lightning.experiment.workers import loader_options
from plc_lightning.noise.hybrid import add_noise
from plc_lightning.noise.open_set import Replaced
from plc_lightning.noise.pmd import NoisyLabels
from plc_lightning.training.reference import reference_posterior

_ONLY_READ = (".noise.instance.instance_noise", ".datasets.outside_images.open_set_noise")


class Noise(NamedTuple):
    given: Tensor
    #: None if unknown. A row whose input was replaced has the number of classes.
    true: Tensor | None
    replaced: Replaced | None = None

    @property
    def sha256(self) -> str:
        """The mark of a draw of noise, by which runs are paired."""
        return labels_sha256(torch.cat([self.given, self.replaced.rows]) if self.replaced else self.given)

    def spoil_inputs(self, record: DataRecord) -> DataRecord:
        if self.replaced is None:
            return record
        inputs = torch.as_tensor(record.train.inputs).index_copy(0, self.replaced.rows, self.replaced.inputs)
        return replace(record, train=replace(record.train, inputs=inputs))


def make_labels(config: Node, data: Data, device: str, split: Literal["train", "val"] = "train") -> Noise:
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
    replaced = _checked_replacement(made, record, split) if isinstance(made, Replaced) else None
    given, true = (
        made if isinstance(made, NoisyLabels) else (replaced.labels if replaced else made, part.labels)
    )
    given = as_labels(given, len(record.classes), "The noisy labels")
    kind = "training" if split == "train" else "validation"
    require(len(given) == len(true), f"The noise gave {len(given):,} labels for {len(true):,} {kind} rows.")
    if add_extra is not None:
        given = add_extra(given, len(record.classes), record.confusions, offered["generator"])
    known = true if record.train_is_clean else record.true_labels
    if replaced and known is not None:
        known = known.index_fill(0, replaced.rows, len(record.classes))
    return Noise(given, known, replaced)


def validation_labels(config: Node, data: Data, device: str) -> Tensor | None:
    """The validation split's labels, which are noisy if `noise.validation` asks for that."""
    if not checked(config["noise"].get("validation"), bool | None, "noise.validation"):
        return None
    require(data.record.val is not None, "noise.validation needs a validation split. Leave it out.")
    return make_labels(config, data, device, "val")[0]


def _checked_replacement(made: Replaced, record: DataRecord, split: str) -> Replaced:
    inputs, rows = record.train.inputs, torch.as_tensor(made.rows)
    require(split == "train", "Inputs are replaced in the training split alone. Leave noise.validation out.")
    # The model of the labels would still see a table's own features.
    if not isinstance(inputs, Tensor) or record.evidence.blocks or record.train.texts:
        raise InputError(
            "Inputs can be replaced only in a data set that is one tensor, not in your own files."
        )
    require(
        rows.ndim == 1 and rows.dtype == torch.int64 and bool(((rows >= 0) & (rows < len(inputs))).all()),
        f"Replaced.rows must be int64 numbers of rows, from 0 to {len(inputs) - 1:,}.",
    )
    shape = (len(rows), *inputs.shape[1:])
    require(
        (made.inputs.shape, made.inputs.dtype) == (shape, inputs.dtype),
        f"Replaced.inputs must be {inputs.dtype} of shape {shape}, as the rows that they replace are.",
    )
    return made._replace(rows=rows)


@contextmanager
def _lending(part: Split, node: Node) -> Iterator[Any]:
    """Lend a user's noise a copy of the inputs, which a sweep's jobs share, and refuse one that alters it."""
    inputs = part.inputs
    # Ours only reads them, and a copy could be large.
    others = [each for each in targets_in(node) if not each.endswith(_ONLY_READ)]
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
        f"noise={node['name']} changed its inputs. With other inputs, no figure could say which labels are "
        "right. Let it work on inputs.clone(). For inputs that belong to no class, return "
        "plc_lightning.Replaced; make other changes in the data set's reader or in an augmentation.",
    )
