"""Rows that come in groups are judged from the other groups, as far as those can tell."""

import numpy as np
import pytest

from plc_lightning.cleaning.estimator.tag_model import estimate_tags
from plc_lightning.correction.model.estimate import estimate_labels
from plc_lightning.correction.model.evidence import DEFAULT_MIN_CONFIDENCE, Evidence

#: So many features count as an embedding, which spares the forests.
WIDTH = 128


def evidence(points, given, groups):
    return Evidence(int(given.max()) + 1, given, embeddings=(points.astype(np.float32),), groups=groups)


def corrected(points, given, groups):
    found = estimate_labels(evidence(points, given, groups))
    return np.where(found.judged & (found.confidence >= DEFAULT_MIN_CONFIDENCE), found.suggested, given)


def corrected_tags(points, tags, groups):
    return estimate_tags(evidence(points, np.zeros(len(tags), int), groups), tags) > 0.5


def patients(count, seed):
    """Features that tell the patient and nothing else."""
    random, who = np.random.default_rng(seed), np.arange(240) % count
    return random.normal(size=(count, WIDTH))[who] + 0.6 * random.normal(size=(240, WIDTH)), who, random


def sites(count, true):
    random, site = np.random.default_rng(0), np.arange(len(true)) % count
    return random.normal(size=(len(true), WIDTH)) + 8 * np.eye(WIDTH)[true], site


@pytest.mark.parametrize(("count", "seed"), [(3, 0), (12, 1), (20, 2), (20, 3), (48, 4), (48, 5)])
def test_useless_features_change_no_label_and_no_tag(count, seed):
    points, who, random = patients(count, seed)
    given = random.permutation(count)[who] % 2
    tags = np.column_stack([random.permutation(count)[who] % 2 == 0 for _ in range(3)])
    assert (corrected(points, given, who) == given).all()
    assert (corrected_tags(points, tags, who) == tags).all()


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_few_groups_do_not_vouch_for_themselves(count):
    true = np.arange(360) // 12 % 3
    points, site = sites(count, true)
    # One batch of one site looks alike, and is all wrong.
    batch = np.flatnonzero((site == 0) & (true == 0))[:18]
    points[batch, -1] += 9
    given = true.copy()
    given[batch] = 1
    assert (corrected(points, given, None) != true).sum() >= 15
    assert (corrected(points, given, site) == true).all()
    # The numbers of groups are any numbers.
    tags, right = np.eye(3, dtype=bool)[given], np.eye(3, dtype=bool)[true]
    tags, right = tags[:, :1], right[:, :1]
    assert (corrected_tags(points, tags, None) != right).sum() >= 15
    assert (corrected_tags(points, tags, -1 - site) != right).sum() <= 2


@pytest.mark.parametrize(("count", "mended"), [(2, 1), (4, 1), (8, 0.3)])
def test_a_class_that_lies_in_one_group_keeps_its_rows(count, mended):
    rows = np.arange(320)
    true = np.where((rows % count == 0) & (rows < 160), 2, rows // 8 % 2)
    points, site = sites(count, true)
    given = np.where(rows % 13 == 5, (true + 1 + rows % 2) % 3, true)
    after = corrected(points, given, site)
    assert (after == true)[given == true].all() and (after == true)[given != true].mean() >= mended
    right = np.eye(3, dtype=bool)[true, 1:]
    tags = right ^ (rows[:, None] % 13 == [5, 6])
    after = corrected_tags(points, tags, site)
    assert (after == right)[tags == right].mean() > 0.995 and after[(tags & right)[:, 1], 1].all()
    assert (after == right)[tags != right].mean() >= 0.9 * mended


@pytest.mark.slow
@pytest.mark.parametrize("others", [0, 1])
def test_a_group_of_nearly_all_rows_keeps_its_labels(others):
    true = np.arange(60) % 3
    points, site = sites(1, true)[0], (np.arange(60) < others).astype(int)
    found = estimate_labels(Evidence(3, true, columns=points[:, :4].astype(np.float32), groups=site))
    assert (found.suggested == true).all()
    assert (corrected_tags(points, np.eye(3, dtype=bool)[true], site) == np.eye(3)[true]).all()
