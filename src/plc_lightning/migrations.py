"""All that folders of earlier formats need. It is applied in memory when one is opened: no file is rewritten.

The *first* runs are those of commit c6ac6de, which stored no `model.json`. Heavy imports are inside
functions, because `plc-train --help` loads this module.
"""

import hashlib
import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from plc_lightning.errors import unsaid

if TYPE_CHECKING:
    from plc_lightning.data.datasets.table_parts import BegunRun
    from plc_lightning.data.features.pipeline import FeaturePipeline
    from plc_lightning.data.files.labelled_table import LabelledTable
    from plc_lightning.data.record import DataRecord

Stored = dict[str, Any]

# Configs

#: Modules and classes that a stored `_target_` may name, each with its present module.
_MOVED = {
    f"plc_lightning.{old}.{module}": f"plc_lightning.{new}.{module}"
    for old, new, modules in [
        ("data", "data.datasets", "animal10n clothing1m digits folder food101n published_labels table"),
        ("data", "data.datasets", "torchvision_sets"),
        ("models", "optim", "muon schedules"),
        ("training", "methods", "coteaching lrt plus"),
        ("training", "runs", "wandb_report"),
    ]
    for module in modules.split()
} | {"plc_lightning.methods.coteaching.CoTeachingPlus": "plc_lightning.methods.coteaching_plus"}
#: Config key that stored runs may lack → the value at which a run behaves as those did. At that value the key
#: stays out of a run's name. A key may be a whole group. One whose value is null needs no line here.
ADDED_KEYS: Stored = {"method.safe": False, "method.retroactive_target": "predictions"}
#: Added key → its default, where that differs from the above. A command that leaves the key at its default
#: still finds a folder that lacks it, and finishes that run as it began. The oldest key is first.
NEW_DEFAULTS: Stored = {"method.safe": True, "method.label_model": True}
#: Key that is now null by default → its default while `inputs.json` had format 1.
FORMER_DEFAULTS: Stored = {"data.flip": True}


def former_overrides(config: Stored) -> list[str]:
    """What gives a config the defaults that it had in release 0.2, where they have changed since."""
    if (config.get("augment") or {}).get("name") == "weak_strong":
        views = "plc_lightning.data.views"
        return [f"augment.views=[{{_target_:{views}.crop_and_flip}},{{_target_:{views}.RandAugment}}]"]
    if not config["data"].get("_raw_texts"):
        return []
    module = ["module=classifier"] * (config["module"]["name"] == "fine_tuner")
    return ["recipe.epochs=6", "recipe.batch_size=32", "recipe.lr=5e-5", *module]


def run_config(node: Any) -> Any:
    """A stored config, with today's path for each `_target_`."""
    if isinstance(node, list):
        return [*map(run_config, node)]
    if not isinstance(node, dict):
        return node
    node = {key: run_config(value) for key, value in node.items()}
    module, _, name = str(node.get("_target_")).rpartition(".")
    moved = _MOVED.get(f"{_MOVED.get(module, module)}.{name}") or _MOVED.get(module)
    return node | {"_target_": f"{moved}.{name}"} if moved else node


def is_first_run(config: Stored) -> bool:
    return "callbacks" not in config


def wandb_receipts(config: Stored) -> list[Stored]:
    """The receipts of a run without `wandb.json`. In the first runs, the logger stands for one."""
    return [config.get("logger", {})] if is_first_run(config) else []


# model.json

#: Format 1 named a notation by the words of a message.
_NOTATIONS = {
    "as {:g}, with a decimal point": "point",
    "as {:g}, with a decimal comma": "comma",
    "year first": "ymd",
    "day first": "dmy",
    "month first": "mdy",
    "as day and month name": "dby",
    "as month name and day": "bdy",
    "as a date and time": "moment",
}


def model_file(content: Stored) -> Stored:
    """A run's `model.json` in today's form. `format_version` stays as it was."""
    if content["format_version"] == 1 and content["preprocessing"]:
        content = _model_file_of_format_2(content)
    return content | {"preprocessing": _with_one_list_of_media(content["preprocessing"])}


def _with_one_list_of_media(form: Stored | None) -> Stored | None:
    """A pipeline in today's form.

    Up to format 2 of `model.json` and `evidence.npz` it had a list for each kind.
    """
    if not form or "images" not in form:
        return form
    media = [each | {"kind": kind} for kind in ("image", "text") for each in form[f"{kind}s"]]
    return {name: each for name, each in form.items() if name not in ("images", "texts")} | {"media": media}


def _model_file_of_format_2(content: Stored) -> Stored:
    """A `model.json` of format 1, which had one dictionary for every form of preprocessing, in format 2."""
    old = content["preprocessing"]
    scaling = {"mean": old.get("mean", []), "scale": old.get("scale", [])}
    if "pixels" in old:
        new = old["pixels"] | {"kind": "pixels", "column": old["pixels"]["column"] or "path"}
    elif "stored_features" in old:
        new = {"kind": "stored_features", "width": old["stored_features"], "scaling": scaling}
    elif old.get("raw_texts"):
        new = {"kind": "raw_texts", "columns": [each["column"] for each in old["texts"]]}
    else:
        columns = [{"column": name, **fitted} for name, fitted in old.get("columns", {}).items()]
        new = {
            "kind": "features",
            "images": [each | {"column": each["column"] or "path"} for each in old.get("images", [])],
            "texts": old.get("texts", []),
            "numbers": [
                each | {"notation": _NOTATIONS[each["notation"]]} for each in columns if "mean" in each
            ],
            "categories": [each for each in columns if "values" in each],
            "scaling": scaling,
            "fills_gaps": False,
        }
    named = {name: old[name] for name in ("key_column", "label_column") if name in old}
    return content | named | {"preprocessing": new}


# A run's data, before format 2 of `inputs.json`. Such a run stored no splits, and hashed its features.


def earlier_reading(node: Stored, model: Any, version: int) -> "tuple[Stored, BegunRun]":
    """The `data` node under which a run read the user's data, and what it had settled.

    `version` is that of its `model.json`, or 0 for a first run. Before 2, a run looked for no copies, groups
    or votes, and saw an image's central square.
    """
    from plc_lightning.data.datasets.table import pixels_of
    from plc_lightning.data.datasets.table_parts import BegunRun
    from plc_lightning.data.files.image_folders import list_image_tree

    classes, form = (model.classes, model.preprocessing) if model else (None, None)
    if node["_target_"].endswith(".read_folder"):
        # Its splits were drawn from the pixels, and only then were the images encoded.
        node = node | {"_encoder": None}
        classes = classes or sorted({*list_image_tree(Path(node["path"]).expanduser()).labels} - {""})
        form = replace(pixels_of("path", node["size"], bool(node["flip"])), whole=version > 1)
    elif version < 2:
        node = node | {"annotator_column": False, "group_column": False}
        if model is None:
            node, classes, form = _first_table(node)
        elif node.get("split_column") is None:
            node = node | {"split_column": _split_column_of_format_1(node)}
    return node, BegunRun(classes, form, split_rules=max(version, 1))


def has_its_data(record: "DataRecord", sha256: str, node: Stored, version: int) -> bool:
    """Whether `record` is the data that such a run began with, as far as its hash can tell."""
    import torch

    from plc_lightning.data.features.pipeline import FeaturePipeline
    from plc_lightning.data.fingerprint import fingerprint

    evidence, form = replace(record.evidence, groups=None, probs=None), record.preprocessing
    plain = replace(record, encoded_from=None, evidence=evidence)
    hashes = (
        {fingerprint(plain)}
        if version > 1
        else {fingerprint_of_format_1(plain, each) for each in {True, version > 0}}
    )
    if not isinstance(form, FeaturePipeline):
        return sha256 in hashes
    if record.source_columns and _has_further_columns(node, form):
        return False
    if sha256 in hashes or not any(each.fingerprint for each in form.media):
        return sha256 in hashes
    # A pretrained encoder rounds otherwise on another device or in other batches, so only the means can tell.
    assert isinstance(record.train.inputs, torch.Tensor) and form.scaling is not None
    means = record.train.inputs[:, : len(form.scaling.mean) + len(form.numbers)].mean(0)
    return bool(node.get("rows") or node.get("imbalance") or means.abs().max() < _SAME_MEAN)


#: In standard deviations.
_SAME_MEAN = 0.1


def _has_further_columns(node: Stored, form: "FeaturePipeline") -> bool:
    """Whether the table has gained a number or a category that a new run would train on."""
    from plc_lightning.data.intake.options import MEANINGS, ReadingOptions
    from plc_lightning.data.intake.reader import read_data

    path = Path(node["path"]).expanduser()
    if path.is_dir():
        return False
    keys = {key: each for key, each in node.items() if key in (*MEANINGS, "annotator_column")}
    options = ReadingOptions.of(keys, asks=False, encodes=False)
    ignored = [*options.ignore_columns, *filter(None, [node.get("true_label_column")])]
    options = replace(options, keep_columns=[*options.keep_columns, *form.columns], ignore_columns=ignored)
    return not {*read_data(path, options).inputs.plain_columns} <= {*form.columns}


_SPLIT_COLUMNS = {"split", "set", "subset", "partition", "fold", "dataset", "data_split", "phase"}
_SPLITS = {"train": 1, "training": 1, "test": 2, "testing": 2} | dict.fromkeys(
    ("val", "valid", "validation", "dev", "eval"), 3
)


def _split_column_of_format_1(node: Stored) -> str | bool | None:
    from plc_lightning.data.files.cells import as_text, name_key

    table = _table(node)
    if table.split_column:
        return None
    for name in (name for name in table.cells.column_names if name_key(name) in _SPLIT_COLUMNS):
        cells = as_text(table.cells[name]).to_pylist()
        found = {_SPLITS.get(cell.strip().lower().removesuffix(".")) for cell in cells}
        if len(found) > 1 and None not in found:
            return name
    return False


def _table(node: Stored) -> "LabelledTable":
    from plc_lightning.data.files.formats.tables import read_table

    path, label = Path(node["path"]).expanduser(), str(node["label_column"])
    return read_table(path, [label], node["encoding"], sheet=node.get("sheet"))


def _first_table(node: Stored) -> "tuple[Stored, list[str], FeaturePipeline | None]":
    """The `data` node, the classes and the pipeline under which a first run read its table.

    It took one kind of input and the English encoder, knew no splits, and fitted the columns to all rows.
    """
    import numpy as np

    from plc_lightning.data.embeddings.defaults import DEFAULT_IMAGE_ENCODER, DEFAULT_TEXT_ENCODER
    from plc_lightning.data.features.pipeline import FeaturePipeline
    from plc_lightning.data.files.cells import as_text
    from plc_lightning.data.files.classes import number_classes
    from plc_lightning.data.intake.columns import choose_inputs, choose_media, other_columns
    from plc_lightning.data.intake.label_copies import pairs_off
    from plc_lightning.data.intake.options import ReadingOptions

    node, table = node | {"split_column": False}, _table(node)
    classes, labels = number_classes(table.labels, unsaid, apart=table.labels.unique().to_pylist())
    if node["features"]:
        return node, classes, None
    # It left out only a column that pairs off with the label.
    kept = [
        name
        for name in other_columns(table)
        if not pairs_off(as_text(table.cells[name]).dictionary_encode().indices.to_numpy(), labels)
    ]
    named = {key: node[key] for key in ("image_column", "text_column", "ignore_columns")}
    options = ReadingOptions.of(named | {"keep_columns": kept}, asks=False)
    inputs, media = choose_inputs(table, labels, options, unsaid), choose_media(table, options)[0]
    if not media.media and inputs.plain_columns:
        inputs = replace(inputs, media={})
        pipeline = FeaturePipeline.choose(inputs)
        return node, classes, pipeline.fit(pipeline.encode(inputs, "cpu"), np.arange(len(table.cells)))
    name = next(iter(inputs.of_kind("text") if node["text_column"] else inputs.media))
    node["ignore_columns"] = [each for each in other_columns(table) if each != name]
    encoder = node["encoder"] or (
        DEFAULT_TEXT_ENCODER if name in inputs.of_kind("text") else DEFAULT_IMAGE_ENCODER
    )
    (column,) = FeaturePipeline.choose(inputs.without(node["ignore_columns"]), encoder).media
    return node, classes, FeaturePipeline((replace(column, fast=False, whole=False),))


def fingerprint_of_format_1(record: "DataRecord", reads_items: bool = True) -> str:
    """A record's hash as format 1 took it: image files by their sizes, and at first no Dataset's items."""
    import numpy as np
    import torch

    from plc_lightning.data.fingerprint import fingerprint
    from plc_lightning.data.images import ImageFiles

    def sizes(paths: list[str]) -> bytes:
        return np.array([Path(path).stat().st_size for path in paths]).tobytes()

    splits: Stored = {}
    for name, split in record.splits.items():
        if isinstance(split.inputs, ImageFiles):
            by_size: Any = SimpleNamespace(fingerprint=partial(split.inputs.fingerprint, sizes))
            splits[name] = replace(split, inputs=by_size)
        elif not (reads_items or isinstance(split.inputs, torch.Tensor)):
            splits[name] = replace(split, inputs=torch.empty(0), texts=None)
    return fingerprint(replace(record, **splits))


# Cleaning folders

#: Up to format 2, `findings.parquet` had no parts. Part → its fields, as `old:new` where the name changed.
_PARTS = {
    "table": "name label_column key_column split",
    "labels": "classes:names given checked confidence label_quality:quality judged dropped",
    "classes": "suggested held_out_suggested held_out_confidence",
    "tags": "tags_probability:probability tag_separator:separator",
    "faults": "duplicate_group outlier_score outlier overlaps",
    "crowd": "annotators votes annotator_counts:counts",
    "display": "shows shown_columns image_columns text_columns neighbours",
    "account": "judged_by notes unreadable seed evidence_id",
}
#: Format 2 named a table's format by the module that read it.
_FORMATS = {"delimited": "csv", "json_rows": "json", "workbook": "xlsx"}


def findings(header: Stored, arrays: Stored) -> dict[str, Stored]:
    """The fields of each part, from a file of format 1 or 2. `arrays` are its columns and packed arrays."""
    import numpy as np

    old = {"dropped": np.zeros(len(arrays["given"]), bool), **header["about"], **arrays}
    if "split" in old:
        old["split"] = old["split"].astype("U5")
    if has_tags := "tags_given" in old:
        old |= {"given": old["tags_given"], "checked": old["tags_checked"]}
    parts = {
        part: {
            new or name: old[name]
            for name, _, new in (each.partition(":") for each in fields.split())
            if name in old
        }
        for part, fields in _PARTS.items()
    }
    labels, classes, tags = (parts.pop(part) for part in ("labels", "classes", "tags"))
    parts |= {"tags": labels | tags} if has_tags else {"classes": labels | classes}
    # Its validation rows were corrected, and the user may rely on those labels.
    parts["account"]["options"] = {"changes_validation_rows": True}
    parts["account"]["had_shared_store"] = True
    if origin := old.get("origin"):
        parts["origin"] = origin | {"format": _FORMATS.get(origin["format"], origin["format"])}
    for part, needed in (("faults", "outlier"), ("crowd", "votes")):
        if needed not in old:
            del parts[part]
    return parts


def evidence_header(header: Stored) -> Stored:
    """The header of `evidence.npz` in today's form. The first had the package's version as its own."""
    form = _with_one_list_of_media(header.get("preprocessing"))
    return {"format_version": 1, "terms_version": 1} | header | {"preprocessing": form}


def first_storage_key(
    name: str,
    key_column: str | None,
    given: Any,
    cells_at: Callable[[Any], tuple[list[str], list[list[str]]]],
) -> str:
    """Where the page of a folder of format 1 kept its decisions on the same data, in the browser.

    `cells_at(rows)` gives those rows' keys, and their cells in each of the columns that the page shows.
    """
    import numpy as np

    from plc_lightning.data.files.formulas import escape

    keys, shown = cells_at(np.arange(0, len(given), max(1, len(given) // 100)))
    text = json.dumps([name, key_column, [*map(escape, keys)], shown])
    return hashlib.sha256(text.encode() + given.tobytes()).hexdigest()[:16]
