import numpy as np
import pytest

from plc_lightning.cleaning.faults.neighbours import find_neighbours
from plc_lightning.cleaning.faults.tag_cells import parse_tags
from plc_lightning.cleaning.faults.tags import judge_tags
from plc_lightning.errors import InputError


def tagged(strength=5, exclusive=False):
    random = np.random.default_rng(0)
    tags = np.eye(4, dtype=bool)[np.arange(300) % 4] if exclusive else random.random((300, 4)) < 0.3
    return random.normal(size=(300, 8)) + strength * tags @ np.eye(4, 8), tags


def judge(features, tags, **options):
    return judge_tags(tags, [], features, find_neighbours([], features), **options)


def test_lists_separated_text_and_blanks_are_read_alike():
    names, tags = parse_tags(["b; a;", ["a", " b"], None, float("nan"), "", "007", [7]], ";")
    assert names == ["007", "7", "a", "b"]
    assert tags.sum(1).tolist() == [2, 2, 0, 0, 0, 1, 1]
    with pytest.raises(InputError, match="Check the separator"):
        parse_tags([str(number) for number in range(2001)], ";")


@pytest.mark.parametrize("exclusive", [False, True])
def test_missing_and_wrong_tags_are_mended(exclusive):
    features, true = tagged(exclusive=exclusive)
    given = true.copy()
    given[np.arange(30), np.arange(30) // 8] ^= True
    verdicts = judge(features, given)
    assert (verdicts.label_quality.argsort()[:30] < 30).mean() > 0.85
    assert (verdicts.corrected(given) != true).sum() <= 6


@pytest.mark.parametrize("strength", [0, 1.5, 5])
def test_right_tags_are_left_alone(strength):
    features, tags = tagged(strength)
    assert (judge(features, tags).corrected(tags) != tags).sum() <= 2


def test_checks_stand_unlabelled_rows_are_filled_and_rare_tags_stay():
    features, true = tagged()
    given = np.c_[true, np.arange(300) == 50]
    given[:10] = False
    checked = np.full(given.shape, -1, np.int8)
    checked[20, 0] = not true[20, 0]
    verdicts = judge(features, given, checked=checked, labelled=np.arange(300) >= 10)
    corrected = verdicts.corrected(given)
    assert corrected[20, 0] != true[20, 0] and (corrected[:, 4] == given[:, 4]).all()
    assert (corrected[:10, :4] == true[:10]).mean() > 0.9 and np.isnan(verdicts.label_quality[:10]).all()


def test_a_few_errors_among_clear_features_are_taken_for_errors():
    random = np.random.default_rng(0)
    true = random.random((400, 3)) < 0.4
    given = true.copy()
    given[:10, 0] ^= True
    assert (judge(6 * true + random.normal(size=true.shape), given).corrected(given) != true).sum() <= 1
