import pytest
import torch

from plc_lightning.noise.hybrid import add_noise

LABELS = torch.arange(4).repeat(20_000)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rate", [0, 0.3, 1])
@pytest.mark.parametrize(
    ("kind", "confusions", "moves"),
    [
        ("uniform", {}, (1 - torch.eye(4)) / 3),
        ("asymmetric", {}, torch.eye(4)[[1, 2, 3, 0]]),
        ("asymmetric", {0: 3, 3: 0, 1: 0}, torch.eye(4)[[3, 0, 2, 0]]),
    ],
)
def test_the_transition_matrix(kind, confusions, moves, rate, seed):
    noisy = add_noise(LABELS, 4, confusions, torch.Generator().manual_seed(seed), kind, rate)
    measured = (4 * LABELS + noisy).bincount(minlength=16).view(4, 4) / 20_000
    expected = (1 - rate) * torch.eye(4) + rate * moves
    torch.testing.assert_close(measured, expected, atol=0.015, rtol=0)
    assert not measured[expected == 0].any()
