import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from plc_lightning.errors import InputError
from plc_lightning.noise.pmd import FLIP_FUNCTIONS, pmd_noise


def posterior(rows, classes, seed=0):
    return (3 * torch.randn(rows, classes, generator=torch.Generator().manual_seed(seed))).softmax(1)


def noisy(eta, labels=None, seed=0, **options):
    labels = eta.argmax(1) if labels is None else labels
    return pmd_noise(labels, lambda: eta, torch.Generator().manual_seed(seed), **options)


def test_the_flip_functions_at_a_gap_of_a_half():
    assert [FLIP_FUNCTIONS[kind](0.5) for kind in (1, 2, 3)] == [0.375, 0.875, 1 - 0.875 / 3]


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    st.sampled_from([1, 2, 3]),
    st.sampled_from(["released", "paper"]),
    st.booleans(),
    st.floats(0.35, 0.7),
    st.integers(2, 10),
    st.integers(0, 1000),
)
def test_the_rate_is_met_with_each_row_s_two_likeliest_classes(kind, scaling, redraw, rate, classes, seed):
    eta = posterior(1500, classes, seed)
    options = {"type": kind, "scaling": scaling, "redraw": redraw, "rate": rate, "seed": seed}
    labels, true = noisy(eta, **options)
    assert abs((labels != true).float().mean() - rate) < 0.001
    assert (eta.topk(2).indices == labels[:, None]).any(1).all()
    assert torch.equal(true, eta.argmax(1)) != redraw
    assert torch.equal(labels, noisy(eta, **options).given)


@pytest.mark.parametrize("kind", [1, 2, 3])
@pytest.mark.parametrize("scaling", ["released", "paper"])
def test_one_constant_explains_the_flip_rate_at_every_gap(kind, scaling):
    gaps = torch.tensor([0.2, 0.6, 0.9])
    first = ((1 + gaps) / 2).repeat_interleave(40_000)
    labels, _ = noisy(torch.stack([first, 1 - first], 1), type=kind, scaling=scaling, rate=0.65)
    rates, tau = labels.view(3, -1).float().mean(1), FLIP_FUNCTIONS[kind](gaps)
    if scaling == "paper":
        expected = (rates[2] / tau[2] * tau).clamp(max=1)
    else:
        expected = 1 - (1 - tau) * (1 - rates[2]) / (1 - tau[2])
    torch.testing.assert_close(rates, expected, atol=0.02, rtol=0)


def test_a_rate_out_of_reach_gets_the_range():
    eta = posterior(1000, 4)
    labels = torch.cat([eta[:200].argmin(1), eta[200:].argmax(1)])
    with pytest.raises(InputError, match=r"range is 20\.0% to 100\.0%"):
        noisy(eta, labels, rate=0.1)


def test_a_percentage_is_refused_before_the_reference_network_is_trained():
    with pytest.raises(InputError, match=r"Write 35% as 0\.35"):
        pmd_noise(torch.zeros(3).long(), pytest.fail, torch.Generator(), rate=35)
