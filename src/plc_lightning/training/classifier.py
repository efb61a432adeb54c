"""The LightningModule that trains a classifier on whatever labels the DataModule serves."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor, nn

from plc_lightning.correction.answers import Answers, are_right, as_probabilities, surprise
from plc_lightning.correction.calibration import overconfidence
from plc_lightning.correction.class_counts import ClassCounts
from plc_lightning.correction.labels import LabelBuffer
from plc_lightning.data.loading.batches import Batch
from plc_lightning.errors import require
from plc_lightning.models.averaged import Averaged
from plc_lightning.models.losses import CrossEntropy, Loss, context_asked_for
from plc_lightning.optim.loss_groups import add_groups, own_groups
from plc_lightning.optim.schedules import Schedule
from plc_lightning.training.mixing import Mixer
from plc_lightning.training.row_memory import RowMemory
from plc_lightning.training.suspects import Suspects, doubt, for_every_row

OptimizerFactory = Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer]


class Classifier(LightningModule):
    """A module that trains a network with a loss, an optimiser and a schedule.

    A method with its own step subclasses it.

    A subclass overrides `compute_loss`, and perhaps `forward`, which is what validation, testing and
    prediction use. It logs `train_loss`, `lr`, `val_acc`, `test_acc` and `test_ece` once an epoch, so that no
    step waits for the device.

    Example:
        >>> class Confident(Classifier):
        ...     def compute_loss(self, batch):
        ...         logits = self(batch.inputs)
        ...         confidence = logits.softmax(1).amax(1)
        ...         return (self.row_losses(logits, batch) - 0.1 * confidence).mean(), logits
    """

    #: How many augmented copies of each batch `plc-train` serves. From 2 up, `batch.inputs` is a tuple.
    views: int = 1

    def __init__(
        self,
        make_network: Callable[[], nn.Module],
        loss: Loss,
        make_optimizer: OptimizerFactory,
        schedule: Schedule,
    ) -> None:
        super().__init__()
        self.network = make_network()
        self.loss = loss
        #: A callback may set a further term, of (logits, batch), with one value for each row.
        self.extra_loss: Callable[[Tensor, Batch], Tensor] | None = None
        #: A callback may set this, to train on mixtures of rows.
        self.mixer: Mixer | None = None
        #: For multi-label data, (labels, tags) bool: a label is then a set of tags, and a logit one tag's.
        self.tag_sets: Tensor | None
        self.register_buffer("tag_sets", None, persistent=False)
        #: This epoch's calls of `note_trusted`: the rows, and the share of the networks that trusted each.
        self.trusted_rows: list[tuple[Tensor, Tensor]] = []
        self._make_optimizer = make_optimizer
        self._schedule = schedule
        self._has_mixed = False
        self._losses: list[Tensor] = []
        self._counts: list[Tensor] = []
        self._are_right: list[Tensor] = []
        self._overconfidence: list[Tensor] = []
        #: Of the latest test.
        self.test_counts: ClassCounts | None = None

    @property
    def mixes_inputs(self) -> bool:
        """Whether a step mixes rows. A correction then takes its predictions from a pass of its own."""
        return self.mixer is not None

    def networks(self) -> list[nn.Module]:
        """The children that map inputs to logits."""
        others = (self.loss, self.mixer)
        return [each for each in self.children() if each not in others and not isinstance(each, RowMemory)]

    def forward(self, inputs: Tensor) -> Tensor:
        """A batch of inputs → float32 logits (batch, classes)."""
        return self.network(inputs).float()

    def targets(self, labels: Tensor) -> Tensor:
        """The labels in the form of the network's answers."""
        return labels if self.tag_sets is None else self.tag_sets.to(labels.device)[labels]

    def answers(self, logits: Tensor) -> Answers:
        are_tags = self.tag_sets is not None
        return Answers.of(as_probabilities(logits, are_tags), are_tags)

    def compute_loss(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        """The scalar to minimise, and the logits (batch, classes) that a correction should see.

        Row i's logits must come from row i alone. A step that mixes rows returns None in their place, and
        its class sets `mixes_inputs = True`. Of several views, each is trained on, and the first gives the
        logits.
        """
        views = self._views(batch)
        losses, logits = zip(*(self._view_loss(inputs, batch) for inputs in views), strict=True)
        return losses[0] if len(views) == 1 else torch.stack(losses).mean(), logits[0]

    def row_losses(self, logits: Tensor, batch: Batch, loss: Loss | None = None) -> Tensor:
        """(batch,): the loss against `batch.labels`, given whatever else it asks for.

        Cross-entropy takes the soft labels instead, once a correction has set any.
        """
        if self.tag_sets is not None:
            return surprise(logits, self.targets(batch.labels))
        loss = self.loss if loss is None else loss
        if type(loss) is CrossEntropy and self._buffer is not None and self._buffer.soft is not None:
            return loss(logits, self._buffer.soft_labels(batch.indices, batch.labels))
        asked = context_asked_for(loss)
        context: dict[str, Any] = {"indices": batch.indices, "num_classes": logits.shape[-1]}
        if "epoch" in asked:
            context["epoch"] = self.current_epoch
        if (labels := self._buffer) is not None:
            context["num_rows"] = len(labels)
            if "checked" in asked:
                context["checked"] = labels.checked[batch.indices.cpu()].to(logits.device)
            if "soft_labels" in asked:
                context["soft_labels"] = labels.soft_labels(batch.indices, batch.labels)
        return loss(logits, batch.labels, **{name: context[name] for name in asked})

    def note_trusted(self, batch: Batch, trusted: Tensor) -> None:
        """Report which labels a step learns from, (batch,) or (networks, batch), for the run's curves."""
        self.trusted_rows.append((batch.indices, torch.atleast_2d(trusted).float().mean(0)))

    def estimated_transition(self) -> Tensor | None:
        """(classes, classes): the share of class i that is labelled j, if the method has its own estimate."""
        return None

    def suspect_labels(self) -> Suspects:
        """Judge every given label, on all ranks. By default, by how far the network disputes it."""
        scores, is_disputed = for_every_row(
            self, lambda inputs, given: doubt(self(inputs), self.targets(given))
        ).T
        return Suspects(scores, is_disputed.bool())

    def finish(self) -> bool:
        """Take any last step with the selected weights, on all ranks, and say whether it changed them."""
        return False

    def held_out_answers(self) -> tuple[Tensor, Answers] | None:
        """Training rows, and answers for them from weights that they did not teach, if there are any."""
        return None

    def training_step(self, batch: Batch, batch_idx: int) -> dict[str, Tensor]:
        loss, logits = self.compute_loss(batch)
        if self.mixes_inputs:
            logits = None
        if self.extra_loss is not None:
            unmixed = self(self._views(batch)[0]) if logits is None else logits
            loss = loss + self.extra_loss(unmixed, batch).mean()
        return {"loss": loss} if logits is None else {"loss": loss, "logits": logits.detach()}

    def on_train_epoch_start(self) -> None:
        self.log("lr", self.trainer.optimizers[0].param_groups[0]["lr"], sync_dist=True)

    def on_train_batch_end(self, outputs: Any, batch: Any, batch_idx: int) -> None:
        # Here, not in training_step, so that a subclass may replace that.
        if isinstance(outputs, Mapping) and outputs.get("loss") is not None:
            self._losses.append(outputs["loss"].detach())
            require(
                self.mixer is None or self._has_mixed,
                f"{type(self).__name__} has a training step of its own, which would ignore the mixing. "
                "Leave mixup out, or use module=classifier.",
            )
        for network in self._averaged:
            batches = self.trainer.num_training_batches
            network.update(int(self.current_epoch * batches) + batch_idx, batches)

    def on_train_epoch_end(self) -> None:
        if self._losses:
            # Lightning hands over each loss divided by the number of batches that it accumulates.
            mean = torch.stack(self._losses).mean() * self.trainer.accumulate_grad_batches
            self.log("train_loss", mean, prog_bar=True, sync_dist=True)
            self._losses.clear()
        if self.trusted_rows:
            self._log_share("labels_trusted", [trusted for _, trusted in self.trusted_rows])
            self.trusted_rows.clear()
        for memory in self.modules():
            if isinstance(memory, RowMemory):
                memory.synchronise(self.trainer.world_size)

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        logits, labels = self(batch.inputs), self.targets(batch.labels)
        predicted = self.answers(logits).labels
        self._counts.append(torch.stack(ClassCounts.of(predicted, labels, logits.shape[1])))
        self._are_right.append(are_right(predicted, labels))
        if self.trainer.testing:
            self._overconfidence.append(overconfidence(logits, labels))

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        counted = len(self._counts)
        self.validation_step(batch, batch_idx)
        if len(self._counts) == counted:  # A subclass validates in its own way, and a run needs test_acc.
            Classifier.validation_step(self, batch, batch_idx)

    def on_validation_epoch_end(self) -> None:
        self._log_accuracy("val_acc")

    def on_test_epoch_end(self) -> None:
        self.test_counts, rows = self._log_accuracy("test_acc") or (None, None)
        if rows is not None:
            error = self._total(self._overconfidence).abs().sum() / rows
            self.log("test_ece", error, sync_dist=True, reduce_fx="max")
        self._overconfidence.clear()

    def configure_optimizers(self) -> Any:
        optimizer = self._new_optimizer()
        epochs, steps = self.trainer.max_epochs or 1, self.trainer.estimated_stepping_batches
        factors: list[Callable[[int], float]] = [
            (lambda step: self._schedule(step * epochs / steps, epochs))
            if group.get("scheduled", True)
            else (lambda step: 1)
            for group in optimizer.param_groups
        ]
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, factors)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    @property
    def _buffer(self) -> LabelBuffer | None:
        return getattr(getattr(self._trainer, "datamodule", None), "labels", None)

    @cached_property
    def _averaged(self) -> list[Averaged]:
        return [each for each in self.modules() if isinstance(each, Averaged)]

    def _new_optimizer(self) -> torch.optim.Optimizer:
        groups = self._own_groups()
        apart = {id(each) for group in groups for each in group["params"]}
        optimizer = self._make_optimizer(each for each in self.parameters() if id(each) not in apart)
        add_groups(optimizer, groups)
        return optimizer

    def _own_groups(self) -> list[dict[str, Any]]:
        """Parameters that have optimiser settings of their own."""
        return [group for loss in self._losses_in_use() for group in own_groups(loss)]

    def _losses_in_use(self) -> list[Loss]:
        return [self.loss]

    def _views(self, batch: Batch) -> tuple[Any, ...]:
        return batch.inputs if self.views > 1 and isinstance(batch.inputs, tuple) else (batch.inputs,)

    def _view_loss(self, inputs: Any, batch: Batch) -> tuple[Tensor, Tensor | None]:
        if self.mixer is None:
            logits = self(inputs)
            return self.row_losses(logits, batch).mean(), logits
        require(
            "indices" not in context_asked_for(self.loss),
            "This loss asks for the rows' indices, and would credit each mixture's logits to one row. "
            "Leave mixup out, or choose another loss.",
        )
        self._has_mixed = True
        mixture = self.mixer.mix(inputs)
        logits = self(mixture.inputs)
        own = self.row_losses(logits, batch)
        partners = self.row_losses(
            logits, Batch(None, batch.labels[mixture.partners], batch.indices[mixture.partners])
        )
        return (mixture.share * own + (1 - mixture.share) * partners).mean(), None

    def _log_accuracy(self, name: str) -> tuple[ClassCounts, Tensor] | None:
        """Log the accuracy of the batches so far, and return their counts and their number of rows."""
        if not self._counts:
            return None
        counts, self._counts = ClassCounts(*self._total(self._counts)), []
        return counts, self._log_share(name, self._are_right)

    def _log_share(self, name: str, batches: list[Tensor]) -> Tensor:
        """Log the share of flagged rows in all ranks' `batches`, empty those, and count their rows."""
        flags = torch.cat(batches)
        batches.clear()
        # Counts, not a mean of means: the ranks' shares differ in size.
        flagged, rows = self._total([torch.stack([flags.sum(), torch.ones_like(flags).sum()])])
        self.log(name, flagged / rows, prog_bar=True, sync_dist=True, reduce_fx="max")
        return rows

    def _total(self, parts: list[Tensor]) -> Tensor:
        return self.trainer.strategy.reduce(torch.stack(parts).sum(0), reduce_op="sum")
