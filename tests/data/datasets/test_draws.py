import numpy as np
import pytest
import torch

from plc_lightning.data.datasets.holdout import draw_splits


@pytest.mark.parametrize("seed", range(20))
def test_groups_go_together_and_leave_every_class_rows_to_train_on(seed):
    random = np.random.default_rng(seed)
    of_groups = np.repeat([0, 1], [3, 40])
    groups = random.permutation(np.repeat(np.arange(43), [*random.permutation([20, 20, 1]), *[2] * 40]))
    splits = draw_splits(torch.from_numpy(of_groups[groups]), 0.2, 0.2, groups=groups)
    assert all(len(set(splits[groups == group])) == 1 for group in range(43))
    assert all((splits[of_groups[groups] == label] == "train").mean() >= 0.3 for label in (0, 1))
