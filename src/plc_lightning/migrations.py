"""All that folders of earlier formats need. It is applied in memory when one is opened: no file is rewritten.

The *first* runs are those of commit c6ac6de, which stored no `model.json`. Heavy imports are inside
functions, because `plc-train --help` loads this module.
"""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from plc_lightning.errors import unsaid

if TYPE_CHECKING:
    from plc_lightning.data.features.preprocessing import Preprocessing
    from plc_lightning.data.record import DataRecord

Stored = dict[str, Any]

# Configs

#: Modules that a stored `_target_` may name, by the package that they have left and their present one.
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
}
#: Config key that stored runs may lack → the value at which a run behaves as those did. At that value the key
#: stays out of a run's name. A key may be a whole group. One whose value is null needs no line here.
ADDED_KEYS: Stored = {"method.safe": False, "method.retroactive_target": "predictions"}
#: Added key → its default, where that differs from the above. A command that leaves the key at its default
#: still finds a folder that lacks it, and finishes that run as it began. The oldest key is first.
NEW_DEFAULTS: Stored = {"method.safe": True, "method.label_model": True}


def run_config(node: Any) -> Any:
    """A stored config, with today's path for each `_target_`."""
    if isinstance(node, list):
        return [*map(run_config, node)]
    if not isinstance(node, dict):
        return node
    node = {key: run_config(value) for key, value in node.items()}
    module, _, name = str(node.get("_target_")).rpartition(".")
    return node | {"_target_": f"{_MOVED[module]}.{name}"} if module in _MOVED else node


def is_first_run(config: Stored) -> bool:
    return "callbacks" not in config


def wandb_receipts(config: Stored) -> list[Stored]:
    """For a run without `wandb.json`. The first runs wrote none, so their own logger stands for one."""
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
    """Format 1 had one dictionary for every form of preprocessing. `format_version` stays as it was."""
    if content["format_version"] > 1 or not (old := content["preprocessing"]):
        return content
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


# A run's data. The run knows it by a hash of its features, so they must come out the same to the last bit.


def reader_of_format_1(node: Stored, model: Stored | None) -> Stored:
    """Keys for the `data` node, under which a run that has `model.json` of format 1, or none, read its data.

    It looked for no copies, groups or votes, saw an image's central square, and knew fewer columns of splits.
    """
    if node["_target_"].endswith(".read_folder"):
        return {"_finds_copies": False, "_whole_images": False}
    if not node["_target_"].endswith(".read_table_data"):
        return {}
    from plc_lightning.data.files.cells import as_text, name_key
    from plc_lightning.data.files.formats.tables import read_table

    label, path = str(node["label_column"]), Path(node["path"]).expanduser()
    table = read_table(path, [label], node["encoding"], sheet=node.get("sheet"))
    keys = {
        "_finds_copies": False,
        "annotator_column": False,
        "group_column": False,
        "_classes": table.labels.unique().to_pylist(),
    }
    if model is None:
        return keys
    form = model["preprocessing"] or {}
    keys |= {"_classes": model["classes"], "keep_columns": [*form.get("columns", {})]}
    if node.get("split_column") is None and not (path.is_dir() and "split" in table.cells.column_names):
        named = (name for name in table.cells.column_names if name_key(name) in _SPLIT_COLUMNS)
        found = {
            name: {
                _SPLITS.get(cell.strip().lower().removesuffix("."))
                for cell in as_text(table.cells[name]).to_pylist()
            }
            for name in named
        }
        keys["split_column"] = next(
            (name for name, each in found.items() if len(each) > 1 and None not in each), False
        )
    return keys


_SPLIT_COLUMNS = {"split", "set", "subset", "partition", "fold", "dataset", "data_split", "phase"}
_SPLITS = {"train": 1, "training": 1, "test": 2, "testing": 2} | dict.fromkeys(
    ("val", "valid", "validation", "dev", "eval"), 3
)


def first_table(node: Stored) -> "tuple[Stored, Preprocessing | None]":
    """The `data` node and the pipeline under which a first run read its table.

    It took one kind of input and the English encoder, knew no splits, and fitted the columns to all rows.
    """
    import numpy as np

    from plc_lightning.data.embeddings.defaults import DEFAULT_IMAGE_ENCODER, DEFAULT_TEXT_ENCODER
    from plc_lightning.data.features.choice import choose_inputs, other_columns
    from plc_lightning.data.features.label_copies import copies_labels
    from plc_lightning.data.features.pipeline import FeaturePipeline
    from plc_lightning.data.files.cells import as_text
    from plc_lightning.data.files.classes import number_classes
    from plc_lightning.data.files.formats.tables import read_table

    node = node | {"split_column": False}
    if node["features"]:
        return node, None
    label = str(node["label_column"])
    table = read_table(Path(node["path"]).expanduser(), [label], node["encoding"])
    named = (node[key] for key in ("image_column", "text_column", "ignore_columns"))
    labels = number_classes(table.labels, unsaid, apart=node["_classes"])[1]
    # It left out only a column that pairs off with the label.
    node["keep_columns"] = [
        name
        for name in other_columns(table)
        if not copies_labels(as_text(table.cells[name]).dictionary_encode().indices.to_numpy(), labels)
    ]
    inputs = choose_inputs(table, labels, unsaid, *named, keep_columns=node["keep_columns"])
    if not inputs.media:
        pipeline = FeaturePipeline.choose(inputs)
        return node, pipeline.fit(pipeline.encode(inputs, "cpu"), np.arange(len(table.cells)))
    kind = "images" if inputs.images and not node["text_column"] else "texts"
    name, cells = next(iter(getattr(inputs, kind).items()))
    encoder = node["encoder"] or (DEFAULT_TEXT_ENCODER if kind == "texts" else DEFAULT_IMAGE_ENCODER)
    node |= {"image_column": None, "text_column": None, f"{kind[:-1]}_column": name}
    node["ignore_columns"] = [each for each in other_columns(table) if each != name]
    pipeline = FeaturePipeline.choose(type(inputs)(**{kind: {name: cells}}), encoder)
    exact = tuple(replace(each, fast=False, whole=False) for each in pipeline.images)
    return node, batched_by_tokens(replace(pipeline, images=exact))


def first_images(encoder: str) -> "Preprocessing":
    """A first run encoded a data set's images without 8-bit products."""
    from plc_lightning.data.features.pipeline import FeaturePipeline, ImageColumn

    return FeaturePipeline(images=(ImageColumn("path", encoder, 0, fast=False),))


def batched_by_tokens(preprocessing: "Preprocessing | None") -> "Preprocessing | None":
    """Up to format 1 of `model.json`, texts were batched by their tokens, which sets the rounding."""
    from plc_lightning.data.embeddings import batches, encoders, encoding, feature_cache
    from plc_lightning.data.features.pipeline import FeaturePipeline, TextColumn

    def encode(texts: Sequence[str], model: encoders.TextEncoder) -> Any:
        keys = [*map(batches.text_key, texts)]

        def plan(rows: list[int]) -> list[list[int]]:
            tokenizer, limit = model.network.tokenizer, model.network.max_seq_length

            def tokens(row: int) -> int:
                is_static = not callable(tokenizer)
                return (
                    1
                    if is_static
                    else len(tokenizer(texts[row], truncation=True, max_length=limit).input_ids)
                )

            parts: list[list[int]] = [[]]
            for count, _, row in sorted((tokens(row), keys[row], row) for row in rows):
                if parts[-1] and count * (len(parts[-1]) + 1) > batches.batch_tokens(model.device):
                    parts.append([])
                parts[-1].append(row)
            return parts

        def run(rows: list[int]) -> dict[int, Any]:
            return dict(zip(rows, model([texts[row] for row in rows], len(rows)), strict=True))

        return feature_cache.cached_features(model.cache_name(), keys, run, "text", plan)

    class Batched(TextColumn):
        def encode_names(self, names: Sequence[str], device: str) -> Any:
            return encoding.encode_texts(names, self.encoder, device, whole=False, run=encode).numpy()

    if not isinstance(preprocessing, FeaturePipeline):
        return preprocessing
    return replace(
        preprocessing, texts=tuple(Batched(each.column, each.encoder, False) for each in preprocessing.texts)
    )


def fingerprint_of_format_1(record: "DataRecord", reads_items: bool = True) -> str:
    """Image files counted by their sizes. The first runs left the items of a user's own Dataset out."""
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
    """The first `evidence.npz` had the package's version in place of its own."""
    return {"format_version": 1, "terms_version": 1, "preprocessing": None} | header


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
