"""A job's data and noisy labels. The jobs of a sweep that share a process read each data set once."""

import json
import os
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor

from plc_lightning import migrations
from plc_lightning.cleaning.folder.as_data import read_cleaned
from plc_lightning.cleaning.folder.files import is_cleaning_folder
from plc_lightning.correction.labels import labels_sha256
from plc_lightning.data.datasets.frozen_features import with_encoded_images, with_stored_features
from plc_lightning.data.datasets.long_tail import with_fewer_rows
from plc_lightning.data.datasets.table_evidence import Cleaned
from plc_lightning.data.features.stored import StoredFeatures
from plc_lightning.data.files.cells import matching
from plc_lightning.data.fingerprint import fingerprint
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import require
from plc_lightning.experiment.build import Node, bind, checked, takes
from plc_lightning.runs.model_file import ModelFile
from plc_lightning.runs.run_folder import MODEL, RunFolder

Seed = Annotated[int, Field(ge=0, lt=2**63)]
#: The keys that every data set has. The others are arguments of its reader.
_LOADING_KEYS = ("batch_size", "eval_batch_size", "workers")
_COMMON_DATA_KEYS = ("root", "download", "features", "encoder", "rows", "imbalance", *_LOADING_KEYS)


@dataclass(frozen=True)
class Data:
    record: DataRecord
    sha256: str
    #: How many labels a file of them may hold.
    file_lengths: frozenset[int]


@dataclass(frozen=True)
class Begun:
    """What a run folder says of the data that its run began with, as plain values. Empty for a new run."""

    sha256: str | None = None
    model: Node | None = None
    is_first_run: bool = False

    @classmethod
    def read(cls, folder: RunFolder) -> "Begun":
        is_first = (folder.path / "config.yaml").exists() and migrations.is_first_run(folder.config())
        return cls(folder.data_sha256(), folder.read(MODEL), is_first)


def load_data(node: Node, device: str = "auto", begun: Begun | None = None) -> Data:
    """`device` is that of any encoder. A run that has `begun` keeps its encoders, means and categories."""
    begun, node = begun or Begun(), node | dict.fromkeys(_LOADING_KEYS)
    has_features = node["features"] or node["encoder"] or takes(node, "data", "_begun")
    is_format_1 = begun.is_first_run or bool(begun.model and begun.model["format_version"] == 1)
    encoding = [device, begun.model, begun.is_first_run] if has_features else ["auto", None, False]
    data = _load_data(json.dumps([node, *encoding, is_format_1]))
    if begun.is_first_run and begun.sha256 == migrations.fingerprint_of_format_1(
        data.record, reads_items=False
    ):
        return replace(data, sha256=str(begun.sha256))
    return data


@lru_cache(maxsize=1)
def _load_data(frozen_arguments: str) -> Data:
    node, device, model, is_first_run, is_format_1 = json.loads(frozen_arguments)
    require(not (node["features"] and node["encoder"]), "Set data.features or data.encoder, not both.")
    begun = model and ModelFile.parse(model).preprocessing
    if is_format_1:
        node |= migrations.reader_of_format_1(node, None if is_first_run else model)
    if is_first_run and takes(node, "data", "_begun"):
        node, begun = migrations.first_table(node)
    elif model and model["format_version"] == 1:
        begun = migrations.batched_by_tokens(begun)
    offered = {
        **data_location(node),
        "_device": device,
        "_begun": begun,
        "_classes": model and model["classes"],
    }
    if takes(node, "data", "_cleaned") and is_cleaning_folder(_path(node["path"])):
        offered["_cleaned"] = _cleaned(node)
    # A user's own reader may have a parameter of either name.
    own = [key for key in ("rows", "imbalance") if node.get(key) is not None and takes(node, "data", key)]
    record = bind(node, "data", offered, skip=set(_COMMON_DATA_KEYS) - set(own))()
    if node["features"]:
        record = with_stored_features(record, _path(node["features"]), begun)
    elif node["encoder"] and record.transform is not None:
        if is_first_run:
            begun = migrations.first_images(node["encoder"])
        record = with_encoded_images(record, node["encoder"], device, begun)
    sizes = list(accumulate(len(split.labels) for split in record.splits.values()))
    # A file may stop after any split, unless the splits were drawn from all over the user's rows.
    file_lengths = frozenset(sizes if record.train.rows is None else [record.source_size or sizes[-1]])
    node |= dict.fromkeys(own)
    record = with_fewer_rows(
        record,
        checked(node.get("rows"), PositiveInt | None, "data.rows"),
        checked(node.get("imbalance"), Annotated[float, Field(ge=1)] | None, "data.imbalance"),
    )
    return Data(
        record, (migrations.fingerprint_of_format_1 if is_format_1 else fingerprint)(record), file_lengths
    )


def _cleaned(node: Node) -> Cleaned:
    cleaned = read_cleaned(_path(node["path"]))
    settled = [
        "image_column",
        "text_column",
        "ignore_columns",
        "keep_columns",
        "split_column",
        "encoder",
        "features",
    ]
    if isinstance(cleaned.preprocessing, StoredFeatures):
        settled += ["val_path", "test_path"]
    for key in settled:
        require(
            node.get(key) in (None, []),
            f"{node['path']} is a cleaning folder, which brings its own features. Leave data.{key} out.",
        )
    require(
        not (node["val_fraction"] or node["test_fraction"]),
        f"The corrections in {node['path']} learnt from all its training rows, so none of those can score. "
        "Give data.test_path or data.val_path in place of a fraction, or use plc-compare.",
    )
    true_column = node["true_label_column"]
    require(
        not (true_column and matching(list(cleaned.preprocessing.columns), true_column)),
        f"{true_column!r} was a feature when {node['path']} was cleaned. Clean again, with --ignore-column.",
    )
    return cleaned


def loader_options(node: Node, accelerator: str) -> dict[str, Any]:
    """For data that streams from disk."""
    workers = checked(node["workers"], NonNegativeInt | Literal["auto"], "data.workers")
    if workers == "auto":
        cores_for_each_rank = (os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        workers = min(max(cores_for_each_rank - 1, 0), 8)
    return {"num_workers": workers, "persistent_workers": workers > 0, "pin_memory": accelerator == "cuda"}


def describe_inputs(config: Node, data: Data, given: Tensor) -> dict[str, dict[str, str]]:
    data_node, noise = config["data"], config["noise"]
    data_files = [
        str(data_node[key])
        for key in ("path", "val_path", "test_path", "features", "trusted", "votes", "classes")
        if data_node.get(key)
    ]
    return {
        "data": {
            "source": " and ".join(data_files) or f"data={data_node['name']}",
            "sha256": data.sha256,
        },
        "labels": {
            "source": str(noise.get("path") or f"noise={noise['name']}"),
            "sha256": labels_sha256(given),
        },
    }


def data_location(node: Node) -> Node:
    return {"root": _path(node["root"]), "download": checked(node["download"], bool, "data.download")}


def _path(value: Any) -> Path:
    return Path(str(value)).expanduser()
