"""The 1,797 handwritten digits that ship inside scikit-learn (Alpaydin and Kaynak, 1998)."""

import torch
from sklearn.datasets import load_digits

from plc_lightning.data.augment import BatchTransform
from plc_lightning.data.record import DataRecord, Split

SPLIT_SIZES = (1250, 200, 347)


def read_digits() -> DataRecord:
    digits = load_digits()
    # Pixels run from 0 to 16.
    images = torch.from_numpy(digits.images * 15).to(torch.uint8)[:, None]
    labels = torch.from_numpy(digits.target).long()
    shuffled = torch.randperm(len(labels), generator=torch.Generator().manual_seed(0))
    train, val, test = (Split(images[rows], labels[rows]) for rows in shuffled.split(list(SPLIT_SIZES)))
    pixels = images[shuffled[: SPLIT_SIZES[0]]].flatten(1).double() / 255
    mean = pixels.mean(0)
    return DataRecord(
        classes=tuple("0123456789"),
        train=train,
        val=val,
        test=test,
        transform=BatchTransform(tuple(mean.tolist()), (float((pixels - mean).std()),), crop=8),
        train_is_clean=True,
        val_is_clean=True,
        test_is_clean=True,
    )
