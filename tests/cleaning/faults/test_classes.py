import numpy as np
import pytest

from plc_lightning.cleaning.faults.outliers import find_outliers
from plc_lightning.cleaning.faults.overlap import overlapping_classes
from plc_lightning.correction.graph import graph_of_features


def clusters(seed, width=20, apart=6, wrong=0.0):
    random = np.random.default_rng(seed)
    classes = np.arange(600) % 4
    labels = np.where(random.random(600) < wrong, random.integers(4, size=600), classes)
    return random.normal(size=(600, width)) + apart * np.eye(width)[classes], labels, random


def outliers(features, labels):
    return find_outliers(graph_of_features([features]), [features], None, labels)


def test_distances_are_those_of_a_space_in_which_every_kind_weighs_the_same():
    random = np.random.default_rng(0)
    blocks = [random.normal(size=(50, 130))], random.normal(size=(50, 3)) * [1, 100, 1e6]
    near = graph_of_features(*blocks)
    points = near.points
    distances = np.sort(np.linalg.norm(points[:, None] - points, axis=2))[:, 1:41]
    np.testing.assert_allclose(near.distances, distances, atol=1e-4)
    assert np.square(points[:, :130]).sum() == pytest.approx(np.square(points[:, 130:]).sum(), rel=1e-4)


@pytest.mark.parametrize("wrong", [0, 0.3, 1])
@pytest.mark.parametrize(("width", "apart"), [(20, 6), (20, 1), (150, 8)])
def test_wrong_labels_and_weak_features_make_no_outliers_or_overlaps(width, apart, wrong):
    features, labels, _ = clusters(0, width, apart, wrong)
    assert outliers(features, labels).marked.sum() <= 1
    assert overlapping_classes(graph_of_features([features]), labels, 4) == []


@pytest.mark.parametrize("tagged", [False, True])
def test_a_lone_stray_is_marked(tagged):
    features, labels, _ = clusters(1)
    features[0, 10:] = 8
    found = outliers(features, np.full(600, -1) if tagged else labels)
    assert np.flatnonzero(found.marked).tolist() == [0] == np.flatnonzero(found.score > 0.5).tolist()


@pytest.mark.parametrize("seed", range(3))
def test_a_tight_cluster_with_scattered_labels_ranks_first(seed):
    features, labels, random = clusters(seed, 150, 8, wrong=0.1)
    features[:40] = 0.9 * random.normal(size=(40, 150)) + 8 * np.eye(150)[9]
    labels[:40], labels[-50:] = random.integers(4, size=40), -1
    found = outliers(features, labels)
    assert (found.score.argsort()[-40:] < 40).mean() > 0.9
    assert found.marked[:40].mean() > 0.5 and not found.marked[40:].any()


def test_two_names_for_one_class_overlap_whatever_their_sizes():
    features, labels, random = clusters(0, wrong=0.1)
    labels[(labels == 2) & (random.random(600) < 0.25)] = 5
    (pair,) = overlapping_classes(graph_of_features([features]), labels, 7)
    assert pair[:2] == (2, 5) and pair.overlap > 0.8
