"""CIFAR-10, CIFAR-100 and Fashion-MNIST. The last 5,000 training images are the validation split."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision import datasets

from plc_lightning.data.augment import BatchTransform
from plc_lightning.data.record import DataRecord, Split
from plc_lightning.errors import InputError
from plc_lightning.locks import holding

VAL_ROWS = 5000
CIFAR_TRANSFORM = BatchTransform((0.4914, 0.4822, 0.4465), (0.2023, 0.1994, 0.2010), 32, padding=4, flip=True)


def read_cifar10(root: Path, download: bool = True) -> DataRecord:
    # truck → automobile, bird → airplane, cat ↔ dog, deer → horse
    return _read(datasets.CIFAR10, root, download, CIFAR_TRANSFORM, {9: 1, 2: 0, 3: 5, 5: 3, 4: 7})


def read_cifar100(root: Path, download: bool = True) -> DataRecord:
    next_in_block_of_five = {label: label - label % 5 + (label + 1) % 5 for label in range(100)}
    return _read(datasets.CIFAR100, root, download, CIFAR_TRANSFORM, next_in_block_of_five)


def read_fashion_mnist(root: Path, download: bool = True, pool: Literal[2, 4] | None = None) -> DataRecord:
    """Read Fashion-MNIST.

    With `pool`, squares of that side are averaged, and nothing is cropped or flipped.
    """
    transform = BatchTransform((0.286,), (0.353,), 28, padding=2, flip=True)
    record = _read(datasets.FashionMNIST, root, download, transform, {})
    if pool is None:
        return record
    pooled: dict[str, Any] = {
        name: replace(split, inputs=F.avg_pool2d(torch.as_tensor(split.inputs).float(), pool).round().byte())
        for name, split in record.splits.items()
    }
    return replace(record, transform=BatchTransform(transform.mean, transform.std, 28 // pool), **pooled)


def _read(
    source: type, root: Path, download: bool, transform: BatchTransform, confusions: dict[int, int]
) -> DataRecord:
    train_set, test_set = (_open(source, root, train, download) for train in (True, False))
    images, labels = _tensors(train_set)
    return DataRecord(
        classes=tuple(train_set.classes),
        train=Split(images[:-VAL_ROWS], labels[:-VAL_ROWS]),
        val=Split(images[-VAL_ROWS:], labels[-VAL_ROWS:]),
        test=Split(*_tensors(test_set)),
        transform=transform,
        train_is_clean=True,
        val_is_clean=True,
        test_is_clean=True,
        confusions=confusions,
    )


def _open(source: type, root: Path, train: bool, download: bool) -> Any:
    # torchvision checks CIFAR's checksums before it unpickles anything.
    try:
        return source(root, train=train)
    except RuntimeError as error:
        problem: Exception = error
    if download:
        try:
            # The jobs of a sweep, and the ranks of a job, may all get here at once.
            with holding(root / ".download.lock"):
                return source(root, train=train, download=True)
        except (RuntimeError, OSError) as error:
            problem = error
    reason = f"could not be downloaded ({problem})" if download else "data.download is false"
    raise InputError(
        f"{source.__name__} is missing or damaged in {root}, and {reason}. Point data.root or PLC_DATA at a "
        "folder that holds it as torchvision lays it out."
    )


def _tensors(dataset: Any) -> tuple[Tensor, Tensor]:
    images = torch.as_tensor(dataset.data)
    images = images[:, None] if images.ndim == 3 else images.permute(0, 3, 1, 2)
    return images.contiguous(), torch.as_tensor(dataset.targets, dtype=torch.int64)
