"""The LightningModule that trains a classifier on whatever labels the DataModule serves."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor, nn

from plc_lightning.data.loader import Batch
from plc_lightning.models.losses import Loss
from plc_lightning.optim.schedules import Schedule
from plc_lightning.training.row_memory import RowMemory


class Classifier(LightningModule):
    """Logs `train_loss`, `lr`, `val_acc` and `test_acc`, once an epoch: no step waits for the device."""

    def __init__(
        self,
        make_network: Callable[[], nn.Module],
        loss: Loss,
        make_optimizer: Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer],
        schedule: Schedule,
    ) -> None:
        super().__init__()
        self.network = make_network()
        self.loss = loss
        self._asks_for_indices = "indices" in inspect.signature(getattr(loss, "forward", loss)).parameters
        #: A callback may set a further term, of (logits, batch), with one value for each row.
        self.extra_loss: Callable[[Tensor, Batch], Tensor] | None = None
        self._make_optimizer = make_optimizer
        self._schedule = schedule
        self._losses: list[Tensor] = []
        self._hits: list[Tensor] = []

    def forward(self, inputs: Tensor) -> Tensor:
        return self.network(inputs).float()

    def compute_loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The loss to minimise, and the logits that a correction should see."""
        logits = self(batch.inputs)
        asked = {"indices": batch.indices} if self._asks_for_indices else {}
        return self.loss(logits, batch.labels, **asked).mean(), logits

    def training_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        loss, logits = self.compute_loss(batch)
        if self.extra_loss is not None:
            loss = loss + self.extra_loss(logits, batch).mean()
        self._losses.append(loss.detach())
        return {"loss": loss, "logits": logits.detach()}

    def on_train_epoch_start(self) -> None:
        self.log("lr", self.trainer.optimizers[0].param_groups[0]["lr"], sync_dist=True)

    def on_train_epoch_end(self) -> None:
        self.log("train_loss", torch.stack(self._losses).mean(), prog_bar=True, sync_dist=True)
        self._losses.clear()
        for memory in self.modules():
            if isinstance(memory, RowMemory):
                memory.synchronise(self.trainer.world_size)

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        self._hits.append(self(batch.inputs).argmax(1) == batch.labels)

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        self.validation_step(batch, batch_idx)

    def on_validation_epoch_end(self) -> None:
        self._log_accuracy("val_acc")

    def on_test_epoch_end(self) -> None:
        self._log_accuracy("test_acc")

    def configure_optimizers(self) -> Any:
        optimizer = self._make_optimizer(self.parameters())
        epochs, steps = self.trainer.max_epochs or 1, self.trainer.estimated_stepping_batches
        scheduler = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: self._schedule(step * epochs / steps, epochs)
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def _log_accuracy(self, name: str) -> None:
        hits = torch.cat(self._hits)
        self._hits.clear()
        # Counts, not a mean of means: the ranks' shares differ in size.
        counts = torch.stack([hits.sum(), hits.new_tensor(len(hits), dtype=torch.int64)])
        right, total = self.trainer.strategy.reduce(counts, reduce_op="sum")
        self.log(name, right / total, prog_bar=True, sync_dist=True, reduce_fx="max")
