"""A mistake so consistent that only checks reveal it, and a user's own network for it."""

import lightning as L
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch.utils.data import TensorDataset

from plc_lightning import NoisyLabelDataModule

NAMES = np.array(["ash", "elm", "oak", "yew"])


def habit(rows=300, seed=0):
    """Inputs, true labels and given ones. A class has two clusters; two of the eight are mislabelled."""
    cluster = torch.arange(rows) % 8
    inputs = 6 * torch.eye(8)[cluster] + torch.randn(rows, 8, generator=torch.Generator().manual_seed(seed))
    return inputs, cluster % 4, torch.where(cluster < 2, cluster + 2, cluster % 4)


def habit_data(flat, checks=40):
    inputs, true, given = habit()
    items = TensorDataset(inputs if flat else inputs[:, :, None], given)
    return NoisyLabelDataModule.from_dataset(
        items, given, 4, 32, trusted=dict(enumerate(true[:checks].tolist()))
    )


def habit_table(rows=300, seed=0):
    """As a table, and its true labels."""
    inputs, true, given = habit(rows, seed)
    frame = pd.DataFrame(inputs.numpy().round(3)).add_prefix("x").assign(label=NAMES[given])
    frame.insert(0, "id", [f"r{row}" for row in range(rows)])
    return frame, NAMES[true]


class Network(L.LightningModule):
    """Unless it is `flat`, it starts with a convolution, so that a correction must use its hidden layer."""

    def __init__(self, flat, classes=4):
        super().__init__()
        torch.manual_seed(0)
        first = torch.nn.Linear(8, 32) if flat else torch.nn.Conv1d(8, 32, 1)
        self.net = torch.nn.Sequential(
            first, torch.nn.Flatten(), torch.nn.ReLU(), torch.nn.Linear(32, classes)
        )
        #: For each epoch, the label that the loss saw for each row.
        self.seen = {}

    def training_step(self, batch, batch_idx):
        x, y = batch
        self.seen.setdefault(self.current_epoch, {}).update(
            zip(batch.indices.tolist(), y.tolist(), strict=True)
        )
        return F.cross_entropy(self.net(x), y)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.02)
