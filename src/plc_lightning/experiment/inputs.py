"""A job's data and noisy labels. The jobs of a sweep that share a process read each data set once."""

import base64
import hashlib
import json
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveInt

from plc_lightning import migrations
from plc_lightning.cleaning.folder.files import is_cleaning_folder
from plc_lightning.cleaning.for_training import read_cleaned
from plc_lightning.data.datasets.frozen_features import with_encoded_images, with_stored_features
from plc_lightning.data.datasets.long_tail import with_fewer_rows
from plc_lightning.data.datasets.table_parts import BegunRun
from plc_lightning.data.features.stored import StoredFeatures
from plc_lightning.data.files.cells import matching
from plc_lightning.data.fingerprint import fingerprint
from plc_lightning.data.intake.record import Intake
from plc_lightning.data.record import DataRecord
from plc_lightning.errors import require
from plc_lightning.experiment.build import Node, bind, checked, takes
from plc_lightning.runs.model_file import ModelFile
from plc_lightning.runs.run_folder import INPUTS, MODEL, RunFolder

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
    splits: str | None = None
    #: For a run whose `inputs.json` has format 1: the format of its `model.json`, or 0 for a first run.
    earlier_format: int | None = None

    @classmethod
    def read(cls, folder: RunFolder) -> "Begun":
        inputs, model = folder.read(INPUTS), folder.read(MODEL)
        if inputs is None:
            return cls(model=model)
        if inputs["format_version"] > 1:
            return cls(inputs["data"]["sha256"], model, inputs["data"].get("splits"))
        is_first = (folder.path / "config.yaml").exists() and migrations.is_first_run(folder.config())
        version = 1 if model and model["format_version"] == 1 else 2
        return cls(inputs["data"]["sha256"], model, None, 0 if is_first else version)


def load_data(node: Node, device: str = "auto", begun: Begun | None = None) -> Data:
    """The record of a config's data. A run that has `begun` keeps its encoders, means and splits."""
    begun, node = begun or Begun(), node | dict.fromkeys(_LOADING_KEYS)
    if not (node["features"] or node["encoder"] or takes(node, "data", "_begun")):
        # Then all jobs of a sweep can share the data.
        device, begun = "auto", Begun() if begun.earlier_format in (None, 2) else replace(begun, model=None)
    return _load_data(json.dumps([node, device, asdict(begun)]))


@lru_cache(maxsize=1)
def _load_data(frozen_arguments: str) -> Data:
    node, device, stored = json.loads(frozen_arguments)
    require(not (node["features"] and node["encoder"]), "Set data.features or data.encoder, not both.")
    begun, is_users = Begun(**stored), takes(node, "data", "_begun")
    # A first run's `model.json` was written when it was resumed.
    model = ModelFile.parse(begun.model) if begun.model and begun.earlier_format != 0 else None
    form = model.preprocessing if model else None
    offered = {"_device": device, "_encoder": node["encoder"]}
    if is_users and begun.earlier_format is not None:
        node, offered["_begun"] = migrations.earlier_reading(node, model, begun.earlier_format)
    elif model:
        offered["_begun"] = BegunRun(model.classes, form, begun.splits and _unpacked(begun.splits))
    if is_users and is_cleaning_folder(_path(node["path"])):
        offered["_cleaned"] = _cleaned(node)
    # A user's own reader may have a parameter of either name.
    own = [key for key in ("rows", "imbalance") if node.get(key) is not None and takes(node, "data", key)]
    record = read_record(node, offered, own)
    if node["features"] and not isinstance(record.preprocessing, StoredFeatures):
        record = with_stored_features(record, _path(node["features"]), form)
    elif node["encoder"] and record.transform is not None:
        record = with_encoded_images(record, node["encoder"], device, form)
    sizes = list(accumulate(len(split.labels) for split in record.splits.values()))
    # A file may stop after any split, unless the splits were drawn from all over the user's rows.
    file_lengths = frozenset(sizes if record.train.rows is None else [record.source_size or sizes[-1]])
    node |= dict.fromkeys(own)
    record = with_fewer_rows(
        record,
        checked(node.get("rows"), PositiveInt | None, "data.rows"),
        checked(node.get("imbalance"), Annotated[float, Field(ge=1)] | None, "data.imbalance"),
    )
    is_known = begun.earlier_format is not None and migrations.has_its_data(
        record, str(begun.sha256), node, begun.earlier_format
    )
    return Data(record, str(begun.sha256) if is_known else fingerprint(record), file_lengths)


def read_record(node: Node, offered: Node, own: Sequence[str] = (), **keys: Any) -> DataRecord:
    """Call the data's reader. Of the keys that every data set has, it gets only its `own`."""
    return bind(node, "data", data_location(node) | offered, skip=set(_COMMON_DATA_KEYS) - set(own))(**keys)


def forget_data() -> None:
    _load_data.cache_clear()


def _packed(splits: Sequence[str]) -> str:
    return base64.b64encode(zlib.compress(",".join(splits).encode())).decode()


def _unpacked(splits: str) -> list[str]:
    return zlib.decompress(base64.b64decode(splits)).decode().split(",")


def training_rows(folder: RunFolder) -> list[int]:
    """Where a run's training rows stand in the user's data."""
    return [row for row, split in enumerate(_unpacked(str(Begun.read(folder).splits))) if split == "train"]


def _cleaned(node: Node) -> Intake:
    cleaned = read_cleaned(_path(node["path"]))
    settled = [
        "image_column",
        "text_column",
        "ignore_columns",
        "keep_columns",
        "split_column",
        "group_column",
        "annotator_column",
        "encoder",
        "features",
    ]
    if isinstance(cleaned.form, StoredFeatures):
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
    true_column = node.get("true_label_column")
    require(
        not (true_column and matching(list(cleaned.form.columns), true_column)),
        f"{true_column!r} was a feature when {node['path']} was cleaned. Clean again, with --ignore-column.",
    )
    return cleaned


def describe_inputs(config: Node, data: Data, labels_sha256: str) -> dict[str, dict[str, str]]:
    data_node, noise = config["data"], config["noise"]
    data_files = [
        str(data_node[key])
        for key in ("path", "val_path", "test_path", "features", "trusted", "votes", "classes", "probs")
        if data_node.get(key)
    ]
    source, record = " and ".join(data_files) or f"data={data_node['name']}", data.record
    return {
        "data": {"source": source, "sha256": data.sha256, "splits": _packed(record.source_splits)},
        "columns": {
            "source": source,
            "sha256": hashlib.sha256(json.dumps(record.source_columns).encode()).hexdigest(),
        },
        "labels": {
            "source": str(noise.get("path") or f"noise={noise['name']}"),
            "sha256": labels_sha256,
        },
    }


def data_location(node: Node) -> Node:
    return {"root": _path(node["root"]), "download": checked(node["download"], bool, "data.download")}


def _path(value: Any) -> Path:
    return Path(str(value)).expanduser()
