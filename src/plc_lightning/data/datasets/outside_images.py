"""Open-set noise whose inputs come from another public data set."""

from pathlib import Path
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from plc_lightning.data.datasets import torchvision_sets
from plc_lightning.errors import require
from plc_lightning.noise.open_set import Replaced, replace_inputs


def open_set_noise(
    labels: Tensor,
    inputs: Any,
    generator: torch.Generator,
    data_name: str,
    root: Path,
    download: bool,
    rate: float,
    source: Literal["cifar10", "cifar100", "fashion_mnist"] | None = None,
) -> Replaced:
    """Replace a share `rate` of the inputs by images of `source`, in this data's size and colours."""
    require(isinstance(inputs, Tensor), "Open-set noise needs inputs that are held in memory.")
    if source is None:
        return replace_inputs(labels, inputs, generator, rate)
    require(source != data_name, f"The images of {source} belong to its classes. Choose another source.")
    require(inputs.ndim == 4, "A source of images needs images, not features. Set noise.source=null.")
    images = getattr(torchvision_sets, f"read_{source}")(root, download).train.inputs
    drawn = replace_inputs(labels, inputs, generator, rate, images)
    fitted = F.interpolate(drawn.inputs.float(), inputs.shape[2:], mode="bilinear", antialias=True)
    if fitted.shape[1] != inputs.shape[1]:
        fitted = fitted.mean(1, keepdim=True).expand(-1, *inputs.shape[1:])
    return drawn._replace(inputs=fitted.round().byte())
