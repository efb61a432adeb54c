"""With no flag: nothing leaks, nothing is misread, and nothing is forgotten."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cleaning_cases import summary, write_blobs

from plc_lightning import clean_labels
from plc_lightning.cleaning.folder.findings_file import load_findings
from plc_lightning.data.datasets.table import read_table_data
from plc_lightning.data.files.evidence.row_numbers import row_codes
from plc_lightning.errors import InputError


def blobs(rows=300):
    true = np.array(write_blobs("t.csv", rows))
    return pd.read_csv("t.csv"), true


@pytest.mark.parametrize("as_tags", [False, True])
def test_held_out_labels_neither_teach_nor_change(as_tags):
    frame, _ = blobs(500)
    if as_tags:
        random = np.random.default_rng(0)
        frame = pd.DataFrame(random.normal(size=(500, 2)), columns=["height", "age"])
        has = (frame.to_numpy() > 0) ^ (random.random((500, 2)) < 0.05)
        frame["label"] = [np.array(["tall", "old"])[row].tolist() for row in has]
    frame["split"] = np.repeat(["train", "val", "test"], [380, 60, 60])
    other = frame.label.where(frame.split == "train", frame.label.shift())
    first, second = (clean_labels(frame.assign(label=each)) for each in (frame.label, other))
    results = ["corrected_label", "label_quality", "outlier_score"]
    pd.testing.assert_frame_equal(first[results][:380], second[results][:380])
    assert first.changed[:380].sum() >= 15 and not first.changed[380:].any()


@pytest.mark.slow
def test_the_rows_of_one_patient_do_not_vouch_for_each_other():
    random, patient = np.random.default_rng(0), np.arange(600) // 6
    true = patient % 2
    points = random.normal(size=(100, 12))[patient] + 0.45 * random.normal(size=(600, 12))
    points[:, 0] += 5 * true
    frame = pd.DataFrame(points).add_prefix("x").assign(patient=patient, label=true ^ (patient % 9 == 0))

    def wrong(**options):
        return (clean_labels(frame, **options).corrected_label.astype(int) != true).sum()

    assert wrong() <= 18 < 50 < wrong(group_column=False, ignore_columns=["patient"])


@pytest.mark.slow
def test_spellings_are_one_class_unless_their_rows_differ():
    frame, true = blobs()
    sloppy = frame.label.where(frame.index % 4 > 0, frame.label.str.title() + ".")
    assert clean_labels(frame.assign(label=sloppy)).corrected_label.tolist() == true.tolist()
    for names in ({"ash": "Apple", "elm": "apple", "oak": "oak"}, {"ash": "a", "elm": "b", "oak": "A"}):
        frame.assign(label=frame.label.map(names)).to_csv("t.csv", index=False)
        assert clean_labels("t.csv").corrected_label.tolist() == [names[each] for each in true]
        assert set(read_table_data("t.csv").classes) == {*names.values()}
    grades = frame.label.str[0].where(frame.index % 4 > 0, frame.label.str[0].str.upper())
    assert set(clean_labels(frame.assign(label=grades)).corrected_label) == {*"aeo"}


@pytest.mark.slow
def test_a_folder_remembers_its_options_even_without_its_summary(caplog):
    frame, _ = blobs(90)
    frame.rename(columns={"label": "tree"}).to_csv("t.csv", index=False)
    clean_labels("t.csv", out="out", label_column="tree", ignore_columns=["age"], min_confidence=0.95)
    for again in ({"data": "out"}, {"data": "t.csv", "out": "out"}):
        Path("out/summary.json").unlink()
        with caplog.at_level(logging.INFO):
            clean_labels(**again)
        assert summary()["min_confidence"] == 0.95 and "age" not in summary()["judged_by"]
    assert "--label-column tree, --ignore-column age" in caplog.text
    clean_labels("t.csv", out="out", classes={"ash": "an ash tree"})
    with pytest.raises(InputError, match="was cleaned with --classes"):
        clean_labels("t.csv", out="out")


@pytest.mark.slow
def test_checks_by_number_never_land_on_other_rows():
    frame, true = blobs(90)
    clean_labels("t.csv", out="out")
    by_number = pd.DataFrame({"row": range(20), "label": true[:20]})
    as_downloaded = by_number.assign(
        row_code=row_codes(load_findings(Path("out/findings.parquet")).table.row_ids[:20])
    )
    order = frame.age.argsort()
    frame.iloc[order].to_csv("t.csv", index=False)
    with pytest.raises(InputError, match="they have moved"):
        clean_labels("t.csv", out="out", trusted=by_number)
    table = clean_labels("t.csv", trusted=as_downloaded)
    assert sorted(order[table.status == "trusted"]) == [*range(20)]
    assert table.corrected_label.tolist() == true[order].tolist()
    frame.assign(age=frame.age.mask(frame.index == 3, 0)).to_csv("t.csv", index=False)
    assert (clean_labels("t.csv", trusted=as_downloaded).status[:20] == "trusted").all()


@pytest.mark.slow
def test_a_mark_of_one_class_and_a_numbered_subject_are_no_features_and_a_bare_train_is_asked_about():
    frame, _ = blobs(120)
    table = clean_labels(frame.assign(is_ash=frame.label == "ash", subject=frame.index * 7 % 40))
    assert table.attrs["summary"]["judged_by"] == "the numeric columns 'height', 'girth', 'age'"
    frame["train"] = np.repeat(["yes", "no"], [90, 30])
    with pytest.raises(InputError, match="--split-column train"):
        clean_labels(frame)
    assert not clean_labels(frame, split_column="train").changed[90:].any()


@pytest.mark.slow
def test_dropped_rows_teach_no_more_than_deleted_ones():
    cluster = np.arange(360) // 90
    frame = pd.DataFrame(6 * np.eye(4)[cluster] + np.random.default_rng(0).normal(size=(360, 4))).add_prefix(
        "x"
    )
    labels = np.where(frame.index >= 280, 1, (cluster + (frame.index % 10 == 0) * (cluster < 3)) % 3)
    assert clean_labels(frame.assign(label=labels), out="out").changed[270:280].all()
    drops = pd.DataFrame({"row": range(280, 360), "label": "", "action": "drop"})
    assert not clean_labels("out", trusted=drops).changed[270:280].any()
    assert clean_labels("out", trusted=drops.assign(action="clear")).changed[270:280].all()
