"""A user's own LightningModule and data, as small as can be."""

import lightning as L
import torch
import torch.nn.functional as F
from torch.utils.data import TensorDataset

from plc_lightning import NoisyLabelDataModule

#: Divides by none of 2, 3 and the batch size.
ROWS = 101


def blobs(rows=ROWS, classes=3):
    """Inputs, their true labels, and those labels with every fifth one wrong."""
    true = torch.arange(rows) % classes
    inputs = 4 * torch.eye(classes)[true] + 0.4 * torch.randn(rows, classes, generator=torch.manual_seed(0))
    return inputs, true, torch.where(torch.arange(rows) % 5 == 0, (true + 1) % classes, true)


def blob_data(batch_size=16, classes=3, **options):
    inputs, true, given = blobs(classes=classes)
    return NoisyLabelDataModule.from_dataset(
        TensorDataset(inputs, true), given, classes, batch_size, **options
    )


def trainer(*callbacks, **options):
    defaults = {"max_epochs": 4, "accelerator": "cpu", "logger": False, "enable_checkpointing": False}
    quiet = {"enable_progress_bar": False, "enable_model_summary": False}
    return L.Trainer(callbacks=list(callbacks), **defaults | quiet | options)


class Learner(L.LightningModule):
    def __init__(self, classes=3):
        super().__init__()
        torch.manual_seed(0)
        self.net = torch.nn.Sequential(torch.nn.BatchNorm1d(classes), torch.nn.Linear(classes, classes))
        #: For each epoch, the label that the loss saw for each row.
        self.seen = {}

    def forward(self, inputs):
        return self.net(inputs)

    def training_step(self, batch, batch_idx):
        seen = self.seen.setdefault(self.current_epoch, {})
        seen.update(zip(batch.indices.tolist(), batch.labels.tolist(), strict=True))
        logits = self(batch.inputs)
        return {"loss": F.cross_entropy(logits, batch.labels), "logits": logits}

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.2)


class Oracle(Learner):
    """Its logits are its inputs, however it is trained."""

    def forward(self, inputs):
        return inputs + 0 * self.net(inputs)


class TupleOracle(L.LightningModule):
    """An ordinary module, which returns only its loss. Its logits are its inputs."""

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(1))
        #: For each epoch, whether each label that the loss saw was right.
        self.right = {}

    def forward(self, x):
        return x + 0 * self.weight

    def loss(self, x, y):
        self.right.setdefault(self.current_epoch, []).extend((x.argmax(1) == y).tolist())
        return F.cross_entropy(self(x), y)

    def training_step(self, batch, batch_idx):
        x, y = batch
        return self.loss(x, y)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)
