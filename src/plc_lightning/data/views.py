"""The `augment` group: how training batches vary, and how a batch comes in several views."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import torch
from torch import Generator, Tensor

from plc_lightning.data.augment import BatchTransform
from plc_lightning.errors import InputError, require


class Augmentation(Protocol):
    """Varies a batch of stored inputs, on their device, with numbers drawn from a CPU generator.

    Images come and go as uint8 (batch, channels, height, width), and are centre-cropped and normalised
    afterwards. Features are float32 (batch, features). Rows keep their order, and are not mixed.

    Example:
        >>> def jitter(inputs, generator):
        ...     return inputs + 0.1 * torch.randn(inputs.shape, generator=generator).to(inputs.device)
    """

    def __call__(self, inputs: Tensor, generator: Generator, /) -> Tensor: ...


class Unchanged:
    """No augmentation: training sees what testing sees."""

    def __call__(self, inputs: Tensor, generator: Generator) -> Tensor:
        return inputs


def crop_and_flip(transform: BatchTransform | None, padding: int = 4, flip: bool = True) -> Augmentation:
    """Pad with `padding` black pixels, crop at random, and mirror half of the images."""
    require(padding >= 0, f"padding must be 0 or more, not {padding}.")
    return replace(_of_images(transform), padding=padding, flip=flip).augment


def weak_view(transform: BatchTransform | None) -> Augmentation:
    """The data set's own crop and flip, if it has any."""
    return Unchanged() if transform is None else transform.augment


def strong_view(
    transform: BatchTransform | None,
    num_ops: int = 2,
    magnitude: int = 9,
    group_size: int = 8,
    masked_share: float = 0.2,
) -> Augmentation:
    """The weak view, then RandAugment. Of features, `masked_share` are set to 0 instead."""
    require(0 <= masked_share < 1, f"masked_share must be at least 0 and under 1, not {masked_share}.")
    if transform is None:
        return partial(_mask_features, masked_share)
    return RandAugment(transform, num_ops, magnitude, group_size)


class RandAugment:
    """The data set's own crop and flip, then RandAugment (Cubuk, Zoph, Shlens and Le, 2020).

    Args:
        num_ops: How many operations, such as a rotation or a change of contrast, are drawn.
        magnitude: Their strength, from 0 to 30.
        group_size: So many images share one draw, which makes it several times faster. 1 is the paper's.
    """

    def __init__(
        self, transform: BatchTransform | None, num_ops: int = 2, magnitude: int = 9, group_size: int = 8
    ) -> None:
        from torchvision.transforms import v2

        require(min(num_ops, group_size) >= 1, "num_ops and group_size must be 1 or more.")
        require(0 <= magnitude <= 30, f"magnitude must lie in 0 to 30, not {magnitude}.")
        self._transform = _of_images(transform)
        self._operations = v2.RandAugment(num_ops, magnitude)
        self._group_size = group_size

    def __call__(self, images: Tensor, generator: Generator) -> Tensor:
        groups = self._transform.augment(images, generator).chunk(math.ceil(len(images) / self._group_size))
        # torchvision draws from the global generator.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(torch.randint(2**62, (), generator=generator)))
            return torch.cat([self._operations(group) for group in groups])


@dataclass(frozen=True)
class Views:
    """One augmentation for each view of a batch. `batch.inputs` is then a tuple, in this order."""

    views: Sequence[Augmentation]

    def __post_init__(self) -> None:
        require(
            len(self.views) >= 1 and all(map(callable, self.views)),
            "views must list one or more augmentations, each with a _target_.",
        )


@dataclass(frozen=True)
class AugmentedTransform:
    """A transform in place of a record's own. In training it gives one view, or a tuple of several."""

    transform: BatchTransform | None
    views: Sequence[Augmentation]

    def __call__(self, inputs: Tensor, generator: Generator | None = None) -> Tensor | tuple[Tensor, ...]:
        if generator is None:
            return self._finish(inputs)
        varied = [augment(inputs, generator) for augment in self.views]
        # Views that nothing varies stay one tensor, so that a method can spare the second pass.
        finished = {id(view): self._finish(view) for view in {id(each): each for each in varied}.values()}
        views = tuple(finished[id(view)] for view in varied)
        return views if len(views) > 1 else views[0]

    def _finish(self, inputs: Tensor) -> Tensor:
        return inputs if self.transform is None else self.transform(inputs)


def _mask_features(share: float, features: Tensor, generator: Generator) -> Tensor:
    require(features.is_floating_point(), "A text's tokens have no strong view. Choose another method.")
    return features * (torch.rand(features.shape, generator=generator) >= share).to(features.device)


def _of_images(transform: BatchTransform | None) -> BatchTransform:
    if transform is None:
        raise InputError("It needs images, and this data set holds features or text. Try augment=mixup.")
    return transform
