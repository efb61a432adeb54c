"""No class is judged by the figures of another."""

import logging

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import f1_score

from plc_lightning import clean_labels

NAMES = np.array(["cat", "dog", "fox", "owl"], dtype=object)


def clouds(sizes, distances, seed=0):
    random = np.random.default_rng(seed)
    true = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    points = random.normal(size=(len(true), 6)) + np.eye(6)[true] * np.array(distances)[true, None]
    return pd.DataFrame(points).add_prefix("x"), NAMES[true], random


def cleaned(frame, given, checks=None):
    trusted = checks and pd.DataFrame({"row": [*checks], "label": [*checks.values()]})
    return clean_labels(frame.assign(label=given), trusted=trusted).corrected_label.to_numpy()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_noise_between_large_clear_classes_does_not_wipe_out_a_rare_one_that_overlaps(seed):
    frame, true, random = clouds([600, 500, 40], [5, 0, 2.2], seed)
    swapped = (random.random(len(true)) < 0.2) & (true != "fox")
    given = np.where(swapped, np.where(true == "cat", "dog", "cat"), true)
    after = cleaned(frame, given)
    assert (after == true).mean() > 0.97
    assert f1_score(true == "fox", after == "fox") > 0.9


@pytest.mark.parametrize("every", [5, 20])
def test_errors_that_run_one_way_are_mended(every):
    frame, true, _ = clouds([190, 190], [6, 6])
    given = true.copy()
    given[np.flatnonzero(true == "cat")[::every]] = "dog"
    assert (cleaned(frame, given) != true).sum() <= 1


@pytest.mark.slow
def test_errors_that_run_one_way_in_real_measurements_are_mended():
    frame, true = load_breast_cancer(return_X_y=True, as_frame=True)
    true = true.to_numpy().astype(str)
    given = true.copy()
    given[np.flatnonzero(true == "0")[::5]] = "1"
    assert (given != true).sum() == 43
    assert (cleaned(frame, given) != true).sum() <= 12


@pytest.mark.slow
def test_a_new_class_takes_its_own_cluster_and_leaves_the_rest_of_the_old_one():
    frame, true, _ = clouds([90] * 4, [4] * 4)
    given = np.where(true == "owl", "cat", true)
    after = cleaned(frame, given, dict.fromkeys(np.flatnonzero(true == "owl")[:10], "owl"))
    assert (after == "cat")[true == "cat"].mean() > 0.9
    assert (after == "owl")[true == "owl"].mean() > 0.85


@pytest.mark.parametrize("checks", [5, 30])
def test_a_mistyped_check_renames_no_other_row_and_is_reported(checks, caplog):
    frame, true, random = clouds([100] * 3, [4] * 3)
    given = np.where(random.random(300) < 0.1, random.choice(NAMES[:3], 300), true)
    after = cleaned(frame, given, dict.fromkeys(np.flatnonzero(true == "dog")[:checks], "dogs"))
    assert (after == "dogs").sum() == checks
    assert "Only the checked rows get the new classes 'dogs'" in caplog.text


@pytest.mark.parametrize("seed", range(3))
def test_one_empty_cell_costs_at_most_one_fix(seed):
    frame, true, _ = clouds([30, 30], [5, 5], seed)
    given = true.copy()
    given[::10] = np.where(true[::10] == "cat", "dog", "cat")
    whole = (cleaned(frame, given) != true).sum()
    frame.iloc[7, 3] = np.nan
    assert (cleaned(frame, given) != true).sum() <= whole + 1 <= 2


def test_one_off_labels_are_corrected_and_a_small_class_that_lies_apart_is_kept():
    frame, true, _ = clouds([150, 150, 3], [5, 5, 7])
    slips = np.flatnonzero(true != "fox")[:12]
    given = true.copy()
    given[slips] = [f"{name}_problem_{row}" for row, name in zip(slips, true[slips], strict=True)]
    after = cleaned(frame, given)
    assert (after == true)[slips].sum() >= 10
    assert (after[true == "fox"] == "fox").all()


def test_small_classes_stay_where_the_features_say_nothing():
    frame, true, _ = clouds([150, 150, 2, 1], [0] * 4)
    assert (cleaned(frame, true) == true).all()


def test_the_terminal_names_the_classes_that_moved_much(caplog):
    frame, true, _ = clouds([100, 100, 100], [6] * 3)
    given = true.copy()
    given[np.flatnonzero(true == "cat")[:20]] = "dog"
    with caplog.at_level(logging.INFO):
        cleaned(frame, given)
    assert "80 → 100     'cat'" in caplog.text and "120 → 100     'dog'" in caplog.text
    assert "'fox'" not in caplog.text


def test_held_out_labels_and_checks_are_judged_but_teach_nothing():
    frame, true, random = clouds([100] * 3, [2.5] * 3)
    given = np.where(random.random(300) < 0.2, random.choice(NAMES[:3], 300), true)
    frame["split"] = np.repeat(["train", "val", "test"], [200, 40, 60])
    honest = clean_labels(frame.assign(label=given))
    checks = pd.DataFrame({"row": range(260, 300), "label": "cat"})
    scrambled = clean_labels(frame.assign(label=np.r_[given[:200], given[200:][::-1]]), trusted=checks)
    np.testing.assert_allclose(scrambled.label_quality[:200], honest.label_quality[:200], atol=1e-6)
    assert honest.label_quality[200:][(given != true)[200:]].mean() < 0.7 < honest.label_quality[200:].mean()
