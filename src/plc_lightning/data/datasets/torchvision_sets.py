"""CIFAR-10, CIFAR-100 and Fashion-MNIST. The last `val_rows` training images are the validation split."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision import datasets

from plc_lightning.data.augment import BatchTransform
from plc_lightning.data.record import DataRecord, Split
from plc_lightning.errors import InputError, require
from plc_lightning.locks import holding

VAL_ROWS = 5000
CIFAR_TRANSFORM = BatchTransform((0.4914, 0.4822, 0.4465), (0.2023, 0.1994, 0.2010), 32, padding=4, flip=True)


def read_cifar10(root: Path, download: bool = True, val_rows: int | None = None) -> DataRecord:
    # truck → automobile, bird → airplane, cat ↔ dog, deer → horse
    return _read(datasets.CIFAR10, root, download, CIFAR_TRANSFORM, {9: 1, 2: 0, 3: 5, 5: 3, 4: 7}, val_rows)


def read_cifar100(root: Path, download: bool = True, val_rows: int | None = None) -> DataRecord:
    next_in_block_of_five = {label: label - label % 5 + (label + 1) % 5 for label in range(100)}
    return _read(datasets.CIFAR100, root, download, CIFAR_TRANSFORM, next_in_block_of_five, val_rows)


def read_fashion_mnist(
    root: Path, download: bool = True, pool: Literal[2, 4] | None = None, val_rows: int | None = None
) -> DataRecord:
    """Read Fashion-MNIST.

    With `pool`, squares of that side are averaged, and nothing is cropped or flipped.
    """
    transform = BatchTransform((0.286,), (0.353,), 28, padding=2, flip=True)
    record = _read(datasets.FashionMNIST, root, download, transform, {}, val_rows)
    if pool is None:
        return record
    pooled: dict[str, Any] = {
        name: replace(split, inputs=F.avg_pool2d(torch.as_tensor(split.inputs).float(), pool).round().byte())
        for name, split in record.splits.items()
    }
    return replace(record, transform=BatchTransform(transform.mean, transform.std, 28 // pool), **pooled)


def _read(
    source: type,
    root: Path,
    download: bool,
    transform: BatchTransform,
    confusions: dict[int, int],
    val_rows: int | None,
) -> DataRecord:
    train_set, test_set = (_open(source, root, train, download) for train in (True, False))
    images, labels = _tensors(train_set)
    end = len(labels) - (VAL_ROWS if val_rows is None else val_rows)
    require(val_rows is None or 0 < end <= len(labels), f"val_rows must lie in 0 to {len(labels) - 1:,}.")
    return DataRecord(
        classes=tuple(train_set.classes),
        train=Split(images[:end], labels[:end]),
        val=None if val_rows == 0 else Split(images[end:], labels[end:]),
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
