"""Synchronising batch normalisation must not change what a network computes."""

import copy

import pytest
import torch
import torch.distributed as dist

from plc_lightning.models import networks
from plc_lightning.models.pretrained import TimmClassifier
from plc_lightning.training.batch_norm import batch_norm_across_ranks


class Doubling(torch.nn.BatchNorm2d):
    def forward(self, inputs):
        return 2 * super().forward(inputs)


NETWORKS = {
    "small_cnn": lambda: networks.small_cnn((3, 32, 32), 5, width=4),
    "mlp_bn": lambda: networks.mlp_bn((3, 32, 32), 5, hidden=8),
    "resnet34": lambda: networks.resnet34((3, 32, 32), 5),
    "resnet50": lambda: networks.resnet50((3, 32, 32), 5, pretrained=False),
    "vgg19_bn": lambda: networks.vgg19_bn((3, 32, 32), 5).features,
    "a user's own layer": lambda: torch.nn.Sequential(torch.nn.BatchNorm2d(3), Doubling(3)),
    **{
        name: lambda name=name: TimmClassifier(name, 5, pretrained=False, size=32)
        for name in ("test_resnet", "test_efficientnet", "test_byobnet")
    },
}


@pytest.fixture
def one_rank():
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    yield
    dist.destroy_process_group()


@pytest.mark.parametrize("name", NETWORKS)
def test_the_function_stays(name, one_rank):
    torch.manual_seed(0)
    network, images = NETWORKS[name]().train().double(), torch.rand(8, 3, 32, 32).double()
    expected = copy.deepcopy(network)(images)
    synced = batch_norm_across_ranks("cpu").apply(copy.deepcopy(network))
    torch.testing.assert_close(synced(images), expected, atol=1e-3, rtol=1e-3)
    # torch's own layer runs only on a GPU, so there the network is compared once it is turned back.
    plugin = batch_norm_across_ranks("cuda")
    torch.testing.assert_close(plugin.revert(plugin.apply(network))(images), expected)
