"""An exported model runs in a process that has neither this package nor torch."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from image_trees import write_class_folders
from jobs import train
from PIL import Image
from safetensors.torch import load_file, save_file
from tiny_encoders import (
    allow_eight_bits,
    write_dinov2,
    write_python_tokenizer,
    write_text_encoder,
    write_text_model,
    write_timm_resnet,
)

from plc_lightning import predict
from plc_lightning.cli.export import main
from plc_lightning.data.embeddings.encoders import ImageEncoder, TextEncoder
from plc_lightning.data.files.numerals import numbers_as
from plc_lightning.data.media.image import ImageColumn
from plc_lightning.data.media.text import TextColumn
from plc_lightning.errors import InputError
from plc_lightning.predicting.export.encoder_files import write_image_encoder
from plc_lightning.predicting.export.encoder_files import write_text_encoder as write_text_encoder_files
from plc_lightning.predicting.export.standalone import Model, open_graph, read_number

BARE = """
import datetime, runpy, sys
del datetime.UTC  # Python 3.10 lacks it.
class Absent:
    def find_spec(self, name, *_):
        if name in ("plc_lightning", "torch", "lightning", "transformers", "pandas", "pyarrow", "onnx"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
sys.argv, sys.path[0] = sys.argv[1:], "shipped"
runpy.run_path(sys.argv[0], run_name="__main__")
"""
SHORT = ("method=standard", "trainer.max_epochs=2")


def bare(script, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", BARE, f"shipped/{script}", *map(str, arguments)],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def assert_agrees(run, data, *arguments):
    assert main([str(run), "--out", "shipped"]) == 0
    ours, theirs = predict(run, data), [*map(json.loads, bare("predict.py", *(arguments or [data])))]
    found = pd.DataFrame([each["probabilities"] for each in theirs]).add_prefix("probability_")
    pd.testing.assert_frame_equal(found, ours.filter(like="probability_"), atol=2e-4)
    assert found.iloc[:, 0].nunique() > 3
    assert [each["predicted_label"] for each in theirs] == ours.predicted_label.tolist()
    assert [str(each[ours.columns[0]]) for each in theirs] == ours.iloc[:, 0].astype(str).tolist()


def orders(rows=150, seed=0):
    random = np.random.default_rng(seed)
    amount = random.normal(1200, 500, rows)
    return pd.DataFrame(
        {
            "amount": [f"{each:,.2f} €".translate(str.maketrans(",.", ".,")) for each in amount],
            "age": np.where(random.random(rows) < 0.1, np.nan, random.integers(18, 80, rows)),
            "day": (
                pd.Timestamp(2024, 1, 1) + pd.to_timedelta(random.integers(300, size=rows), "D")
            ).strftime("%d/%m/%Y"),
            "plan'": random.choice(["Free", "free.", "Pró", "", "ΟΔΟΣ"], rows),
            "label": np.where(amount > 1200, "größer", "small"),
        }
    )


def test_numbers_dates_and_categories():
    orders().to_csv("t.csv", index=False)
    new = orders(seed=1).iloc[:, ::-1].rename(columns={"age": "AGE"})
    new.loc[0, ["plan'", "amount"]] = "never seen", "6.499,5"
    new.loc[1, "day"] = "01/01/2030"
    new.to_csv("new.csv", index=False, sep=";")
    assert_agrees(train("data=table", "data.path=t.csv", *SHORT), "new.csv")
    assert bare("example.py")[0].split()[0] in ("größer", "small")
    assert Path("shipped/requirements.txt").read_text().split() == ["numpy", "onnxruntime>=1.20"]
    with pytest.raises(ValueError, match=r"Row 0 .*'12\.5' is not a number with a decimal comma"):
        Model("shipped").predict([new.iloc[1].to_dict() | {"amount": "12.5"}])
    with pytest.raises(ValueError, match=r"lacks the columns \['day'\]"):
        Model("shipped").predict(new.drop(columns="day").to_dict("records"))


@pytest.mark.parametrize(
    ("notation", "cells"),
    [
        (
            "point",
            [
                "1,234.5",
                "(12)",
                "3-",
                "−4e2",
                "$ 5",
                "7%",
                "1 000",
                "N/A",
                "",
                "#DIV/0!",
                ".5",
                "１２",
                "inf",
            ],
        ),
        ("comma", ["1.234,5", "0,25", "1'000", "-", "12"]),
        ("ymd", ["2024-03-01", "2024/3/1 10:30", "2024-03-01T23:59:00"]),
        ("mdy", ["03/01/2024", ""]),
        ("dby", ["1 Mar 2024", "01-mar-2024"]),
        ("moment", ["2024-03-01 10:30:05", "2024-03-01T10:30:00+02:00", "2024-03-01T10:30:00Z"]),
    ],
)
def test_the_shipped_script_reads_numbers_as_training_does(notation, cells):
    np.testing.assert_equal(
        [read_number(cell, notation) for cell in cells], numbers_as(pa.array(cells), notation).values
    )


def write_texts():
    random = np.random.default_rng(0)
    texts = [
        " ".join(random.choice(["the", "cat", "dog", "Cat"], size))
        for size in [600, *random.integers(2, 30, 59)]
    ]
    frame = pd.DataFrame({"text": texts, "stars": random.integers(5, size=60), "label": ["x", "y"] * 30})
    frame.to_csv("t.csv", index=False)
    return frame


@pytest.mark.slow
@pytest.mark.parametrize("fast", [True, False])
def test_text_beside_a_number(tmp_path, monkeypatch, fast):
    monkeypatch.setattr("plc_lightning.data.embeddings.pretrained.has_fast_bf16", lambda _: False)
    frame = write_texts()
    frame.assign(text=frame.text.mask(frame.index == 3)).to_csv("new.csv", index=False)
    plain, e5 = (write_text_encoder(tmp_path / name) for name in ("plain", "e5-small-v2"))
    allow_eight_bits(monkeypatch, *[plain, e5] * fast)
    encoder = f"data.encoder='{plain}+{e5}+char-ngrams'"
    assert_agrees(train("data=table", "data.path=t.csv", "data.text_column=text", encoder, *SHORT), "new.csv")


@pytest.mark.slow
def test_other_weights_under_the_encoder_s_name_neither_predict_nor_export(tmp_path, capsys):
    write_texts()
    folder = Path(write_text_encoder(tmp_path / "encoder"))
    run = train("data=table", "data.path=t.csv", "data.text_column=text", f"data.encoder={folder}", *SHORT)
    (folder / "scores.json").write_text("{}")
    assert len(predict(run, "t.csv")) == 60
    weights = load_file(folder / "model.safetensors")
    save_file({name: -each for name, each in weights.items()}, folder / "model.safetensors")
    with pytest.raises(InputError, match="has changed since it made the features"):
        predict(run, "t.csv")
    assert main([str(run), "--out", "model"]) == 2 and "has changed" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["modernbert", "gemma3_text", "qwen3"])
def test_an_encoder_of_another_family_is_right_on_long_texts(tmp_path, monkeypatch, kind):
    monkeypatch.setattr("plc_lightning.data.embeddings.pretrained.has_fast_bf16", lambda _: False)
    write_texts()
    encoder = f"data.encoder={write_text_model(tmp_path / 'encoder', kind)}"
    assert_agrees(train("data=table", "data.path=t.csv", "data.text_column=text", encoder, *SHORT), "t.csv")


@pytest.mark.slow
def test_an_encoder_whose_graph_is_right_on_short_texts_only_is_refused(tmp_path, monkeypatch):
    folder, trace = write_text_model(tmp_path / "encoder", "modernbert"), TextEncoder.write_graph

    def without_a_window(encoder, path):
        encoder.has_eight_bits = True  # Such encoders are traced without a mask.
        trace(encoder, path)

    monkeypatch.setattr(TextEncoder, "write_graph", without_a_window)
    with pytest.raises(InputError, match="other results in ONNX"):
        write_text_encoder_files(tmp_path, "text", TextColumn("text", str(folder)))


@pytest.mark.slow
@pytest.mark.parametrize("options", [("data.encoder=encoder",), ("model=hf_text", "model.name=encoder")])
def test_a_tokenizer_that_is_written_in_python_trains_and_is_not_exported(tmp_path, capsys, options):
    write_texts()
    write_python_tokenizer(tmp_path / "encoder")
    run = train("data=table", "data.path=t.csv", "data.text_column=text", *options, *SHORT)
    assert main([str(run), "--out", "shipped"]) == 2
    assert "(BertJapaneseTokenizer) runs only inside transformers" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "own"),
    [
        ("dinov2_with_registers", {"image_size": 518, "patch_size": 14}),
        ("dinov3_vit", {"num_register_tokens": 0}),
        ("dinov3_vit", {"num_register_tokens": 4}),
    ],
)
def test_newer_image_encoders(tmp_path, kind, own):
    from transformers import AutoConfig, AutoModel

    folder, sizes = write_dinov2(tmp_path / "encoder"), {"num_hidden_layers": 1, "num_attention_heads": 2}
    config = AutoConfig.for_model(
        kind, hidden_size=16, intermediate_size=16, initializer_range=0.3, **sizes, **own
    )
    AutoModel.from_config(config).save_pretrained(folder)
    write_image_encoder(tmp_path, "images", ImageColumn("path", str(folder), 224))
    pixels = torch.randint(256, (1, 3, 224, 224), dtype=torch.uint8)
    (found,) = open_graph(tmp_path / "images.onnx").run(None, {"pixels": pixels.numpy()})
    np.testing.assert_allclose(found, ImageEncoder(folder, "cpu").in_float32()(pixels), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bert", "modernbert", "qwen3"])
def test_a_fine_tuned_text_model(tmp_path, kind):
    write_texts()
    folder = (
        write_text_encoder(tmp_path / kind) if kind == "bert" else write_text_model(tmp_path / kind, kind)
    )
    model = ("model=hf_text", f"model.name={folder}", "optim.lr=0.01")
    assert_agrees(train("data=table", "data.path=t.csv", "data.text_column=text", *model, *SHORT), "t.csv")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["scratch", "frozen", "timm"])
def test_images(tmp_path, kind, monkeypatch):
    allow_eight_bits(monkeypatch, tmp_path / "encoder")
    write_class_folders(tmp_path / "pets")
    options = {
        "scratch": lambda: ("data.size=16", "model.width=4"),
        "frozen": lambda: (f"data.encoder={write_dinov2(tmp_path / 'encoder')}", "model=linear"),
        "timm": lambda: (
            "model=timm",
            f"model.name={write_timm_resnet(tmp_path / 'encoder')}",
            "model.size=32",
        ),
    }[kind]()
    random, paths = np.random.default_rng(0), [f"{row}.{'png' if row % 2 else 'jpg'}" for row in range(8)]
    for row, path in enumerate(paths):
        Image.fromarray(random.integers(30 * row + 20, size=(90, 400, 3 + row % 2), dtype=np.uint8)).save(
            path
        )
    assert_agrees(train("data=folder", "data.path=pets", *options, *SHORT), paths, *paths)
    assert len(bare("example.py", paths[0])) == 1


def test_stored_features_and_a_folder_that_is_never_replaced(capsys):
    np.save("x.npy", np.random.default_rng(0).normal(5, 3, size=(150, 6)))
    orders().to_csv("t.csv", index=False)
    run = train("data=table", "data.path=t.csv", "data.features=x.npy", *SHORT)
    assert_agrees(run, "x.npy")
    assert main([str(run), "--out", "shipped"]) == 2
    assert "nothing is replaced" in capsys.readouterr().err


def test_a_network_whose_steps_depend_on_its_input_is_refused(monkeypatch, capsys):
    orders().to_csv("t.csv", index=False)
    run = train("data=table", "data.path=t.csv", *SHORT)
    monkeypatch.setattr(torch.nn.ReLU, "forward", lambda _, x: x * float(x.sum() % 1 + 1) ** 4)
    assert main([str(run), "--out", "shipped"]) == 2
    assert "other results in ONNX" in capsys.readouterr().err
    assert sorted(path.name for path in Path().iterdir()) == ["runs", "t.csv"]


def test_an_operator_that_onnx_lacks_is_named_in_one_line(monkeypatch, capfd):
    orders().to_csv("t.csv", index=False)
    run = train("data=table", "data.path=t.csv", *SHORT)
    monkeypatch.setattr(torch.nn.ReLU, "forward", lambda _, x: x.abs().add(1).lgamma())
    capfd.readouterr()
    assert main([str(run), "--out", "shipped"]) == 2
    (line,) = "".join(capfd.readouterr()).splitlines()
    assert "lgamma" in line and "Use plc-predict" in line
