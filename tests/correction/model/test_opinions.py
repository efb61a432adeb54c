"""A second annotator teaches about the rows that it has not seen, and a poor one does no harm."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier

from plc_lightning.correction.model.annotators import independence, split_votes
from plc_lightning.correction.model.estimate import estimate_labels
from plc_lightning.correction.model.evidence import DEFAULT_MIN_CONFIDENCE, Evidence

ROWS = 480


def answers(true, right, seed):
    random = np.random.default_rng(seed)
    return np.where(random.random(len(true)) < right, true, (true + random.integers(1, 4, len(true))) % 4)


def as_votes(*columns, rows=None):
    rows = np.arange(len(columns[0])) if rows is None else rows
    return np.vstack(
        [np.column_stack([rows, 0 * rows + who, each[rows]]) for who, each in enumerate(columns)]
    )


class Case:
    """Four classes of two clusters each. A tenth of the labels are slips, and one cluster's are all wrong."""

    def __init__(self):
        random, cluster = np.random.default_rng(0), np.arange(ROWS) % 8
        self.true, self.habit = cluster % 4, cluster == 4
        points = random.normal(size=(ROWS, 128)) + 4 * np.eye(128)[self.true] + 4 * np.eye(128)[8 + cluster]
        self.given = np.where(self.habit, 1, answers(self.true, 0.9, 1))
        self.evidence = Evidence(4, self.given, embeddings=(points.astype(np.float32),))
        self.reusable = estimate_labels(self.evidence).reusable
        self.alone = self.labels()

    def estimate(self, **more):
        return estimate_labels(replace(self.evidence, **more), earlier=self.reusable)

    def labels(self, **more):
        found = self.estimate(**more)
        return np.where(found.confidence >= DEFAULT_MIN_CONFIDENCE, found.suggested, self.given)

    def right(self, **more):
        return (self.labels(**more) == self.true).mean()


@pytest.fixture(scope="module")
def case():
    return Case()


def test_votes_on_some_rows_mend_a_consistent_mistake_on_the_others(case):
    labels = case.labels(votes=as_votes(answers(case.true, 0.85, 2), rows=np.arange(200)))
    assert (case.alone == case.true)[case.habit].mean() < 0.1
    assert (labels == case.true)[200:][case.habit[200:]].mean() > 0.8
    assert (labels == case.true)[200:].mean() > 0.95


@pytest.mark.parametrize("count", [ROWS // 10, ROWS])
@pytest.mark.parametrize("right", [0.35, 0.6])
def test_an_annotator_who_is_better_than_chance_does_no_harm(case, right, count):
    votes = as_votes(answers(case.true, right, 3), rows=np.arange(count))
    assert case.right(votes=votes) >= (case.alone == case.true).mean() - 0.005


@pytest.mark.parametrize("count", [ROWS // 10, ROWS])
def test_random_answers_and_copies_of_the_labels_change_nothing(case, count):
    for column in (answers(case.true, 0.25, 4), case.given):
        assert (case.labels(votes=as_votes(column, rows=np.arange(count))) != case.alone).mean() < 0.005


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("count", [200, 1000])
def test_a_classifier_of_the_same_features_is_not_taken_for_a_perfect_annotator(seed, count):
    random, true = np.random.default_rng(seed), np.arange(1000) % 4
    points = (random.normal(size=(1000, 32)) + 2.5 * np.eye(32)[true]).astype(np.float32)
    evidence = Evidence(4, answers(true, 0.8, seed), embeddings=(points,))
    skewed = (points[:, :4] + points[:, 4:8] * 1.2).argmax(1)
    alone = estimate_labels(evidence)

    def right(second):
        votes = as_votes(second, rows=np.arange(count))
        return estimate_labels(replace(evidence, votes=votes), earlier=alone.reusable).suggested == true

    before = (alone.suggested == true).mean()
    assert 0.6 < (skewed == true).mean() < before - 0.1
    assert right(skewed).mean() >= before - 0.005
    assert right(true)[:count].mean() > before + 0.02


def test_a_classifier_s_answers_count_once_checks_bear_them_out(case):
    points = case.evidence.embeddings[0]
    second = RidgeClassifier(100).fit(points[:80], case.true[:80]).predict(points)
    rows = np.flatnonzero(case.estimate(votes=as_votes(second)).disputed)[:20]
    checked = np.where(np.isin(np.arange(ROWS), rows), case.true, -1)
    assert case.right(votes=as_votes(second), checked=checked) > 0.97


def test_one_poor_annotator_under_three_names_counts_once(case):
    poor = answers(case.true, 0.55, 5)
    assert (case.labels(votes=as_votes(poor, poor, poor)) != case.labels(votes=as_votes(poor))).mean() < 0.03
    poorer = answers(case.true, 0.4, 7)
    alike = [answers(poorer, 0.9, seed) for seed in range(3)]
    assert case.right(votes=as_votes(*alike)) >= (case.alone == case.true).mean() - 0.005
    says = independence(as_votes(poor, poor, poor, case.given, answers(case.true, 0.55, 6)), 5)
    assert says[:3] == pytest.approx(1 / 3, abs=0.03) and (says[3:] > 0.8).all()


def test_checks_of_disputed_rows_tell_whom_to_believe(case):
    # Each source has a habit in a cluster of its own, and nothing shows which is the mistake.
    second = np.where(np.arange(ROWS) % 8 == 7, 2, case.true)
    votes = as_votes(second)
    found = case.estimate(votes=votes)
    assert found.disputed[case.habit].all() and found.disputed.mean() < 0.3
    checked = np.full(ROWS, -1)
    rows = np.flatnonzero(found.disputed)[:20]
    checked[rows] = case.true[rows]
    assert case.right(votes=votes, checked=checked) > 0.97


def test_an_island_that_the_two_sources_dispute_stays_in_doubt_until_it_is_checked():
    random, cluster = np.random.default_rng(0), np.arange(400) % 5
    true, given = np.minimum(cluster, 3), cluster % 4
    points = (random.normal(size=(400, 128)) + 9 * np.eye(128)[cluster]).astype(np.float32)
    second, third, fourth = (answers(true, 0.85, seed) for seed in range(3))
    evidence = Evidence(4, given, embeddings=(points,), votes=as_votes(second))
    assert np.median(estimate_labels(evidence).label_quality[cluster == 4]) < 0.7
    checked = np.where((cluster == 4) & (np.arange(400) < 60), true, -1)
    # The annotator's slips elsewhere must not be believed with it.
    assert (estimate_labels(replace(evidence, checked=checked)).suggested == true).mean() > 0.99
    assert (
        estimate_labels(replace(evidence, votes=as_votes(second, third, fourth))).suggested == true
    ).mean() > 0.98


def test_votes_on_held_out_rows_teach_nothing(case):
    held_out, second = np.arange(ROWS) >= 360, answers(case.true, 0.85, 7)
    honest, scrambled = (
        estimate_labels(replace(case.evidence, held_out=held_out, votes=as_votes(each))).label_quality[:360]
        for each in (second, np.where(held_out, case.given[::-1], second))
    )
    np.testing.assert_allclose(honest, scrambled, atol=1e-6)


def test_opinions_that_were_sought_for_the_audit_s_rows_do_not_flatter_it():
    random, true = np.random.default_rng(0), np.arange(400) % 4
    given, audited = answers(true, 0.6, 1), np.arange(400) < 100
    # The features say little, so a row's own opinion is all that can mend it.
    points = (random.normal(size=(400, 128)) + 2.5 * np.eye(128)[true]).astype(np.float32)
    evidence = Evidence(4, given, np.where(audited, true, -1), embeddings=(points,), audited=audited)
    right = (
        estimate_labels(replace(evidence, votes=as_votes(true, rows=np.arange(130)))).held_out_suggested
        == true
    )
    assert right[100:130].mean() > 0.9 and right[:100].mean() < right[100:].mean() + 0.1


def test_whether_the_labels_were_made_from_the_votes_is_decided_once():
    true = np.arange(200) % 4
    crowd, model = [answers(true, 0.7, seed) for seed in range(3)], answers(true, 0.9, 9)

    def roles(given, *columns, **more):
        first, second = split_votes(Evidence(4, given, votes=as_votes(*columns), **more), np.ones(200, bool))
        return np.bincount(first[:, 1]).tolist(), np.unique(second[:, 1]).tolist()

    # A label stays where a second opinion agrees with it.
    assert roles(crowd[0], model) == ([0, 200], [0])
    assert roles(crowd[0], model, outsiders=(0,)) == ([0, 200], [0])
    assert roles(crowd[0], crowd[0], model) == ([0, 0, 200], [1])
    picked = np.choose(np.arange(200) % 3, crowd)
    assert roles(picked, *crowd) == ([200] * 3, [])
    guesses = [answers(true, 0.25, seed) for seed in range(10, 28)]
    assert roles(crowd[0], *guesses)[1] == [*range(18)]
    assert roles(picked, *crowd, model, outsiders=(3,)) == ([200] * 3, [3])


def test_an_opinion_on_a_row_holds_for_its_copies():
    random, true = np.random.default_rng(0), np.arange(400) // 2 % 4
    points = (random.normal(size=(200, 128)) + 2.5 * np.eye(128)[true[::2]]).astype(np.float32).repeat(2, 0)
    evidence = Evidence(4, answers(true[::2], 0.6, 1).repeat(2), embeddings=(points,))
    found = estimate_labels(replace(evidence, votes=as_votes(true, rows=np.arange(0, 400, 2))))
    assert (found.suggested == true)[1::2].mean() > 0.9
