import pytest
import torch
from torch import nn

from plc_lightning import Averaged


def test_the_mean_follows_weights_and_statistics_and_serves_only_outside_training():
    network = Averaged(nn.BatchNorm1d(1), epochs=2).train()
    with torch.no_grad():
        network.live.bias.fill_(1)
        network.live.running_mean.fill_(1)
    network.update(1000, steps_per_epoch=5)
    assert [network.average.bias.item(), network.average.running_mean.item()] == pytest.approx([0.1, 0.1])
    inputs = torch.tensor([[-1.0], [1]])
    assert network(inputs).mean().item() == pytest.approx(1) and not network.average.training
    assert network.eval()(inputs).mean().item() == pytest.approx(0, abs=1e-5)


def test_the_first_step_replaces_the_random_weights():
    network = Averaged(nn.Linear(2, 2), epochs=50)
    nn.init.ones_(network.live.weight)
    network.update(0, steps_per_epoch=100)
    torch.testing.assert_close(network.average.weight, network.live.weight)
