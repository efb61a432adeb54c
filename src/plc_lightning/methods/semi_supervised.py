"""What the methods share that split the rows into trusted and unlabelled ones."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from plc_lightning.data.loading.batches import Batch
from plc_lightning.errors import require
from plc_lightning.methods.mixup import mix_rows
from plc_lightning.models.losses import CrossEntropy
from plc_lightning.training.classifier import Classifier
from plc_lightning.training.suspects import over_rows


class SemiSupervised(Classifier):
    """A classifier on two views, which warms up on all labels, and then splits the rows before each epoch.

    A subclass overrides `divide` and `divided_loss`. The prediction is the mean of the networks' logits.

    Example:
        >>> class SmallLosses(SemiSupervised):
        ...     def divide(self):
        ...         losses = self.label_losses()
        ...         return (losses < losses.median()).float()
        ...
        ...     def divided_loss(self, batch, clean):
        ...         logits = self(batch.inputs[0])
        ...         return self.mean_over(self.row_losses(logits, batch), clean[0] > 0), logits
    """

    views = 2
    #: Whether a second network, `peer`, trains beside the first.
    has_peer = False

    def __init__(self, warmup_epochs: int = 10, **parts: Any) -> None:
        require(
            isinstance(parts["loss"], CrossEntropy),
            f"{type(self).__name__} has its own loss. Leave loss=... out.",
        )
        require(warmup_epochs >= 0, f"warmup_epochs must be 0 or more, not {warmup_epochs}.")
        super().__init__(**parts)
        if self.has_peer:
            self.peer: nn.Module = parts["make_network"]()
        self.warmup_epochs = warmup_epochs
        #: This epoch's division, or None in the warm-up. It is made anew, so no checkpoint needs it.
        self.clean: Tensor | None = None
        self._epochs_done = float("inf")
        self._plain_loader: Any = None

    def divide(self) -> Tensor:
        """(networks, rows): each network's trust in each label, from 0 to 1. All ranks must agree on it."""
        raise NotImplementedError(f"{type(self).__name__} must override divide().")

    def divided_loss(self, batch: Batch, clean: Tensor) -> tuple[Tensor, Tensor | None]:
        """As `compute_loss`, after the warm-up. `clean` is the division of this batch, (networks, batch)."""
        raise NotImplementedError(f"{type(self).__name__} must override divided_loss().")

    def warmup_loss(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        """As `compute_loss`, in the warm-up: every network's cross-entropy on the first view."""
        logits = self.each_network(self._views(batch)[0])
        return torch.stack([self.row_losses(each, batch).mean() for each in logits]).sum(), logits[0]

    def networks(self) -> list[nn.Module]:
        return [self.network, self.peer] if self.has_peer else [self.network]

    def each_network(self, inputs: Tensor) -> Tensor:
        """(networks, batch, classes) logits."""
        return torch.stack([network(inputs) for network in self.networks()]).float()

    def label_losses(self) -> Tensor:
        """(networks, rows): each label's cross-entropy, in a pass without augmentation on all ranks."""

        def measure(batch: Batch) -> list[Tensor]:
            return [
                torch.stack([self.row_losses(each, batch) for each in self.each_network(batch.inputs)], 1)
            ]

        data = self.trainer.datamodule  # type: ignore[attr-defined]
        self._plain_loader = self._plain_loader or data.predict_dataloader()
        return over_rows(self, self._plain_loader, measure)[1].T

    def mean_over(self, values: Tensor, chosen: Tensor) -> Tensor:
        """The mean over the chosen rows of all ranks, once DDP has averaged the gradients. 0 over no rows."""
        count = self.trainer.strategy.reduce(chosen.float().sum(), reduce_op="sum")
        return (values * chosen).sum() * self.trainer.world_size / count.clamp(min=1)

    def mixed(self, inputs: Tensor, targets: Tensor, chosen: Tensor, alpha: float) -> tuple[Tensor, Tensor]:
        """mixup's inputs and (batch, classes) targets, in which a chosen row meets only chosen ones."""
        mixture = mix_rows(inputs, alpha, mostly_own=True, among=chosen)
        return mixture.inputs, targets[mixture.partners].lerp(targets, mixture.share)

    def ramp(self, epochs: float, start: float = 0) -> float:
        """A weight that rises in a line from 0 to 1, over so many epochs from epoch `start`."""
        return min(1, (self._epochs_done - start) / epochs) if epochs else 1

    def forward(self, inputs: Tensor) -> Tensor:
        return self.each_network(inputs).mean(0)

    def compute_loss(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        # The networks share no parameter, so one optimiser on the sum is the same as one for each.
        if self.clean is None:
            return self.warmup_loss(batch)
        return self.divided_loss(batch, self.clean[:, batch.indices])

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        self.clean = self._division() if self.current_epoch >= self.warmup_epochs else None

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        self._epochs_done = self.current_epoch + batch_idx / self.trainer.num_training_batches

    def on_train_end(self) -> None:
        self._plain_loader = None

    def _division(self) -> Tensor:
        locked = self.trainer.datamodule.labels.locked  # type: ignore[attr-defined]
        return self.divide().float().cpu().masked_fill(locked, 1).to(self.device)


def sharpened(probs: Tensor, temperature: float) -> Tensor:
    return (probs.log() / temperature).softmax(-1)


def row_entropies(logits: Tensor, targets: Tensor) -> Tensor:
    """(batch,): the cross-entropy against labels (batch,) or probabilities (batch, classes)."""
    return F.cross_entropy(logits, targets, reduction="none")
