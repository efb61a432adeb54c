from math import log

import pytest
import torch
from blobs import blob_data, blobs, trainer
from fixed_networks import parts
from torch import nn

from plc_lightning import Mixture
from plc_lightning.data.loading.batches import Batch
from plc_lightning.errors import InputError
from plc_lightning.methods import dividemix
from plc_lightning.methods.dividemix import DivideMix, clean_probabilities
from plc_lightning.models.losses import GeneralizedCrossEntropy


class Constant(nn.Module):
    def __init__(self, p):
        super().__init__()
        self.logits = nn.Parameter(torch.tensor([p, 1 - p]).log())

    def forward(self, inputs):
        return self.logits.expand(len(inputs), -1)


def constant_pair(**options):
    networks = iter([Constant(0.6), Constant(0.2)])
    module = DivideMix(**parts(lambda: next(networks)), **options)
    module.trainer = trainer()
    return module


def sharpened(p):
    return p**2 / (p**2 + (1 - p) ** 2)


def test_worked_calculation(monkeypatch):
    monkeypatch.setattr(dividemix, "mix_rows", lambda x, *_, **__: Mixture(x, torch.tensor([1, 0]), 0.75))
    module = constant_pair(unlabelled_weight=10)
    # The first network trusts row 0 and its peer row 1. Each learns from the other's choice.
    module.clean = torch.tensor([[0.9, 0.1], [0.3, 0.8]])

    def expected(p, trust):
        refined, guessed = sharpened(trust + (1 - trust) * p), sharpened(0.4)
        labelled, unlabelled = 0.75 * refined + 0.25 * guessed, 0.75 * guessed + 0.25 * refined
        supervised = -labelled * log(p) - (1 - labelled) * log(1 - p)
        return supervised + 10 * (p - unlabelled) ** 2 + (log(0.5 / p) + log(0.5 / (1 - p))) / 2

    loss, logits = module.compute_loss(Batch(torch.zeros(2, 1), torch.tensor([0, 0]), torch.arange(2)))
    assert loss.item() == pytest.approx(expected(0.6, 0.8) + expected(0.2, 0.9)) and logits is None


@pytest.mark.parametrize("penalty", [False, True])
def test_the_warm_up_is_cross_entropy_less_any_entropy(penalty):
    batch = Batch(torch.zeros(2, 1), torch.tensor([0, 0]), torch.arange(2))
    entropy = -sum(p * log(p) for p in (0.6, 0.4, 0.2, 0.8))
    loss, _ = constant_pair(confidence_penalty=penalty).compute_loss(batch)
    assert loss.item() == pytest.approx(-log(0.6 * 0.2) - penalty * entropy)


@pytest.mark.parametrize("trust", [0.0, 1.0])
def test_a_batch_of_only_one_kind_of_row_in_two_views_has_a_finite_loss(trust):
    module = constant_pair()
    module.clean = torch.full((2, 2), trust)
    views = (torch.zeros(2, 1), torch.ones(2, 1))
    assert module.compute_loss(Batch(views, torch.tensor([0, 1]), torch.arange(2)))[0].isfinite()


def test_the_division_finds_the_wrong_labels():
    _, true, given = blobs()
    torch.manual_seed(0)
    sgd = lambda parameters: torch.optim.SGD(parameters, lr=0.1)  # noqa: E731
    module = DivideMix(warmup_epochs=3, **parts(lambda: nn.Linear(3, 3), make_optimizer=sgd))
    trainer(max_epochs=5).fit(module, datamodule=blob_data())
    assert ((module.clean > 0.5) == (given == true)).float().mean() > 0.95


def test_equal_losses_are_all_trusted_and_infinite_ones_refused():
    assert clean_probabilities(torch.ones(4)).tolist() == [1] * 4
    with pytest.raises(InputError, match="diverged"):
        clean_probabilities(torch.tensor([1, torch.nan]))


def test_a_loss_that_would_be_ignored_is_refused():
    with pytest.raises(InputError, match="its own loss"):
        DivideMix(**parts(nn.Identity, loss=GeneralizedCrossEntropy()))
