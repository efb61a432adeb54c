from math import log

import pytest
import torch
from blobs import trainer
from fixed_networks import parts
from torch import nn

from plc_lightning import Batch, Mixture
from plc_lightning.errors import InputError
from plc_lightning.methods import semi_supervised
from plc_lightning.methods.promix import ProMix, smallest_of_each_class

ROWS = torch.arange(4)
# Each row's probability of class 0, which is its label.
WEAK, STRONG = [0.6, 0.995, 0.001, 0.3], [0.5, 0.9, 0.2, 0.4]


def passing_on():
    layer = nn.Linear(2, 2)
    layer.load_state_dict({"weight": torch.eye(2), "bias": torch.zeros(2)})
    return layer


def promix(monkeypatch, **options):
    monkeypatch.setattr(semi_supervised, "mix_rows", lambda x, *_, **__: Mixture(x, ROWS, 1.0))
    module = ProMix(2, bias_epochs=1, **parts(passing_on), **options)
    module.trainer = trainer()
    module.trainer.fit_loop.max_batches = 2
    for head in module.pseudo_heads:
        head.load_state_dict(passing_on().state_dict())
    module.clean = torch.tensor([[1.0, 0, 0, 0]] * 2)
    views = tuple(torch.tensor([[p, 1 - p] for p in view]).log() for view in (WEAK, STRONG))
    return module, Batch(views, torch.zeros_like(ROWS), ROWS)


@pytest.mark.parametrize("guesses", [False, True])
def test_worked_calculation(guesses, monkeypatch):
    module, batch = promix(monkeypatch, guessing_epoch=0 if guesses else 1)
    # Row 0 has a small loss, row 1 is confident of its label, and row 2 of the other class.
    chosen = [(0.6, 0.5), (0.995, 0.9), (0.999, 0.8)][: 2 + guesses]
    labelled = -sum(2 * log(weak) + log(strong) for weak, strong in chosen) / len(chosen)

    def unlabelled(row):
        guess = WEAK[row] ** 2 / (WEAK[row] ** 2 + (1 - WEAK[row]) ** 2)
        return -sum(guess * log(p) + (1 - guess) * log(1 - p) for p in (WEAK[row], STRONG[row]))

    others = unlabelled(3) if guesses else (unlabelled(2) + unlabelled(3)) / 2
    # Two networks, each with two heads, of which only the second learns the unlabelled rows.
    assert module.compute_loss(batch)[0].item() == pytest.approx(2 * (2 * labelled + 0.1 * others), rel=1e-5)
    assert module.trusted_rows[0][1].tolist() == [1, 1, 0, 0]
    mean = sum(WEAK[: len(chosen)]) / len(chosen)
    assert module.bias[0, 0, 0].item() == pytest.approx((0.5 + mean) / 2)


def test_the_loss_asks_less_of_a_class_that_the_network_favours(monkeypatch):
    module, batch = promix(monkeypatch, debias=1, unlabelled_weight=0)
    module.bias[:, 0] = torch.tensor([0.8, 0.2])
    shifted = [0.8 * p / (0.8 * p + 0.2 * (1 - p)) for p in (0.6, 0.6, 0.5, 0.995, 0.995, 0.9)]
    assert module.compute_loss(batch)[0].item() == pytest.approx(-4 * sum(map(log, shifted)) / 2, rel=1e-5)


def test_unlabelled_rows_do_not_teach_the_first_head(monkeypatch):
    module, batch = promix(monkeypatch, threshold=0.9999)
    module.clean.zero_()
    module.compute_loss(batch)[0].backward()
    assert not module.network.weight.grad.any() and module.pseudo_heads[0].weight.grad.any()
    assert module.eval()(batch.inputs[0]).softmax(1)[:, 0].tolist() == pytest.approx(WEAK)


@pytest.mark.parametrize("seed", range(5))
def test_each_class_keeps_its_smallest_losses(seed):
    torch.manual_seed(seed)
    losses, labels = torch.rand(60), torch.tensor([0.7, 0, 0.25, 0.05]).multinomial(60, replacement=True)
    expected = [
        ((labels == label) & (losses < loss)).sum() < 8 for loss, label in zip(losses, labels, strict=True)
    ]
    assert smallest_of_each_class(losses, labels, 8).tolist() == expected


def test_a_network_with_no_last_linear_layer_is_refused():
    with pytest.raises(InputError, match="ends in a linear layer"):
        ProMix(2, **parts(nn.Identity))
