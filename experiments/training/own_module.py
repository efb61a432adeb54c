"""The callback on a module that knows nothing of this package."""

from time import process_time

import lightning as L
import numpy as np
import pandas as pd
import torch
from sets import Draw
from torch.utils.data import TensorDataset

from plc_lightning import LabelCorrection, NoisyLabelDataModule, PlusCorrection, clean_labels
from plc_lightning.training.quiet import quiet_lightning

EPOCHS, WARMUP_EPOCHS = 12, 2


class Mine(L.LightningModule):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.net = torch.nn.Sequential(
            torch.nn.Linear(width, 128), torch.nn.ReLU(), torch.nn.Linear(128, classes)
        )
        self.epoch_ends = [process_time()]

    def training_step(self, batch, batch_idx):
        x, y = batch
        return torch.nn.functional.cross_entropy(self.net(x), y)

    def on_train_epoch_end(self) -> None:
        self.epoch_ends.append(process_time())

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 1e-3)


def fit(
    features: torch.Tensor, given: torch.Tensor, checks: dict[int, int], classes: int, callback: L.Callback
):
    """The corrected labels, and each epoch's seconds."""
    torch.manual_seed(0)
    data = NoisyLabelDataModule.from_dataset(TensorDataset(features, given), given, classes, trusted=checks)
    module = Mine(features.shape[1], classes)
    with quiet_lightning():
        options = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
        L.Trainer(
            accelerator="cpu", max_epochs=EPOCHS, callbacks=[callback], enable_model_summary=False, **options
        ).fit(module, datamodule=data)
    return data.labels.current.numpy(), np.diff(module.epoch_ends)


def labels_right(draw: Draw) -> dict[str, float]:
    """In per cent of the unchecked training rows."""
    record, checked = draw.record, draw.record.evidence.checked
    checks = {int(row): int(checked[row]) for row in np.flatnonzero(checked >= 0)}
    ours, _ = fit(
        record.train.inputs, record.train.labels, checks, len(record.classes), PlusCorrection(WARMUP_EPOCHS)
    )
    table = clean_labels(draw.folder / "given.csv", trusted=draw.checks)
    cleaned = pd.Index(record.classes).get_indexer(table.corrected_label[table.split == "train"])
    found = {"as given": record.train.labels.numpy(), "callback": ours, "plc-clean": cleaned}
    return {
        f"labels right, {name}": 100 * (each == draw.true)[checked < 0].mean() for name, each in found.items()
    }


def cost(rows: int = 50_000, width: int = 384, classes: int = 10) -> list[dict]:
    generator, true = torch.manual_seed(0), torch.arange(rows) % classes
    features = torch.randn(rows, width, generator=generator) + 4 * torch.eye(width)[true]
    given = torch.where(torch.rand(rows, generator=generator) < 0.3, (true + 1) % classes, true)
    lines = []
    for kind in (LabelCorrection, PlusCorrection) * 2:
        _, seconds = fit(features, given, dict(enumerate(true[:100].tolist())), classes, kind(WARMUP_EPOCHS))
        later = np.median(seconds[WARMUP_EPOCHS + 1 :])
        lines.append(
            {"callback": kind.__name__, "first round": seconds[WARMUP_EPOCHS], "later epochs, median": later}
        )
    return lines
