import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from image_trees import write_class_folders
from table_forms import noisy_frame
from tiny_encoders import write_dinov2, write_text_encoder

from plc_lightning import clean_labels
from plc_lightning.data.datasets.folder import read_folder
from plc_lightning.data.datasets.frozen_features import with_encoded_images, with_stored_features
from plc_lightning.data.datasets.table import read_table_data
from plc_lightning.data.embeddings import defaults, encoders, encoding
from plc_lightning.data.features import pipeline
from plc_lightning.errors import InputError
from plc_lightning.predicting.new_rows import read_new_rows
from plc_lightning.runs.model_file import ModelFile
from plc_lightning.runs.run_folder import MODEL, RunFolder


def new_rows(record, path, **options):
    folder = RunFolder(Path(tempfile.mkdtemp(dir=".")))
    ModelFile.of(record).write(folder)
    return read_new_rows(ModelFile.parse(folder.read(MODEL)), path, **options)


def assert_as_in_training(record, rows):
    for split in record.splits.values():
        inputs = torch.stack([rows.inputs[row] for row in split.rows.tolist()])
        torch.testing.assert_close(inputs, torch.stack(list(split.inputs)), atol=1e-3, rtol=0)


def with_text():
    frame = noisy_frame()[0]
    return frame.assign(
        text=[f"the {'cat ' * (n % 3)}dog the {'dog ' * (n % 2)}{n or ''}" for n in range(90)]
    )


def test_new_rows_need_no_labels_and_may_have_another_format_and_order_of_columns():
    frame = noisy_frame()[0]
    frame.to_csv("t.csv", sep=";", decimal=",", index=False)
    frame.drop(columns="label").iloc[:, ::-1].to_json("new.json", orient="records")
    record = read_table_data("t.csv")
    rows = new_rows(record, "new.json")
    assert_as_in_training(record, rows)
    assert rows.keys.to_pydict() == {"id": frame.id.tolist()}
    frame.drop(columns="y").to_csv("new.csv")
    with pytest.raises(InputError, match="no column 'y'"):
        new_rows(record, "new.csv")


def test_gaps_and_categories_that_training_never_saw_are_told(caplog):
    frame = noisy_frame()[0]
    frame.to_csv("t.csv", index=False)
    record = read_table_data("t.csv")
    caplog.clear()
    new_rows(record, "t.csv")
    assert not caplog.text
    frame.head(3).assign(x=["1", "NA", ""], colour=["#ff0000", "#00ff00", "blue"]).to_csv("new.csv")
    assert not new_rows(record, "new.csv").unreadable
    assert "'x' has no number in 2 of 3 rows, first in row 1" in caplog.text
    assert "'colour' has a value that no training row has in 1 of 3 rows, first in row 2" in caplog.text


def test_stored_features_are_standardised_as_in_training():
    noisy_frame()[0].to_csv("t.csv", index=False)
    np.save("x.npy", np.random.default_rng(0).normal(5, 3, (90, 4)))
    record = with_stored_features(read_table_data("t.csv", _features="x.npy"), Path("x.npy"))
    assert_as_in_training(record, new_rows(record, "x.npy"))
    assert new_rows(record, "t.csv", features=Path("x.npy")).keys.column_names == ["id"]
    assert [*new_rows(record, np.load("x.npy")[:3] * [[1], [1000], [2]]).far] == [1]


def test_a_model_that_reads_text_gets_it_unencoded():
    with_text().to_csv("t.csv", index=False)
    record = read_table_data("t.csv", _raw_texts=True)
    texts = new_rows(record, "t.csv").texts
    assert record.val.texts == [texts[row] for row in record.val.rows]
    assert texts[0] == ("the dog the", "colour: #ff0000")
    assert record.train.inputs.shape == (len(record.train.labels), 0)
    assert set(record.train.texts).isdisjoint(record.val.texts)


def test_new_images_may_lie_loose_or_be_named_in_a_table():
    record = read_folder(write_class_folders(Path("photos")), size=16)
    rows = new_rows(record, "photos")
    assert_as_in_training(record, rows)
    assert rows.transform == record.transform
    Path("photos/cat/broken.png").touch()
    assert len(new_rows(record, "photos/cat").unreadable) == 1
    names = rows.keys["path"].to_pylist()
    Path("t.csv").write_text("\n".join(["file,label", *(f"photos/{name},{name[0]}" for name in names)]))
    assert_as_in_training(record, new_rows(record, "t.csv"))
    record = read_table_data("t.csv", _raw_images=True)
    assert_as_in_training(record, new_rows(record, "t.csv"))


@pytest.mark.slow
def test_text_and_columns_are_trained_on_together_and_encoded_alike_later(tmp_path):
    with_text().to_csv("t.csv", index=False)
    record = read_table_data("t.csv", _encoder=str(write_text_encoder(tmp_path / "encoder")))
    assert record.train.inputs.shape == (72, 16 + 4)
    assert record.train.inputs[:, :18].mean(0).abs().max() < 1e-3
    assert_as_in_training(record, new_rows(record, "t.csv"))


@pytest.mark.slow
def test_encoded_images_are_encoded_alike_later(tmp_path):
    record = read_folder(write_class_folders(Path("photos")), size=16)
    record = with_encoded_images(record, str(write_dinov2(tmp_path / "encoder")))
    assert_as_in_training(record, new_rows(record, "photos"))


def test_a_frame_of_mixed_types_is_read_like_a_file():
    frame = noisy_frame()[0]
    frame.to_csv("t.csv", index=False)
    record = read_table_data("t.csv")
    mixed = frame.assign(x=[str(cell) if row % 2 else cell for row, cell in enumerate(frame.x)])
    assert_as_in_training(record, new_rows(record, mixed))


@pytest.mark.slow
def test_a_missing_text_gets_the_mean_features_and_only_an_empty_row_is_unreadable():
    frame = with_text()
    frame.loc[3, "text"] = ""
    frame.to_csv("t.csv", index=False)
    rows = new_rows(read_table_data("t.csv", _encoder="char-ngrams"), "t.csv")
    assert not rows.unreadable and not rows.inputs[3, :1024].any()
    frame[["text", "label"]].to_csv("t.csv", index=False)
    assert list(new_rows(read_table_data("t.csv", _encoder="char-ngrams"), "t.csv").unreadable) == [3]
    assert clean_labels("t.csv", encoder="char-ngrams").status.eq("unreadable").idxmax() == 3


def test_cleaning_training_and_prediction_ask_for_the_same_encoder_in_the_same_way(monkeypatch):
    asked = []

    def encode_texts(texts, *arguments, **options):
        asked.append((*arguments, *options.items()))
        return torch.from_numpy(encoding.ngram_features(texts))

    monkeypatch.setattr(encoding, "encode_texts", encode_texts)
    monkeypatch.setattr(pipeline, "identified", lambda medium: medium)
    texts = [f"{word} วันนี้อากาศดีมาก {row}" for row in range(30) for word in ("แมวร้องเหมียว", "สุนัขเห่าเสียงดัง")]
    pd.DataFrame({"text": texts, "label": ["0", "1"] * 30}).to_csv("t.csv", index=False)
    clean_labels("t.csv")
    new_rows(read_table_data("t.csv"), texts)
    assert asked == [(defaults.MULTILINGUAL_TEXT_ENCODER, "auto", ("fast", True), ("whole", True))] * 3


@pytest.mark.slow
def test_training_encodes_nothing_that_cleaning_has(tmp_path, monkeypatch):
    with_text().to_csv("t.csv", index=False)
    encoder = str(write_text_encoder(tmp_path / "encoder"))
    monkeypatch.setenv("PLC_CACHE", str(tmp_path / "cache"))
    clean_labels("t.csv", encoder=encoder)
    monkeypatch.delattr(encoders.TextEncoder, "__call__")
    assert read_table_data("t.csv", _encoder=encoder).train.inputs.shape == (72, 16 + 4)


def test_new_numbers_are_read_as_they_are_written_or_not_at_all():
    random = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(60) * 5, "D")
    frame = pd.DataFrame(
        {"price": random.integers(1000, 3000, 60), "x": random.random(60).round(2), "label": [*"ab"] * 30}
    )
    frame.assign(day=days.strftime("%d/%m/%Y")).to_csv("t.csv", index=False)
    record, frame = read_table_data("t.csv"), frame.assign(day=days.strftime("%Y-%m-%d"))
    german = frame.assign(price=frame.price.map("{:,}".format).str.replace(",", "."))
    german.to_csv("new.csv", sep=";", decimal=",", index=False)
    assert new_rows(record, "new.csv").inputs.equal(new_rows(record, "t.csv").inputs)
    frame.assign(price=frame.price.astype(str) + " kg").to_csv("new.csv", index=False)
    with pytest.raises(InputError, match=r"line 2, has '\d+ kg' in 'price'"):
        new_rows(record, "new.csv")
    frame.assign(x=frame.x.astype(str).mask(frame.index == 4, "oops")).to_csv("new.csv", index=False)
    assert [*new_rows(record, "new.csv").unreadable] == [4]
