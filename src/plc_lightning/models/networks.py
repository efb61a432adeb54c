"""Networks. Each is made from the shape of one input and the number of classes, and returns logits."""

import math
from itertools import pairwise, starmap

import torch
from torch import Tensor, nn

from plc_lightning.errors import InputError, require

Shape = tuple[int, ...]


def linear(input_shape: Shape, num_classes: int) -> nn.Module:
    return nn.Sequential(nn.Flatten(), nn.Linear(math.prod(input_shape), num_classes))


def mlp(input_shape: Shape, num_classes: int, hidden: int = 256) -> nn.Module:
    require(hidden >= 1, f"hidden must be 1 or more, not {hidden}.")
    return nn.Sequential(
        nn.Flatten(), nn.Linear(math.prod(input_shape), hidden), nn.ReLU(), nn.Linear(hidden, num_classes)
    )


def mlp_bn(input_shape: Shape, num_classes: int, hidden: int = 256) -> nn.Module:
    """Two hidden layers with batch normalisation. Unlike `mlp`, it soon memorises wrong labels."""
    require(hidden >= 1, f"hidden must be 1 or more, not {hidden}.")
    layers: list[nn.Module] = [nn.Flatten()]
    for width in (math.prod(input_shape), hidden):
        layers += [nn.Linear(width, hidden, bias=False), nn.BatchNorm1d(hidden), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, nn.Linear(hidden, num_classes))


def small_cnn(input_shape: Shape, num_classes: int, width: int = 32) -> nn.Module:
    """Four 3×3 convolutions, each with twice the channels of the one before."""
    require(width >= 1, f"width must be 1 or more, not {width}.")
    channels = _image_channels(input_shape, "small_cnn", smallest_side=8)
    layers: list[nn.Module] = []
    for stage in range(4):
        layers.append(nn.Conv2d(channels, width << stage, 3, padding=1, bias=False))
        channels = width << stage
        # Pooling first leaves a quarter of the work for the next two layers.
        layers += [nn.MaxPool2d(2)] if stage < 3 else []
        layers += [nn.BatchNorm2d(channels), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, num_classes))


def preact_resnet18(input_shape: Shape, num_classes: int) -> nn.Module:
    """The usual CIFAR network of papers on wrong labels (He, Zhang, Ren and Sun, ECCV 2016)."""
    channels = _image_channels(input_shape, "preact_resnet18", smallest_side=8)
    widths = (64, 64, 64, 128, 128, 256, 256, 512, 512)
    return nn.Sequential(
        nn.Conv2d(channels, 64, 3, padding=1, bias=False),
        *starmap(PreActivationBlock, pairwise(widths)),
        *(nn.BatchNorm2d(512), nn.ReLU(inplace=True), nn.AdaptiveAvgPool2d(1), nn.Flatten()),
        nn.Linear(512, num_classes),
    )


class PreActivationBlock(nn.Module):
    """Two convolutions, each after its normalisation. A block that widens also halves the image's sides."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        stride = width // channels
        self.activate = nn.Sequential(nn.BatchNorm2d(channels), nn.ReLU(inplace=True))
        self.residual = nn.Sequential(
            nn.Conv2d(channels, width, 3, stride, padding=1, bias=False),
            *(nn.BatchNorm2d(width), nn.ReLU(inplace=True)),
            nn.Conv2d(width, width, 3, padding=1, bias=False),
        )
        self.project = nn.Conv2d(channels, width, 1, stride, bias=False) if stride > 1 else None

    def forward(self, maps: Tensor) -> Tensor:
        active = self.activate(maps)
        return self.residual(active) + (maps if self.project is None else self.project(active))


# torchvision is imported where it is used: it takes a second to load, and the small networks do without it.


def resnet34(input_shape: Shape, num_classes: int) -> nn.Module:
    """The paper's CIFAR network: a 3×3 stem and no max-pool, from scratch."""
    from torchvision import models

    channels = _image_channels(input_shape, "resnet34", smallest_side=8)
    network = models.resnet34(num_classes=num_classes)
    network.conv1 = nn.Conv2d(channels, 64, 3, padding=1, bias=False)
    network.maxpool = nn.Identity()
    # PyTorch's default initialisation, as the authors have it. torchvision's is 2.4 times wider.
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            layer.reset_parameters()
    return network


def resnet50(
    input_shape: Shape, num_classes: int, pretrained: bool = True, head_width: int | None = None
) -> nn.Module:
    """ResNet-50.

    With `head_width`, the head is that of PLC's authors: two linear layers, no activation between.
    """
    from torchvision import models

    require(head_width is None or head_width >= 1, f"head_width must be 1 or more, not {head_width}.")
    channels = _image_channels(input_shape, "resnet50", smallest_side=8)
    weights = models.ResNet50_Weights.IMAGENET1K_V1
    try:
        network = models.resnet50(weights=weights if pretrained else None)
    except OSError as error:
        raise InputError(
            f"Could not fetch the ImageNet weights ({error}). Save {weights.url} in "
            f"{torch.hub.get_dir()}/checkpoints, or set model.pretrained=false."
        ) from error
    if channels == 1:
        network.conv1.weight = nn.Parameter(network.conv1.weight.sum(1, keepdim=True))
    width = network.fc.in_features
    if head_width is None:
        network.fc = nn.Linear(width, num_classes)
    else:
        network.fc = nn.Sequential(nn.Linear(width, head_width), nn.Linear(head_width, num_classes))
    return network


def vgg19_bn(input_shape: Shape, num_classes: int) -> nn.Module:
    from torchvision import models

    channels = _image_channels(input_shape, "vgg19_bn", smallest_side=32)
    network = models.vgg19_bn(num_classes=num_classes)
    if channels != 3:
        network.features[0] = nn.Conv2d(channels, 64, 3, padding=1)
    network.avgpool = AdaptiveAverage(7)
    return network


class AdaptiveAverage(nn.Module):
    """`nn.AdaptiveAvgPool2d(side)` as two matrix products. MPS refuses to pool 2×2 to 7×7."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, maps: Tensor) -> Tensor:
        down, across = (self._weights(length, maps) for length in maps.shape[-2:])
        return down @ maps @ across.T

    def _weights(self, length: int, like: Tensor) -> Tensor:
        """(side, length): each output cell is the mean of the input cells that it overlaps."""
        outputs = torch.arange(self.side, device=like.device)[:, None]
        inputs = torch.arange(length, device=like.device)
        overlap = (inputs * self.side < (outputs + 1) * length) & (
            (inputs + 1) * self.side > outputs * length
        )
        return (overlap / overlap.sum(1, keepdim=True)).to(like.dtype)


def _image_channels(input_shape: Shape, name: str, smallest_side: int) -> int:
    require(
        len(input_shape) == 3 and min(input_shape[1:]) >= smallest_side,
        f"{name} needs images of at least {smallest_side}×{smallest_side} pixels, but the inputs have shape "
        f"{input_shape}. Use model=linear or model=mlp.",
    )
    return input_shape[0]
