"""PLC on an ordinary LightningModule that knows nothing of it: `python tuple_module.py`."""

import lightning as L
import torch
import torch.nn.functional as F
from sklearn.datasets import load_digits
from torch.utils.data import TensorDataset

from plc_lightning import LabelCorrection, NoisyLabelDataModule


class DigitReader(L.LightningModule):
    def __init__(self, optimizer=torch.optim.Adam, lr=0.003):
        super().__init__()
        self.net = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 10))
        self.optimizer, self.lr = optimizer, lr

    def training_step(self, batch, batch_idx):
        x, y = batch
        return F.cross_entropy(self.net(x), y)

    def configure_optimizers(self):
        return self.optimizer(self.parameters(), lr=self.lr)


def noisy_digits(wrong=0.2):
    """Pixels, their true labels, and those labels with a share `wrong` moved to another class."""
    pixels, true = map(torch.tensor, load_digits(return_X_y=True))
    others = (true + torch.randint(1, 10, true.shape)) % 10
    return pixels.float() / 16, true, torch.where(torch.rand(len(true)) < wrong, others, true)


def main():
    L.seed_everything(0)
    pixels, true, given = noisy_digits()
    data = NoisyLabelDataModule.from_dataset(TensorDataset(pixels, given), given, num_classes=10)
    trainer = L.Trainer(max_epochs=20, callbacks=[LabelCorrection(warmup_epochs=4)])
    trainer.fit(DigitReader(), datamodule=data)
    before, after = (float((labels == true).float().mean()) for labels in (given, data.labels.current))
    print(f"Labels right: {before:.1%} as given, {after:.1%} corrected")
    return before, after


if __name__ == "__main__":
    main()
