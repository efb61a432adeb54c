import numpy as np
import pytest
import torch

from plc_lightning.correction.folds import row_folds
from plc_lightning.correction.judges import choose_judges
from plc_lightning.correction.labels import LabelBuffer
from plc_lightning.correction.model.evidence import Evidence

ROWS = np.arange(1000)
#: The cleaner has changed every fifth row.
CLEANED = np.where(ROWS % 5 == 0, 1, -1)


def buffer(checked, **more):
    evidence = Evidence(2, ROWS * 0, np.where(checked, 1, -1), cleaned=CLEANED, **more)
    return LabelBuffer(ROWS * 0, 2, evidence=evidence)


@pytest.mark.parametrize(
    ("checked", "are_judges"),
    [(ROWS < 100, True), (ROWS < 10, False), (ROWS < 400, False), (ROWS % 10 == 0, False)],
    ids=["random", "too few", "too many", "suspects"],
)
def test_checks_judge_only_as_a_small_random_sample(checked, are_judges):
    judges = choose_judges(buffer(checked), or_others=False)
    assert judges.are_checks == are_judges and judges.left_out.tolist() == (checked & are_judges).tolist()
    assert len(choose_judges(buffer(checked), or_others=True).rows) == 100


def test_of_an_audit_and_suspects_the_audit_judges_and_its_copies_are_left_out_too():
    copies = np.where(ROWS % 500 < 10, ROWS % 500, -1)
    judges = choose_judges(buffer((ROWS < 100) | (ROWS % 10 == 0), audited=ROWS < 100, copies=copies), False)
    assert judges.rows.tolist() == [*range(100)]
    assert judges.left_out.nonzero()[:, 0].tolist() == [*range(100), *range(500, 510)]


@pytest.mark.parametrize("seed", range(5))
def test_copies_and_groups_share_a_fold(seed):
    random = np.random.default_rng(seed)
    copies = np.where(random.random(1000) < 0.1, random.integers(50, size=1000), -1)
    groups = random.integers(400, size=1000) - 400
    folds = row_folds(Evidence(copies=copies, groups=groups), 1000, 5)
    for numbers in (copies, groups - 1):
        assert all(len(folds[numbers == each].unique()) == 1 for each in set(numbers) - {-1})
    assert torch.bincount(folds).min() > 100
