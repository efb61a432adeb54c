import pytest
import torch

from plc_lightning.errors import InputError
from plc_lightning.models import networks
from plc_lightning.optim.schedules import Cosine, Steps


def test_resnet34_is_the_cifar_variant():
    network = networks.resnet34((3, 32, 32), 10)
    assert sum(parameter.numel() for parameter in network.parameters()) == 21_282_122


@pytest.mark.parametrize("name", ["linear", "mlp", "small_cnn", "resnet34", "resnet50", "vgg19_bn"])
@pytest.mark.parametrize("channels", [1, 3])
def test_grey_and_colour_images_give_logits(name, channels):
    options = {"pretrained": False} if name == "resnet50" else {}
    with torch.device("meta"):
        network = getattr(networks, name)((channels, 32, 32), 7, **options)
        assert network(torch.zeros(2, channels, 32, 32)).shape == (2, 7)


def test_a_convolutional_network_refuses_features():
    with pytest.raises(InputError, match="model=linear"):
        networks.small_cnn((384,), 10)


def test_schedules():
    assert [Steps((40, 80), 0.5)(epoch, 180) for epoch in (39.9, 40, 80)] == [1, 0.5, 0.25]
    assert [Cosine(0.2)(epoch, 10) for epoch in (1, 2, 6, 10)] == pytest.approx([0.5, 1, 0.5, 0])


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (2, 5), (7, 7), (9, 16)])
def test_vgg_s_pooling_is_torch_s_and_adds_no_weights(shape):
    maps = torch.randn(2, 3, *shape, generator=torch.Generator().manual_seed(0))
    pool = networks.AdaptiveAverage(7)
    torch.testing.assert_close(pool(maps), torch.nn.AdaptiveAvgPool2d(7)(maps))
    assert not pool.state_dict()


def test_the_authors_resnet50_head():
    with torch.device("meta"):
        head = networks.resnet50((3, 224, 224), 14, pretrained=False, head_width=512).fc
    assert [tuple(layer.weight.shape) for layer in head] == [(512, 2048), (14, 512)]
