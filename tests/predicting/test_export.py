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
from tiny_encoders import allow_eight_bits, write_dinov2, write_text_encoder, write_timm_resnet

from plc_lightning import predict
from plc_lightning.cli.export import main
from plc_lightning.data.files.numerals import numbers_as
from plc_lightning.predicting.export.standalone import Model, read_number

BARE = """
import runpy, sys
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
    new.loc[0, ["plan'", "amount"]] = "never seen", "99.999.999,5"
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
        ("moment", ["2024-03-01 10:30:05", "2024-03-01T10:30:00+02:00"]),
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
def test_a_fine_tuned_text_model(tmp_path):
    write_texts()
    model = ("model=hf_text", f"model.name={write_text_encoder(tmp_path / 'encoder')}", "optim.lr=0.01")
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
