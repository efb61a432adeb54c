"""Crop, flip and normalise a whole batch of uint8 images at once, on whichever device it lies."""

import math
from dataclasses import dataclass
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class BatchTransform:
    """Crops for a batch of images: in training padded, at random and half of them flipped; else central."""

    #: On a scale of 0 to 1: one value for each channel, or for each pixel of each channel, row by row.
    mean: tuple[float, ...]
    std: tuple[float, ...]
    crop: int
    padding: int = 0
    flip: bool = False

    def __call__(self, images: Tensor, generator: torch.Generator | None = None) -> Tensor:
        """uint8 (batch, channels, height, width) → float32. With a generator, the batch is augmented."""
        if generator is not None:
            images = self.augment(images, generator)
        top, left = ((side - self.crop) // 2 for side in images.shape[2:])
        images = images[:, :, top : top + self.crop, left : left + self.crop]
        mean, std = (_levels(values, images.shape[1], images.device) for values in (self.mean, self.std))
        return images.float().sub_(mean).div_(std)

    def augment(self, images: Tensor, generator: torch.Generator) -> Tensor:
        """The random crop and flip alone: uint8 → uint8 (batch, channels, crop, crop)."""
        if not (self.flip or self.padding or images.shape[2:] != (self.crop, self.crop)):
            return images
        padded = F.pad(images, [self.padding] * 4)
        # A view of every possible crop: (batch, channels, top, left, crop, crop).
        crops = padded.unfold(2, self.crop, 1).unfold(3, self.crop, 1)
        count, _, tops, lefts = crops.shape[:4]
        drawn = torch.stack(
            [torch.randint(limit, (count,), generator=generator) for limit in (tops, lefts, 2)]
        )
        # Only CUDA copies at once from memory that is about to be freed. MPS would read it later.
        top, left, flipped = drawn.to(images.device, non_blocking=images.is_cuda)
        images = crops[torch.arange(count, device=images.device), :, top, left]
        if self.flip:
            images = torch.where(flipped.bool().view(-1, 1, 1, 1), images.flip(3), images)
        return images


@cache
def _levels(values: tuple[float, ...], channels: int, device: torch.device) -> Tensor:
    side = math.isqrt(len(values) // channels)
    return torch.tensor(values, device=device).view(channels, side, side) * 255
