from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from cleaning_cases import clean_pets, read_csv, scripted, summary, write_blobs  # noqa: F401
from PIL import Image
from scipy.sparse import csr_matrix

from plc_lightning import clean_labels
from plc_lightning.cleaning.faults.outliers import Outliers
from plc_lightning.cleaning.folder.findings_file import load_findings
from plc_lightning.cleaning.rows.corrected_table import FAULT_COLUMNS, RESULT_COLUMNS
from plc_lightning.data.embeddings import encoding
from plc_lightning.data.images import open_image
from plc_lightning.errors import InputError

with_script = pytest.mark.usefixtures("scripted")


@pytest.mark.slow
def test_features_that_say_nothing_change_nothing_and_still_give_a_ranking(caplog):
    write_blobs("trees.csv")
    clean_labels("trees.csv")
    assert "hardly tell" not in caplog.text
    table = clean_labels("trees.csv", features=np.random.default_rng(0).normal(size=(300, 8)), out="out")
    assert not table.changed.any()
    assert len({row["label_quality"] for row in read_csv("out/corrected.csv")}) > 290
    (note,) = summary()["notes"]
    assert "hardly tell 'ash', 'elm', 'oak' from" in note and note in caplog.text


@with_script
def test_labels_that_are_mostly_their_own_class_get_a_warning(caplog):
    clean_labels(np.zeros((7, 2)), list("aabcdef"))
    assert "too small to judge. Is 'label' the labels' column?" in caplog.text


@pytest.mark.slow
def test_the_real_method_corrects_a_table():
    true = write_blobs("trees.csv")
    table = clean_labels("trees.csv")
    assert table.corrected_label.tolist() == true
    assert table.changed.sum() == 30
    assert [path.name for path in Path().iterdir()] == ["trees.csv"]


@with_script
def test_every_status_in_a_worked_case():
    table = clean_pets(trusted=pd.DataFrame({"id": ["p7"], "label": ["cat"]}))
    assert [line.rsplit(",", 3)[0] for line in Path("out/corrected.csv").read_text().splitlines()] == [
        "id,label,given_label,corrected_label,changed,suggested_label,confidence,label_quality,status",
        "p0,cat,cat,cat,False,cat,0.99,0.99,kept",
        "p1,cat,cat,dog,True,dog,0.7,0.3,corrected",
        "p2,dog ,dog ,dog,False,dog,0.9,0.9,kept",
        "p3,dog,dog,cat,True,cat,0.95,0.05,corrected",
        "p4,dog,dog,dog,False,cat,0.4,0.6,uncertain",
        "p5,,,dog,True,dog,0.3,,unlabelled",
        "p6,emu,emu,emu,False,cat,0.99,0.01,class_too_small",
        "p7,cat,cat,cat,False,dog,0.8,0.2,trusted",
    ]
    assert table.id[table.changed].tolist() == ["p1", "p3", "p5"]
    assert (summary()["format_version"], summary()["changed"], summary()["status"]["corrected"]) == (4, 3, 2)
    assert summary()["classes"][1] == {"label": "dog", "given": 3, "lost": 1, "gained": 2, "final": 4}


@with_script
def test_a_confidence_exactly_on_the_threshold_changes_the_label():
    assert clean_pets(min_confidence=0.7).status[1] == "corrected"
    assert clean_pets(min_confidence=0.7001).status[1] == "uncertain"


@with_script
def test_labels_and_cells_come_back_as_typed():
    labels = ["NA", "None", "007", "7", "猫", "1.50", "-1"] * 2
    rows = [f'0{n};1,50;"a\r\nb ""c""";{label}' for n, label in enumerate(labels)]
    Path("t.csv").write_bytes("\n".join(["id;price;note;Label", *rows]).encode())
    table = clean_labels("t.csv", features=np.zeros((14, 2)), out="out")
    for result in (table, pd.DataFrame(read_csv("out/corrected.csv"))):
        assert result.corrected_label.tolist() == result.Label.tolist() == labels
        assert result.iloc[3, :3].tolist() == ["03", "1,50", 'a\r\nb "c"']


@with_script
def test_whole_numbers_from_parquet_never_gain_a_point():
    pd.DataFrame({"n": pd.array([2**60 + 1, None, 3], "Int64"), "label": [1, np.nan, 2]}).to_parquet(
        "t.parquet"
    )
    table = clean_labels("t.parquet", features=np.zeros((3, 2)), out="out")
    assert table.n[0] == 2**60 + 1
    rows = [(row["n"], row["label"], row["corrected_label"]) for row in read_csv("out/corrected.csv")]
    assert rows == [(str(2**60 + 1), "1", "1"), ("", "", "1"), ("3", "2", "2")]


@with_script
def test_a_data_frame_keeps_its_index_and_types_and_is_not_changed():
    frame = pd.DataFrame({0: [1.5, 2, 7], "status": [True, False, False]}, index=["x", "x", "z"])
    before = frame.copy()
    table = clean_labels(frame, pd.Series([7, 8, 8]))
    assert table.columns.tolist() == [0, "status_2", "label", *RESULT_COLUMNS, *FAULT_COLUMNS]
    pd.testing.assert_frame_equal(table.iloc[:, :2], before.rename(columns={"status": "status_2"}))
    assert table.given_label.tolist() == ["7", "8", "8"]
    table.iloc[0, 0] = 99
    pd.testing.assert_frame_equal(frame, before)


@with_script
@pytest.mark.parametrize("wrap", [np.array, torch.tensor, list, lambda x: torch.tensor(x).bfloat16()])
def test_arrays_tensors_and_lists_give_one_table(wrap):
    table = clean_labels(wrap([[0, 1], [1, 1], [1, 1], [1, 1]]), wrap([3, 3, 10, 10]))
    assert table.corrected_label.tolist() == ["3", "10", "10", "10"]
    assert table.columns.tolist() == ["row", "label", *RESULT_COLUMNS, *FAULT_COLUMNS]


@with_script
def test_a_sparse_matrix_is_features():
    assert clean_labels(csr_matrix([[0, 1], [1, 1], [1, 1]]), list("aab")).changed.tolist() == [
        False,
        True,
        False,
    ]


@with_script
@pytest.mark.parametrize("label_column", ["label", "corrected_label"])
def test_cleaning_a_corrected_file_again_keeps_the_old_results_but_does_not_learn_from_them(label_column):
    write_blobs("trees.csv")
    first = clean_labels("trees.csv", out="one")
    second = clean_labels("one/corrected.csv", out="two", label_column=label_column)
    assert second.status_2.tolist() == first.status.tolist()
    assert second.given_label.tolist() == first[label_column].tolist()
    assert load_findings(Path("two/findings.parquet")).display.shown_columns == ["height", "girth", "age"]


@with_script
def test_an_unreadable_image_is_named_kept_and_skipped(monkeypatch, caplog):
    def encode_images(paths, *_, **__):
        faults = {row: f"{path} is broken" for row, path in enumerate(paths) if "broken" in path}
        red = [0 if row in faults else open_image(path).getpixel((0, 0))[0] for row, path in enumerate(paths)]
        return torch.tensor([[value / 255, 0.9] for value in red]), faults

    monkeypatch.setattr(encoding, "encode_images", encode_images)
    monkeypatch.setattr(encoding, "encode_captions", lambda *_: None)
    for name, colour in {"blue/1": "blue", "blue/2": "red", "red/3": "red", "red/4": "red"}.items():
        Path("photos", name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (300, 150), colour).save(f"photos/{name}.png")
    Path("photos/red/0broken.png").touch()
    table = clean_labels("photos", out="out").set_index("path")
    assert table.status.tolist() == ["kept", "corrected", "unreadable", "kept", "kept"]
    assert table.loc["red/0broken.png", ["corrected_label", "suggested_label"]].tolist() == ["red", ""]
    assert "red/0broken.png is broken" in caplog.text
    assert list(load_findings(Path("out/findings.parquet")).display.thumbnails) == [0, 1, 3, 4]


@with_script
def test_a_row_without_text_is_skipped(monkeypatch):
    monkeypatch.setattr(encoding, "encode_texts", lambda texts, *_, **__: torch.zeros(len(texts), 2))
    table = clean_labels(["so good", " ", "very bad", "quite fine"], ["a", "b", "b", "a"])
    assert table.status.tolist() == ["kept", "unreadable", "class_too_small", "kept"]
    with pytest.raises(InputError, match="fewer than two classes"):
        clean_labels(["so good", " ", "quite fine"], ["a", "b", "a"])


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["nowhere.csv"], {}, "does not exist"),
        (["trees.csv"], {"min_confidence": 90}, "from 0 to 1"),
        (["trees.csv"], {"min_confidence": float("nan")}, "from 0 to 1"),
        (["trees.csv"], {"label_column": "height"}, "Nearly every label is unique"),
        (["trees.csv"], {"features": np.zeros((5, 2))}, r"shape \(5, 2\), but trees.csv has 30 rows"),
        (["trees.csv"], {"features": np.full((30, 2), np.nan)}, "NaN"),
        (["trees.csv"], {"features": "objects.npy"}, "Pickled objects are never loaded"),
        (["trees.csv"], {"encoder": "some/model"}, "needs images or text"),
        (["trees.csv", ["a"]], {}, "holds its own labels"),
        (["objects.npy"], {}, "--features objects.npy"),
        ([np.zeros((3, 2))], {}, "needs its labels"),
        ([np.zeros((3, 2)), [0, 1]], {}, "3 rows but 2 labels"),
        ([np.zeros((3, 2)), np.eye(3)], {}, "one label a row"),
        ([np.zeros((3, 2)), ["a", "a", None]], {}, "Two or more classes"),
        ([pd.DataFrame({"y": [1, 2]}), "y"], {}, "give `label_column`"),
        ([{"a": 1}, [0]], {}, "Cannot clean this dict"),
        (["trees.csv"], {"device": "quantum"}, "device 'quantum' is unknown"),
        (["trees.csv"], {"export": "trees.csv"}, "must stay as it is"),
        (["trees.csv"], {"export": "out/corrected.csv"}, "must stay as it is"),
        (["trees.csv"], {"votes": 3}, "`votes` is a file or a data frame"),
        ([], {}, "Give the data"),
        ([""], {}, "A path is empty"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(arguments, options, message):
    write_blobs("trees.csv", rows=30)
    np.save("objects.npy", np.array([{}] * 30))
    with pytest.raises(InputError, match=message):
        clean_labels(*arguments, out="out", **options)
    assert not list(Path().glob("out/[!.]*"))


@with_script
def test_a_test_split_is_reported_on_and_changed_only_when_asked():
    frame = pd.DataFrame({"split": ["train", "val", "test", "test", "test"], "label": [*"aaab", None]})
    table = clean_labels(frame, features=np.array([[1, 0.9]] * 5), out="out")
    assert table.status.tolist() == ["corrected", "test_split", "test_split", "class_too_small", "test_split"]
    assert table.corrected_label.tolist() == [*"baab", ""]
    assert table.suggested_label.tolist() == [*"bbbbb"]
    assert clean_labels("out", change_test_rows=True).corrected_label.tolist() == [*"bbbbb"]
    assert clean_labels("out", min_confidence=0.8).corrected_label.tolist() == [*"bbbbb"]


def test_duplicates_and_a_row_that_fits_no_class_are_reported(scripted, monkeypatch):
    def last_is_outlier(near, *_):
        return Outliers(np.arange(40) / 40, np.arange(40) == 39)

    monkeypatch.setattr("plc_lightning.cleaning.faults.outliers.find_outliers", last_is_outlier)
    features = np.random.default_rng(0).random((40, 6))
    features[:, -1], features[5], features[30] = 0.9, features[3], features[21]
    features[[3, 5, 21, 30], -1] = 0.9
    table = clean_labels(features, ["a", "b"] * 20, out="out")
    assert table.duplicate_group.dropna().to_dict() == {21: 0, 30: 0, 3: 1, 5: 1}
    assert table.loc[39, ["status", "corrected_label", "suggested_label"]].tolist() == ["outlier", "b", "a"]
    copies = scripted[0][0].copies
    assert copies[3] == copies[5] != copies[21] == copies[30]
    assert (summary()["outliers"], summary()["duplicates"]["groups_whose_labels_disagree"]) == (1, 1)


def test_text_columns_other_columns_and_descriptions_all_reach_the_estimator(scripted, monkeypatch):
    def encode_texts(texts, *_, **__):
        return torch.tensor([[1.0 * ("purr" in text), 1.0 * ("bark" in text)] for text in texts]) + 0.01

    monkeypatch.setattr(encoding, "encode_texts", encode_texts)
    frame = pd.DataFrame(
        {"title": ["it purrs", "it barks", "", "a bark"], "body": ["purr", "bark", "a", "b"]}
    )
    frame = frame.assign(kilos=[4.5, 20.5, 3.2, 31], label=[0, 1, 0, 1])
    table = clean_labels(frame, text_column=["title", "body"], classes={0: "they purr", 1: "they bark"})
    ((evidence, _),) = scripted
    # Each column has the two English encoders.
    assert (len(evidence.embeddings), evidence.columns.shape) == (4, (4, 1))
    assert evidence.name_scores[[0, 1, 3]].argmax(1).tolist() == [0, 1, 1]
    assert "unreadable" not in set(table.status)


@with_script
def test_descriptions_that_no_encoder_reads_are_not_dropped_in_silence(caplog):
    clean_pets(classes={"cat": "a small feline", "dog": "a canine"})
    assert "descriptions are not used. Name the encoder that made the features" in caplog.text


@with_script
def test_tags_are_corrected_checked_and_exported(monkeypatch):
    def estimate_tags(evidence, tags, seed):
        return np.pad(evidence.embeddings[0], [(0, 0), (0, tags.shape[1] - 3)]).astype(float)

    monkeypatch.setattr("plc_lightning.cleaning.estimator.tag_model.estimate_tags", estimate_tags)
    Path("t.csv").write_text("id,label\n0,a|b\n1,c\n2,\n3,b|a\n4,a\n")
    features = [[0.9, 0.1, 0.8], [0.6, 0, 1], [0, 0, 0.1], [1, 1, 0], [0.1, 0, 0]]
    options = {"features": features, "tag_separator": "|", "out": "out", "min_confidence": 0.7}
    table = clean_labels("t.csv", **options)
    assert table.given_label.tolist() == ["a|b", "c", "", "b|a", "a"]
    assert table.corrected_label.tolist() == ["a|c", "c", "", "b|a", ""]
    assert table.status.tolist() == ["corrected", "uncertain", "kept", "kept", "corrected"]
    assert table[["missing_tags", "wrong_tags"]][:2].to_numpy().tolist() == [["c", "b"], ["a", ""]]
    assert summary()["tags"] == {"missing": 2, "wrong": 2}
    Path("trusted.csv").write_text('id,label\n0,"[""new"",""b""]"\n1,[]\n2,a|c\n')
    table = clean_labels("out", trusted="trusted.csv", export="clean.csv")
    assert table.corrected_label.tolist() == ["b|new", "", "a|c", "b|a", ""]
    assert [row["label"] for row in read_csv("clean.csv")] == table.corrected_label.tolist()
    assert clean_labels("t.csv", **options).corrected_label.tolist() == table.corrected_label.tolist()


@with_script
def test_no_note_names_a_column_that_the_user_never_gave():
    clean_labels(labels=[0, 1, 0, 1], pred_probs=np.eye(2)[[0, 1, 1, 1]], out="out")
    assert summary()["notes"] == []


@pytest.mark.slow
def test_a_class_that_only_the_checks_name_is_not_said_to_go_unchecked(caplog):
    blobs = np.arange(90) % 3
    features = 8 * np.eye(3)[blobs] + np.random.default_rng(0).normal(size=(90, 3))
    table = clean_labels(
        features, blobs.clip(max=1), trusted=pd.DataFrame({"row": range(30), "label": blobs[:30]})
    )
    assert (table.corrected_label[blobs == 2] == "2").mean() > 0.9
    assert "hardly tell" not in caplog.text
