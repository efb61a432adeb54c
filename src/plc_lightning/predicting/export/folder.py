"""Write the folder that runs a trained network without this package."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from plc_lightning.atomic import PARTIAL_PREFIX
from plc_lightning.data import pictures
from plc_lightning.data.features.pipeline import FeaturePipeline
from plc_lightning.data.features.preprocessing import Pixels, RawTexts
from plc_lightning.data.features.stored import StoredFeatures
from plc_lightning.data.files.outputs import remove_leftovers
from plc_lightning.data.images import ImageFiles
from plc_lightning.data.loading.network_inputs import for_network
from plc_lightning.errors import InputError, require
from plc_lightning.models import pieces
from plc_lightning.models.pretrained import TextClassifier
from plc_lightning.models.tracing import plain_tokenizer
from plc_lightning.predicting.export import standalone
from plc_lightning.predicting.export.card import TRANSFORMERS, write_card
from plc_lightning.predicting.export.encoder_files import write_image_encoder, write_text_encoder
from plc_lightning.predicting.export.example import write_example
from plc_lightning.predicting.export.graphs import probe_texts, scaled, write_network, write_table_network
from plc_lightning.predicting.trained import Epoch, Trained, load_trained

Form = dict[str, Any]


def write_export(run: Path, out: Path, epoch: Epoch, trust_code: bool) -> Trained:
    require(
        not out.exists() or (out.is_dir() and not any(out.iterdir())),
        f"{out} exists and is not an empty folder. Name a new one: nothing is replaced.",
    )
    trained = load_trained(run, epoch, trust_code)
    out.parent.mkdir(parents=True, exist_ok=True)
    remove_leftovers(place := out.resolve())
    with TemporaryDirectory(f"-{place.name}", PARTIAL_PREFIX, place.parent) as scratch:
        (folder := Path(scratch, "export")).mkdir()
        form = {
            "format_version": standalone.FORMAT_VERSION,
            "classes": trained.model.classes,
            "are_tags": trained.model.are_tags,
            "key_column": trained.model.key_column,
            "image_columns": [],
        }
        form |= _write_graphs(folder, trained)
        (folder / "model.json").write_text(
            json.dumps(form, indent=2, ensure_ascii=False) + "\n", encoding="utf-8"
        )
        shutil.copyfile(standalone.__file__, folder / "predict.py")
        if form["image_columns"]:
            shutil.copyfile(pictures.__file__, folder / "pictures.py")
        write_example(folder, form, trained.model.preprocessing)
        write_card(folder, trained, epoch)
        if out.exists():
            # A rename would leave a shell that stands in the folder with a deleted one.
            for file in folder.iterdir():
                file.rename(out / file.name)
        else:
            folder.rename(out)
    return trained


def _write_graphs(folder: Path, trained: Trained) -> Form:
    form = trained.model.preprocessing
    if form is None:
        raise InputError(
            "The run's reader has its own preprocessing. Export what load_network gives yourself."
        )
    columns = {"columns": list(form.columns)}
    if isinstance(form, FeaturePipeline):
        return columns | _write_table(folder, trained, form)
    if isinstance(form, Pixels):
        return columns | _write_pixels(folder, trained, form)
    if isinstance(form, RawTexts):
        return columns | _write_texts(folder, trained, form)
    return columns | _write_stored(folder, trained, form)


def _write_table(folder: Path, trained: Trained, pipeline: FeaturePipeline) -> Form:
    pipeline = pipeline.identified()
    encoders = [
        write_image_encoder(folder, f"images-{place}", each)
        for place, each in enumerate(pipeline.of_kind("image"))
    ]
    encoders += [
        write_text_encoder(folder, f"text-{place}", each)
        for place, each in enumerate(pipeline.of_kind("text"))
    ]
    write_table_network(folder, trained, pipeline)
    return {
        "image_columns": [each.column for each in pipeline.of_kind("image")],
        "encoders": encoders,
        "fills_gaps": pipeline.fills_gaps,
        "numbers": [
            # JSON has no infinity.
            {
                "column": each.column,
                "notation": each.notation,
                "plausible": np.nan_to_num(each.plausible).tolist(),
            }
            for each in pipeline.numbers
        ],
        "categories": [{"column": each.column, "folded": each.folded} for each in pipeline.categories],
    }


def _write_pixels(folder: Path, trained: Trained, form: Pixels) -> Form:
    channels, size = form.shape[:2]
    stand_in = ImageFiles([], size) if channels == 3 else None
    files, transform = for_network(
        getattr(trained.module, "network", trained.module), stand_in, form.transform
    )
    size, generator = size if files is None else files.size, torch.Generator().manual_seed(0)
    traced, other = torch.randint(256, (2, 1, channels, size, size), dtype=torch.uint8, generator=generator)
    assert transform is not None
    write_network(
        folder, trained, lambda pixels: transform(pixels), {"pixels": traced}, [{"pixels": other}], {}
    )
    pixels = {
        "column": form.column,
        "size": size,
        "grey": channels == 1,
        "squashed": form.squashed,
        "whole": form.whole,
    }
    return {"image_columns": [form.column], "pixels": pixels}


def _write_texts(folder: Path, trained: Trained, form: RawTexts) -> Form:
    network = getattr(trained.module, "network", None)
    if not isinstance(network, TextClassifier):
        raise InputError("Of networks that read text themselves, only model=hf_text can be exported.")
    from tokenizers import Tokenizer

    limit = network.max_length
    (folder / "tokenizer.json").write_text(plain := plain_tokenizer(network.tokenizer, limit), "utf-8")
    shutil.copyfile(pieces.__file__, folder / "pieces.py")
    tokenizer = Tokenizer.from_str(plain)
    # The trace cuts every text to the length of its example, so that is the longest.
    longest, *others = (
        {"tokens": torch.tensor([tokenizer.encode(text).ids])}
        for text in ("the " * limit, *probe_texts(tokenizer, limit))
    )
    others.append({"tokens": torch.tensor([tokenizer.encode("a", "the").ids[:limit]])})
    network.save(folder / TRANSFORMERS, trained.model.classes, trained.model.are_tags)
    write_network(folder, trained, lambda tokens: tokens, longest, others, {1: "length"})
    pair = {"spans": form.spans, "categories": form.categories} if form.paired else None
    return {"tokens": "tokenizer.json", "pair": pair}


def _write_stored(folder: Path, trained: Trained, form: StoredFeatures) -> Form:
    generator = torch.Generator().manual_seed(0)
    traced, other = ({"features": torch.randn(rows, form.width, generator=generator)} for rows in (2, 5))
    write_network(
        folder, trained, lambda features: scaled(features, form.scaling), traced, [other], {0: "rows"}
    )
    return {"features": form.width}
