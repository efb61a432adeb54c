"""The baselines of a training epoch: the usual research pipeline, and a bare loop on our own tensors."""

from collections.abc import Iterable, Iterator

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from plc_lightning.cores import usable_cores
from plc_lightning.data.record import DataRecord
from plc_lightning.models.precision import has_fast_bf16

BATCH_SIZE = 128


class PerImage(Dataset):
    def __init__(self, record: DataRecord) -> None:
        self.images = record.train.inputs.permute(0, 2, 3, 1).contiguous().numpy()
        self.labels = record.train.labels.tolist()
        self.transform = transforms.Compose(
            [
                transforms.RandomCrop(32, padding=4),
                transforms.RandomHorizontalFlip(),
                transforms.ToTensor(),
                transforms.Normalize(record.transform.mean, record.transform.std),
            ]
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, row: int) -> tuple[Tensor, int]:
        return self.transform(Image.fromarray(self.images[row])), self.labels[row]


def usual_loader(record: DataRecord, workers: int) -> DataLoader:
    return DataLoader(PerImage(record), BATCH_SIZE, shuffle=True, num_workers=workers)


def usual_steps(network: nn.Module, record: DataRecord, device: str) -> Iterator[None]:
    """One epoch, pausing after each step: per-image transforms in a DataLoader, float32, eager."""
    optimizer = torch.optim.SGD(network.to(device).parameters(), 0.01, 0.9, weight_decay=5e-4, nesterov=True)
    loader = usual_loader(record, workers=min(4, usable_cores()))
    return _steps(network, optimizer, loader, device, bf16=False)


def bare_steps(network: nn.Module, record: DataRecord, device: str) -> Iterator[None]:
    """One epoch with every trick of ours, but no Lightning, no checkpoint and no correction."""
    network.to(device, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(network.parameters(), 0.01, 0.9, weight_decay=5e-4, nesterov=True, fused=True)
    images, labels = record.train.inputs.to(device), record.train.labels.to(device)
    generator = torch.Generator()
    batches = (
        (record.transform(images.index_select(0, rows), generator), labels[rows])
        for rows in torch.randperm(len(labels), device=device).split(BATCH_SIZE)
    )
    return _steps(network, optimizer, batches, device, has_fast_bf16(device))


def _steps(
    network: nn.Module, optimizer: torch.optim.Optimizer, batches: Iterable, device: str, bf16: bool
) -> Iterator[None]:
    for images, labels in batches:
        with torch.autocast(device, torch.bfloat16, enabled=bf16):
            loss = F.cross_entropy(network(images.to(device)), labels.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        yield
    loss.item()  # Waits for the device.
