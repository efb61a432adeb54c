"""Each source of evidence, on data that only it can put right."""

from dataclasses import replace

import numpy as np
import pytest

from plc_lightning.correction.graph import graph_of_features
from plc_lightning.correction.model import sources
from plc_lightning.correction.model.estimate import estimate_labels
from plc_lightning.correction.model.evidence import DEFAULT_MIN_CONFIDENCE, Evidence


def blobs(rows=300, classes=3, width=8, distance=5.0, wrong=0.2, seed=0):
    random = np.random.default_rng(seed)
    true = np.arange(rows) % classes
    features = random.normal(size=(rows, width)) + distance * np.eye(classes, width)[true]
    given = np.where(random.random(rows) < wrong, (true + random.integers(1, classes, rows)) % classes, true)
    return features.astype(np.float32), true, given


def corrected(evidence, **options):
    found = estimate_labels(evidence, **options)
    return np.where(found.confidence >= DEFAULT_MIN_CONFIDENCE, found.suggested, evidence.given)


def checking(evidence, true, rows):
    return replace(evidence, checked=np.where(np.isin(np.arange(len(true)), rows), true, -1))


@pytest.fixture(scope="module")
def scored():
    features, true, given = blobs(450)
    evidence = Evidence(3, given, columns=features)
    return evidence, true, estimate_labels(evidence)


@pytest.mark.parametrize("term", ["linear", "kernel", "forest"])
def test_each_classifier_alone_corrects_the_labels(scored, term):
    evidence, true, found = scored
    alone = {name: each for name, each in found.reusable.items() if "term" not in name or term in name}
    assert any("term" in name for name in alone)
    assert (corrected(evidence, earlier=alone) == true).mean() > 0.97


@pytest.mark.slow
def test_a_further_round_trains_nothing_and_gives_the_same_answer(scored, monkeypatch):
    evidence, true, found = scored
    evidence = checking(evidence, true, range(30))
    anew = estimate_labels(evidence)
    monkeypatch.setattr(sources, "gather_terms", None)
    np.testing.assert_allclose(estimate_labels(evidence, earlier=found.reusable).confidence, anew.confidence)


def test_the_given_label_decides_where_the_features_cannot():
    features, true, given = blobs(classes=4, wrong=0.1)
    features[true == 3, 2:4] += np.float32([5, -5])
    labels = corrected(Evidence(4, given, columns=features))
    alike = (true >= 2) & (given == true)
    assert (labels[alike] == true[alike]).mean() > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_rare_errors_lead_a_ranking_without_ties(seed):
    features, true, given = blobs(width=160, distance=7, wrong=0, seed=seed)
    given[:3] = (true[:3] + 1) % 3
    quality = estimate_labels(Evidence(3, given, embeddings=(features,))).label_quality
    assert set(quality.argsort()[:3]) == {0, 1, 2}
    assert len(np.unique(quality)) > 0.98 * len(quality)


def test_copies_of_a_wrong_row_do_not_vouch_for_each_other():
    features, true, given = blobs(width=160, distance=7, wrong=0.1)
    given[0] = 1
    rows = np.r_[np.zeros(30, int), np.arange(300)]
    assert (corrected(Evidence(3, given[rows], embeddings=(features[rows],)))[:30] == true[0]).all()
    near = features[rows] + np.random.default_rng(0).normal(0, 0.01, (330, 160)).astype(np.float32)
    stated = Evidence(3, given[rows], embeddings=(near,), copies=np.where(rows == 0, 0, -1))
    assert (corrected(stated)[:30] == true[0]).all()


def test_class_names_lower_a_consistent_mistake_and_meaningless_ones_cost_nothing():
    features, true, given = blobs(390, width=160, distance=7, wrong=0.05)
    # A cluster of its own, all with one wrong label: no classifier of the labels can doubt it.
    habit = (true == 0) & (np.arange(390) < 90)
    features[habit, 10], given[habit] = 9, 1
    noise = np.random.default_rng(1).normal(size=(390, 3)).astype(np.float32)
    plain = Evidence(3, given, embeddings=(features,))
    named, junk = (replace(plain, name_scores=each) for each in (np.eye(3)[true] + 0.2 * noise, noise))
    plain_doubt, named_doubt = (1 - estimate_labels(each).label_quality[habit] for each in (plain, named))
    assert np.median(named_doubt) > 3 * np.median(plain_doubt)
    assert (corrected(junk) == true).mean() >= (corrected(plain) == true).mean() - 0.01


def test_the_user_s_probabilities_serve_alone_and_beside_useless_features():
    features, true, given = blobs()
    probs = np.exp(2 * features[:, :3]) / np.exp(2 * features[:, :3]).sum(1, keepdims=True)
    for columns in (None, features[:, 3:]):
        assert (corrected(Evidence(3, given, columns=columns, probs=probs)) == true).mean() > 0.95


def test_good_annotators_outvote_more_careless_ones():
    random, true = np.random.default_rng(0), np.arange(400) % 4
    skills = np.array([0.95, 0.95, 0.1, 0.1, 0.1, 0.1, 0.1])
    cast = np.where(random.random((400, 7)) < skills, true[:, None], random.integers(4, size=(400, 7)))
    votes = np.column_stack([*np.indices(cast.shape).reshape(2, -1), cast.ravel()])
    found = estimate_labels(Evidence(4, np.full(400, -1), votes=votes))
    majority = np.array([np.bincount(each).argmax() for each in cast])
    assert (found.suggested == true).mean() > 0.93 > (majority == true).mean()
    quality = np.trace(found.annotator_counts, axis1=1, axis2=2) / 400
    np.testing.assert_allclose(quality, (cast == true[:, None]).mean(0), atol=0.06)


def test_a_useless_block_of_features_does_not_drown_a_good_one():
    features, true, given = blobs()
    useless = np.random.default_rng(1).normal(size=(300, 256)).astype(np.float32)
    assert (corrected(Evidence(3, given, embeddings=(useless,), columns=features)) == true).mean() > 0.97


def test_a_few_checks_mend_labels_that_are_mostly_wrong():
    features, true, _ = blobs(390, classes=6, width=160, distance=9)
    evidence = Evidence(6, np.where(true < 4, (true + 1) % 6, true), embeddings=(features,))
    first = estimate_labels(evidence)
    assert (first.suggested == true).mean() < 0.4
    second = estimate_labels(checking(evidence, true, range(36)), earlier=first.reusable)
    assert (second.suggested == true).mean() > 0.97


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_checking_suspects_does_not_harm_the_other_rows(seed):
    features, true, given = blobs(390, classes=5, distance=3.5, seed=seed)
    evidence = Evidence(5, given, embeddings=(features,))
    first = estimate_labels(evidence)
    for count in (10, 50, 120):
        checked, others = np.split(first.label_quality.argsort(), [count])
        second = estimate_labels(checking(evidence, true, checked), earlier=first.reusable)
        before, after = ((each.suggested == true)[others].mean() for each in (first, second))
        assert after >= before - 0.01


def test_a_checked_row_s_held_out_suggestion_does_not_know_its_check():
    features, true, _ = blobs(wrong=0)
    claimed = true.copy()
    claimed[0] = 2
    found = estimate_labels(checking(Evidence(3, true, columns=features), claimed, range(40)))
    assert (found.suggested[0], found.held_out_suggested[0]) == (2, 0)


@pytest.mark.parametrize(("rows", "classes", "copies"), [(24, 3, 1), (39, 3, 1), (40, 4, 1), (3, 3, 20)])
def test_a_tiny_clean_table_keeps_its_labels(rows, classes, copies):
    features, true, _ = blobs(rows, classes, distance=8)
    features, true = features.repeat(copies, 0), true.repeat(copies)
    assert (corrected(Evidence(classes, true, columns=features)) == true).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_small_table_s_plain_errors_are_corrected(seed):
    features, true, given = blobs(100, distance=8, wrong=0, seed=seed)
    given[::10] = (true[::10] + 1) % 3
    assert (corrected(Evidence(3, given, columns=features)) == true).mean() >= 0.98


def test_rows_that_share_a_placeholder_keep_their_labels():
    features, _, given = blobs(200)
    features[:30] = 0
    assert (corrected(Evidence(3, given, columns=features)) == given)[:30].all()


def test_checks_of_one_label_leave_the_other_labels_alone():
    features, true, _ = blobs(classes=5)
    given = np.where(true == 4, 1, true)
    found = corrected(checking(Evidence(5, given, columns=features), true, np.flatnonzero(true == 4)[:10]))
    assert (found == true)[given != 1].mean() > 0.99
    assert (found == 4)[true == 4].mean() > 0.9


@pytest.mark.parametrize("unlabelled", [0, 150])
def test_the_graph_of_the_faults_gives_the_neighbours_that_a_search_would(unlabelled):
    features, _, given = blobs(width=160, distance=7)
    features[5], given[:unlabelled] = features[290], -1
    evidence = Evidence(3, given, embeddings=(features,))
    graph = graph_of_features([features])
    searched, known = (estimate_labels(replace(evidence, neighbours=each)) for each in (None, graph.indices))
    assert (np.sort(known.neighbours) == np.sort(searched.neighbours)).all(1).mean() > 0.9
    assert (given[known.neighbours] >= 0).all() and not np.isin(known.neighbours[[5, 290]], [5, 290]).any()
