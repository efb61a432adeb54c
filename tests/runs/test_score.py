import numpy as np
import pytest
import torch
from sklearn.metrics import accuracy_score, cohen_kappa_score, f1_score

from plc_lightning.correction.answers import Answers
from plc_lightning.correction.class_counts import ClassCounts
from plc_lightning.runs.score import Score


@pytest.mark.parametrize("are_tags", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_figures_are_scikit_learn_s(seed, are_tags):
    logits = 2 * torch.randn(200, 4, generator=torch.manual_seed(seed))
    true = Answers.of((logits + torch.randn(200, 4)).sigmoid(), are_tags).labels
    answers = Answers.of(logits.sigmoid() if are_tags else logits.softmax(1), are_tags)
    score = Score.of("rows", "abcd", true, answers)
    assert score.accuracy.value == pytest.approx(accuracy_score(true, answers.labels))
    assert score.macro_f1.value == pytest.approx(f1_score(true, answers.labels, average="macro"))
    assert score.macro_f1.low < score.macro_f1.value < score.macro_f1.high
    sure, line = answers.confidence >= 0.7, score.by_confidence[2]
    expected = float(sure.float().mean()), accuracy_score(true[sure], answers.labels[sure])
    assert (line.coverage, line.accuracy) == pytest.approx(expected)
    if not are_tags:
        skill = ClassCounts.of(answers.labels, true, 4).skill(200)
        assert skill == pytest.approx(cohen_kappa_score(true, answers.labels))


@pytest.mark.parametrize(("rows", "accuracy"), [(20, 0.6), (100, 0.97)])
def test_the_interval_holds_the_true_accuracy(rows, accuracy, monkeypatch):
    monkeypatch.setattr("plc_lightning.runs.score.MAX_RESAMPLES", 2)
    random, held = np.random.default_rng(0), 0
    for _ in range(200):
        answers = Answers(torch.from_numpy(random.random(rows) > accuracy).long(), torch.ones(rows))
        share = Score.of("rows", "ab", torch.zeros(rows, dtype=torch.long), answers).accuracy
        held += share.low <= accuracy <= share.high
    assert held >= 186


@pytest.mark.parametrize(
    "labels", [torch.tensor([0, 0, 0, 1]), torch.tensor([[1, 0], [1, 1], [1, 0]]).bool()]
)
def test_a_constant_has_no_skill(labels):
    assert ClassCounts.of(labels[:1].expand_as(labels), labels, 2).skill(len(labels)) == 0


def test_a_perfect_score_on_few_rows_is_not_certain():
    labels = torch.arange(20) % 2
    score = Score.of("rows", "ab", labels, Answers(labels, torch.ones(20)))
    assert score.macro_f1.low == score.accuracy.low == pytest.approx(0.025 ** (1 / 20))
