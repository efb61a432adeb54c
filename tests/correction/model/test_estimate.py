from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score

from plc_lightning.correction.model.estimate import estimate_labels
from plc_lightning.correction.model.evidence import DEFAULT_MIN_CONFIDENCE, Evidence


def clusters(sizes, width=8, distance=5.0, seed=0):
    torch.manual_seed(seed)
    true = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes))
    return torch.randn(len(true), width) + distance * torch.eye(len(sizes), width)[true], true


def spoil(true, rate):
    classes = int(true.max()) + 1
    return torch.where(
        torch.rand(len(true)) < rate, (true + torch.randint_like(true, 1, classes)) % classes, true
    )


def judge(features, given, checked=None):
    checked = torch.full_like(given, -1) if checked is None else checked
    classes = int(given.maximum(checked).max()) + 1
    evidence = Evidence(classes, given.numpy(), checked.numpy(), (features.numpy(),))
    found = estimate_labels(evidence)
    names = ("suggested", "confidence", "label_quality", "judged")
    return SimpleNamespace(**{name: torch.from_numpy(getattr(found, name)) for name in names})


def corrected(features, given, checked=None):
    verdict = judge(features, given, checked)
    return torch.where(
        verdict.judged & (verdict.confidence >= DEFAULT_MIN_CONFIDENCE), verdict.suggested, given
    )


def share(mask):
    return float(mask.float().mean())


@pytest.mark.parametrize(("sizes", "width"), [([150] * 2, 4), ([600, 120, 30], 8), ([25] * 40, 160)])
def test_wrong_labels_in_clusters_are_corrected(sizes, width):
    features, true = clusters(sizes, width, distance=7)
    assert share(corrected(features, spoil(true, 0.25)) == true) > 0.97


@pytest.mark.slow
@pytest.mark.parametrize(("classes", "distance"), [(2, 1.0), (8, 1.2), (4, 5.0), (3, 0.0)])
def test_right_labels_stay_however_far_the_classes_overlap(classes, distance):
    sets = [clusters([600 // classes] * classes, distance=distance, seed=seed) for seed in range(2)]
    assert share(torch.cat([corrected(features, true) != true for features, true in sets])) < 0.02


@pytest.mark.slow
def test_confidence_is_the_chance_of_being_right():
    features, true = clusters([500] * 5, distance=2.5)
    verdict = judge(features, spoil(true, 0.3))
    right = verdict.suggested == true
    assert share(right) == pytest.approx(share(verdict.confidence), abs=0.08)
    thirds = verdict.confidence.argsort().chunk(3)
    for rows in thirds:
        assert share(right[rows]) == pytest.approx(share(verdict.confidence[rows]), abs=0.08)
    least_sure, middling, surest = (share(right[rows]) for rows in thirds)
    assert least_sure < 0.8 < 0.93 < middling < surest


@pytest.mark.slow
def test_trusted_rows_rescue_a_class_that_is_mostly_mislabelled():
    features, true = clusters([250] * 4)
    given = torch.where((true == 0) & (torch.rand(len(true)) < 0.8), 1, true)
    assert share(corrected(features, given)[true == 0] == 0) < 0.5
    checked = torch.where(torch.arange(len(true)) < 15, true, -1)
    assert share(corrected(features, given, checked) == true) > 0.98


@pytest.mark.slow
def test_a_reviewers_rejections_do_not_take_over_a_cluster():
    features, true = clusters([250] * 4)
    given = spoil(true, 0.1)
    given[:15] = 1
    checked = torch.where(torch.arange(len(true)) < 15, given, -1)
    assert share((corrected(features, given, checked) == true)[given == true]) > 0.99


def test_unlabelled_rows_get_a_suggestion_and_tiny_classes_no_verdict():
    features, true = clusters([100, 100, 2])
    given = true.clone()
    given[:20] = -1
    verdict = judge(features, given)
    assert (verdict.suggested[:20] == 0).all()
    assert torch.equal(verdict.label_quality.isnan(), given < 0)
    assert torch.equal(verdict.judged, true < 2)


@pytest.mark.parametrize(
    "features", [torch.zeros(12, 3), torch.zeros(12, 200), torch.arange(2.0)[:, None] * 1e30]
)
def test_features_that_say_nothing_change_nothing(features):
    given = torch.arange(len(features)) % 2
    assert judge(features, given).confidence.isfinite().all()
    assert torch.equal(corrected(features, given), given)


def test_it_repeats_and_leaves_its_arguments_and_the_random_state_alone():
    features, true = clusters([60] * 3, distance=3)
    given, before = spoil(true, 0.2), features.clone()
    state = torch.get_rng_state()
    assert torch.equal(judge(features, given).confidence, judge(features, given).confidence)
    assert torch.equal(features, before)
    assert torch.equal(torch.get_rng_state(), state)


def test_boosting_finds_wrong_labels_among_thresholds(monkeypatch):
    random = np.random.default_rng(0)
    columns = random.normal(size=(1000, 12)).astype(np.float32)
    true = (columns[:, 0] > 0.4) ^ ((np.abs(columns[:, 1]) > 0.7) & (columns[:, 2] < 1))
    is_wrong = random.random(1000) < 0.1

    def precision():
        found = estimate_labels(Evidence(2, (true ^ is_wrong).astype(int), columns=columns))
        return average_precision_score(is_wrong, -found.label_quality)

    with_boosting = precision()
    monkeypatch.setattr("plc_lightning.correction.model.boosting.MAX_CLASSES", 0)
    assert with_boosting > 0.8 and with_boosting > precision() + 0.03
