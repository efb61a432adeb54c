"""The bounded prediction window: its memory in a real DDP job, and how its labels differ from the exact."""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import lightning as L
import torch
import torch.nn.functional as F
from timing import Row, run_process
from torch import Tensor

from plc_lightning import LabelCorrection, NoisyLabelDataModule
from plc_lightning.data.record import DataRecord, Split
from plc_lightning.training.quiet import quiet_lightning

CLASSES, WINDOW = 1000, 5


class Linear(L.LightningModule):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.network = torch.nn.Linear(width, CLASSES)

    def training_step(self, batch, batch_idx: int) -> dict[str, Tensor]:
        logits = self.network(batch.inputs)
        return {"loss": F.cross_entropy(logits, batch.labels), "logits": logits}

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), 0.01)


def fit(rows: int, width: int, correction: LabelCorrection, **options) -> tuple[Tensor, Tensor, L.Trainer]:
    """Overlapping Gaussian classes, 35% of whose labels are random. Returns corrected and true labels."""
    torch.manual_seed(0)
    true = torch.randint(CLASSES, (rows,))
    inputs = torch.randn(CLASSES, width)[true] + 1.2 * torch.randn(rows, width)
    given = torch.where(torch.rand(rows) < 0.35, torch.randint(CLASSES, (rows,)), true)
    data = NoisyLabelDataModule(DataRecord(tuple(map(str, range(CLASSES))), Split(inputs, given)), 1024)
    off = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    with quiet_lightning():
        trainer = L.Trainer(accelerator="cpu", callbacks=[correction], limit_val_batches=0, **off, **options)
        trainer.fit(Linear(width), datamodule=data)
    return data.labels.current, true, trainer


def window() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = Path(folder) / "last.ckpt"
        usage = run_process(sys.executable, __file__, checkpoint)
        work = "Window of 1,000,000 × 1,000, two ranks"
        yield Row(f"{work}: peak memory of a rank", "GB", usage.peak_gigabytes)
        yield Row(f"{work}: checkpoint", "GB", checkpoint.stat().st_size / 1e9)
    (exact, true, _), (bounded, _, _) = (
        fit(40_000, 32, LabelCorrection(4, window=WINDOW, window_top_k=top_k), max_epochs=15)
        for top_k in (None, 8)
    )
    work = "Bounded window, 40,000 × 1,000"
    yield Row(f"{work}: labels that differ from the exact window's", "%", _percent(bounded != exact))
    yield Row(
        f"{work}: labels right", "%", _percent(bounded == true), "exact window", _percent(exact == true)
    )


class TimedCorrection(LabelCorrection):
    def end_epoch(self, trainer: L.Trainer) -> None:
        began = time.process_time()
        super().end_epoch(trainer)
        self.seconds = time.process_time() - began


def round_time() -> Iterator[Row]:
    """Processor time on one thread, from the end of an epoch to its new labels, with a full window."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    for rows in (250_000, 1_000_000):
        correction = TimedCorrection(WINDOW - 1, window=WINDOW, window_top_k=8)
        fit(rows, 32, correction, max_epochs=WINDOW + 1)
        yield Row(f"A round of {rows:,} × 1,000, one core", "s", correction.seconds)
    torch.set_num_threads(threads)


def _percent(mask: Tensor) -> float:
    return 100 * float(mask.float().mean())


if __name__ == "__main__":
    full = LabelCorrection(WINDOW - 1, window=WINDOW)
    fit(1_000_000, 8, full, max_epochs=WINDOW, devices=2, strategy="ddp")[2].save_checkpoint(sys.argv[1])
