import pytest
import torch

from plc_lightning.noise.instance import instance_noise

LABELS = torch.arange(6000) % 4


def noisy(inputs, rate=0.3, rows=6000):
    return instance_noise(LABELS[:rows], inputs[:rows], 4, torch.manual_seed(0), rate)


@pytest.mark.parametrize(("rate", "expected"), [(0.4, 0.4), (0, 0.0798)])  # The mean of half a normal.
def test_the_share_of_wrong_labels(rate, expected):
    wrong = noisy(torch.randn(6000, 5), rate) != LABELS
    assert wrong.float().mean() == pytest.approx(expected, abs=0.02)


def test_equal_rows_of_a_class_go_to_the_same_wrong_class_in_any_split():
    kinds = torch.arange(6000) // 4 % 6
    inputs = 200 * torch.randn(6, 20, generator=torch.manual_seed(1))[kinds]
    moves = {
        (int(LABELS[row]), int(kinds[row]), int(given[row]))
        for given in (noisy(inputs), noisy(inputs, rows=500))
        for row in (given != LABELS[: len(given)]).nonzero().flatten()
    }
    assert len(moves) == 4 * 6 and len({(label, wrong) for label, _, wrong in moves}) > 8
