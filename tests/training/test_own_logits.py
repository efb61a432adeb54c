"""A step's logits count only if they are the network's own, for unmixed rows."""

import pytest
import torch
import torch.nn.functional as F
from blobs import TupleOracle, blob_data, blobs, trainer

from plc_lightning import LabelCorrection
from plc_lightning.errors import InputError


def identity():
    layer = torch.nn.Linear(3, 3, bias=False)
    layer.weight.data = torch.eye(3)
    return layer


class Margin(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = identity()

    def forward(self, x, y=None):
        return self.layer(x) - (0 if y is None else 9 * F.one_hot(y, 3))


class Frozen(TupleOracle):
    """`net` gives the right logits and `aux` wrong ones."""

    def __init__(self, step, net=None):
        super().__init__()
        self.net, self.aux, self.step, self.passes = net or identity(), identity(), step, 0
        self.aux.weight.data = torch.eye(3).roll(1, 0)

    def forward(self, x):
        self.passes += not self.training
        return self.net(x)

    def training_step(self, batch, batch_idx):
        return self.step(self, *batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0)


def believed(module, **options):
    correction = LabelCorrection(1, window=1, **options)
    trainer(correction, max_epochs=2).fit(module, datamodule=blob_data())
    return correction.window.mean(torch.arange(101))


def returning(logits, loss):
    return {"loss": loss(logits), "logits": logits}


def mixed(loss):
    def step(self, x, y):
        targets = 0.1 * F.one_hot(y, 3) + 0.9 * F.one_hot(y.roll(1), 3)
        return returning(self(0.1 * x + 0.9 * x.roll(1, 0)), lambda z: loss(z, targets))

    return step


def cut_mix_in_place(self, x, y):
    x[:, :2] = x.roll(1, 0)[:, :2]
    return returning(self(x), lambda z: F.multi_margin_loss(z, y))


@pytest.mark.filterwarnings("ignore:The loss does not")
@pytest.mark.parametrize(
    ("step", "needs_pass"),
    [
        (lambda self, x, y: F.cross_entropy(self(x) - 9 * F.one_hot(y, 3), y), False),
        (lambda self, x, y: returning(self(x) - 9 * F.one_hot(y, 3), lambda z: F.cross_entropy(z, y)), False),
        (lambda self, x, y: F.cross_entropy(self.net(x) + torch.tensor([0.9, 0.09, 0.01]).log(), y), False),
        (lambda self, x, y: F.cross_entropy(self(x).softmax(1) * torch.tensor([1, 9, 1]), y), False),
        (lambda self, x, y: returning(self(x), lambda z: F.multi_margin_loss(z, y)), False),
        (lambda self, x, y: F.cross_entropy(self.aux(x), y) + F.cross_entropy(self(x), y), True),
        (mixed(lambda z, t: (-F.log_softmax(z, 1) * t).sum(1).mean()), True),
        (mixed(lambda z, t: -(z.softmax(1).log() * t).sum(1).mean()), True),
        (mixed(lambda z, t: F.mse_loss(z.softmax(1), t)), True),
        (cut_mix_in_place, True),
    ],
)
def test_a_round_sees_the_network_s_own_prediction(step, needs_pass):
    module = Frozen(step)
    torch.testing.assert_close(believed(module), blobs()[0].softmax(1))
    assert bool(module.passes) == needs_pass


@pytest.mark.parametrize("options", [{}, {"logits_from": "net"}])
def test_a_margin_that_is_written_into_the_logits_is_not_the_network_s(options):
    def step(self, x, y):
        logits = self(x)
        logits[torch.arange(len(y)), y] -= 3
        return returning(logits, lambda z: F.cross_entropy(z, y))

    torch.testing.assert_close(believed(Frozen(step), **options), blobs()[0].softmax(1))


@pytest.mark.parametrize("options", [{}, {"logits_from": "net"}])
def test_a_head_that_is_told_the_labels_is_asked_again_without_them(options):
    module = Frozen(lambda self, x, y: returning(self.net(x, y), lambda z: F.cross_entropy(z, y)), Margin())
    torch.testing.assert_close(believed(module, **options), blobs()[0].softmax(1))


def test_a_temperature_and_prepared_inputs_are_the_step_s_own_affair():
    module = Frozen(lambda self, x, y: F.cross_entropy(3 * self.net(x / 6), y))
    torch.testing.assert_close(believed(module), (blobs()[0] / 2).softmax(1))


def test_mixed_logits_are_refused_where_no_pass_can_be_made():
    module = Frozen(
        lambda self, x, y: returning(self.net(x.flip(0)), lambda z: F.cross_entropy(z, y.flip(0)))
    )
    module.forward = lambda: None
    with pytest.raises(InputError, match="mixes_inputs = False"):
        believed(module)
