import numpy as np
import pytest

from plc_lightning.correction.equal_rows import equal_features
from plc_lightning.correction.votes import majority


def test_rows_are_equal_if_all_their_blocks_are():
    first, second = np.array([[0.0], [-0.0], [0.0], [1.0]]), np.array([[2.0], [2.0], [3.0], [2.0]])
    assert equal_features([first, second]).tolist() == [0, 0, 2, 3]


@pytest.mark.parametrize(("values", "are_copies"), [(2, False), (1000, True)])
def test_a_table_that_stands_twice_has_copies_unless_few_rows_are_possible(values, are_copies):
    table = np.tile(np.random.default_rng(0).integers(values, size=(100, 5)), (2, 1))
    first = equal_features([table])
    assert first.tolist() == [*range(100)] * 2 if are_copies else first is None


@pytest.mark.parametrize("seed", range(5))
def test_the_majority_is_the_first_of_the_commonest_votes(seed):
    votes = np.random.default_rng(seed).integers([30, 5, 4], size=(80, 3))
    own = [votes[votes[:, 0] == row, 2] for row in range(31)]
    assert majority(votes, 31).tolist() == [np.bincount(each).argmax() if len(each) else -1 for each in own]
