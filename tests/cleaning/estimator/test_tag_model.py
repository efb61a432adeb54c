import numpy as np
import pandas as pd
import pytest

from plc_lightning import clean_labels
from plc_lightning.cleaning.estimator.tag_model import estimate_tags
from plc_lightning.cleaning.rows.tag_labels import Tags
from plc_lightning.correction.model.evidence import Evidence
from plc_lightning.errors import InputError


def tagged(strength=5, exclusive=False):
    random = np.random.default_rng(0)
    tags = np.eye(4, dtype=bool)[np.arange(300) % 4] if exclusive else random.random((300, 4)) < 0.3
    return random.normal(size=(300, 8)) + strength * tags @ np.eye(4, 8), tags


def estimate(features, tags):
    return estimate_tags(Evidence(tags.shape[1], np.full(len(tags), -1), columns=features), tags)


def test_too_many_tags_are_refused():
    with pytest.raises(InputError, match="Check the separator"):
        Tags.of([[str(number)] for number in range(2001)], ";")


@pytest.mark.parametrize("exclusive", [False, True])
def test_missing_and_wrong_tags_are_mended(exclusive):
    features, true = tagged(exclusive=exclusive)
    given = true.copy()
    given[np.arange(30), np.arange(30) // 8] ^= True
    probability = estimate(features, given)
    assert (np.where(given, probability, 1 - probability).prod(1).argsort()[:30] < 30).mean() > 0.85
    assert ((probability > 0.5) != true).sum() <= 6


@pytest.mark.parametrize("strength", [0, 1.5, 5])
def test_right_tags_are_left_alone(strength):
    features, tags = tagged(strength)
    assert ((estimate(features, tags) > 0.5) != tags).sum() <= 2


def test_checks_stand_and_rare_tags_stay():
    features, true = tagged()
    tags = [[*np.array([*"abcd"])[row], *["rare"] * (number == 50)] for number, row in enumerate(true)]
    claimed = "|".join(sorted(set(tags[20]) ^ {"a"}))
    frame = pd.DataFrame({"label": [*map("|".join, tags)]})
    check = pd.DataFrame({"row": [20], "label": [claimed or "[]"]})
    table = clean_labels(frame, features=features, tag_separator="|", trusted=check)
    assert table.corrected_label[20] == claimed
    assert table.index[table.corrected_label.str.contains("rare")].tolist() == [50]


def test_a_few_errors_among_clear_features_are_taken_for_errors():
    random = np.random.default_rng(0)
    true = random.random((400, 3)) < 0.4
    given = true.copy()
    given[:10, 0] ^= True
    assert ((estimate(6 * true + random.normal(size=true.shape), given) > 0.5) != true).sum() <= 1


def test_copies_of_a_wrongly_tagged_row_do_not_vouch_for_each_other():
    features, true = tagged()
    rows, given = np.r_[np.zeros(10, int), np.arange(300)], true.copy()
    given[0, 0] ^= True
    assert (estimate(features[rows], given[rows])[0, 0] > 0.5) == true[0, 0]
