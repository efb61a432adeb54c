"""Watch a module's training steps for their logits, and add a correction's term to the loss."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from lightning import LightningModule, Trainer
from torch import Tensor

from plc_lightning.data.loading.batches import Batch, Served
from plc_lightning.errors import InputError, require
from plc_lightning.training.loss_graph import LossReading, as_logits, is_rescaled, read_loss
from plc_lightning.training.network_calls import NetworkCall, NetworkCalls
from plc_lightning.training.predicting import checked_logits, scores_in
from plc_lightning.training.protocols import AddsExtraLoss, ExtraLoss


class Step:
    """What one training step showed."""

    def __init__(self, served: Served) -> None:
        self.served = served
        self.has_loss = False
        self.reading = LossReading()
        self.returned: Tensor | None = None
        self.hooked: Tensor | None = None
        #: The network's own logits (batch, classes), if the step showed them.
        self.own: Tensor | None = None
        self.got_own_inputs = False
        #: Whether the logits that the step returns may have been shaped by the labels.
        self.doubts_returned = False
        #: The graph nodes of the extra loss, if the module has called it.
        self.extra_nodes: list[Any] = []

    @property
    def logits(self) -> Tensor | None:
        return next(self._candidates(), None)

    @property
    def attached_logits(self) -> Tensor | None:
        return next((each for each in self._candidates() if each.requires_grad), None)

    def _candidates(self) -> Iterator[Tensor]:
        found = (self.hooked, self.own, None if self.doubts_returned else self.returned)
        return (each for each in found if each is not None)


class StepWatcher:
    """A watch that fills in a `Step` for each batch, from `wrap` until `close`.

    No callback hook sees a step's output while its graph is whole, so `strategy.training_step` is wrapped.
    """

    def __init__(self, trainer: Trainer, num_classes: int, logits_from: str | None, owner: str) -> None:
        self.step: Step | None = None
        self._trainer, self._module = trainer, trainer.lightning_module
        self._num_classes = num_classes
        self._owner = owner
        self._extra_loss: ExtraLoss | None = None
        self._vouches = _vouches_for_its_rows(self._module)
        self._calls = None if _has_our_step(self._module) else NetworkCalls(self._module, num_classes)
        self._hook = None
        if logits_from is not None:
            self._hook = named_submodule(self._module, logits_from).register_forward_hook(self._on_forward)
        self._wrapped = vars(trainer.strategy).get("training_step")
        self._training_step = trainer.strategy.training_step

    def wrap(self, after_step: Callable[[Step], None]) -> None:
        """Have `after_step(step)` run before the backward pass; under manual optimisation, after the step."""

        def training_step(*args: Any, **kwargs: Any) -> Any:
            self.step = step = Step(getattr(self._trainer.train_dataloader, "served"))  # noqa: B009
            if self._calls is not None:
                self._calls.begin(args[0], step.served)
            outputs = self._read_outputs(step, self._training_step(*args, **kwargs))
            if self._calls is not None:
                self._calls.end()
            after_step(step)
            return outputs

        vars(self._trainer.strategy)["training_step"] = training_step

    def close(self) -> None:
        self.set_extra_loss(None)
        vars(self._trainer.strategy).pop("training_step", None)
        if self._wrapped is not None:
            vars(self._trainer.strategy)["training_step"] = self._wrapped
        if self._hook is not None:
            self._hook.remove()
        if self._calls is not None:
            self._calls.close()

    def mixes(self, step: Step) -> bool:
        """Whether the step's logits may belong to other rows than the batch's, or to several."""
        is_shown_unmixed = step.reading.logits is not None or step.got_own_inputs
        is_unmixed = self._vouches or (is_shown_unmixed and not step.reading.has_other_targets)
        return not (step.served.rows_intact and is_unmixed)

    def set_extra_loss(self, extra_loss: ExtraLoss | None) -> None:
        if isinstance(self._module, AddsExtraLoss) and (extra_loss or self._extra_loss):
            self._module.extra_loss = None if extra_loss is None else self._noted_extra_loss
        self._extra_loss = extra_loss

    def can_add_loss(self, step: Step) -> bool:
        is_mixed = self.mixes(step) or getattr(self._module, "mixes_inputs", False)
        return self._module.automatic_optimization and not is_mixed and step.attached_logits is not None

    def refuse_extra_loss(self) -> InputError:
        return InputError(
            f"{self._owner} adds a term to the loss, and cannot add it to that of "
            f"{type(self._module).__name__}. Give the module an attribute extra_loss, None at first. Once it "
            "is set, add extra_loss(logits, batch).mean() to the step's loss, with logits of unmixed inputs."
        )

    def read_loss(self, loss: Tensor) -> None:
        step = self.step
        if step is None:
            return
        step.has_loss = True
        if self._calls is None:
            return
        new = read_loss(loss, step.served.labels, self._num_classes, step.extra_nodes)
        logits = new.logits if step.reading.logits is None else step.reading.logits
        step.reading = LossReading(logits, step.reading.has_other_targets or new.has_other_targets)
        if step.own is None:
            step.own = self._own_logits(step, self._calls.heads)
        step.doubts_returned = self._calls.saw_labels
        step.got_own_inputs = bool(self._calls.got_own_inputs)

    def _own_logits(self, step: Step, heads: list[NetworkCall]) -> Tensor | None:
        """The network's own logits.

        A loss's input may hold a margin or a class prior, or come from another head.
        """
        if len({head.network for head in heads}) != 1 or (len(heads) > 1 and step.returned is not None):
            return None
        is_intact = all(head.output._version == head.version for head in heads)
        for logits in (step.returned, step.reading.logits) if is_intact else ():
            if logits is not None and any(is_rescaled(logits, head.output) for head in heads):
                return logits
        rows = len(step.served.indices)
        return checked_logits(heads[0].untouched, rows, self._num_classes) if len(heads) == 1 else None

    def _read_outputs(self, step: Step, outputs: Any) -> Any:
        is_dict = isinstance(outputs, Mapping)
        if is_dict and outputs.get("logits") is not None:
            step.returned = self._checked(outputs["logits"], len(step.served.indices))
        loss = outputs.get("loss") if is_dict else outputs
        step.has_loss |= isinstance(loss, Tensor)
        if not step.has_loss:
            return outputs
        must_add = self._extra_loss is not None and not step.extra_nodes
        if self._module.automatic_optimization:
            self.read_loss(loss)
        if not must_add:
            return outputs
        if not self.can_add_loss(step):
            raise self.refuse_extra_loss()
        assert self._extra_loss is not None and step.attached_logits is not None
        batch = Batch(None, step.served.labels, step.served.indices)
        loss = loss + self._extra_loss(step.attached_logits.float(), batch).mean()
        return {**outputs, "loss": loss} if is_dict else loss

    def _noted_extra_loss(self, logits: Tensor, batch: Any) -> Tensor:
        assert self._extra_loss is not None
        if self.step is not None and not hasattr(batch, "indices"):
            batch = Batch(None, self.step.served.labels, self.step.served.indices)
        values = self._extra_loss(logits, batch)
        if self.step is not None:
            self.step.extra_nodes.append(values.grad_fn)
        return values

    def _on_forward(self, _: Any, inputs: Any, output: Any) -> None:
        if self.step is None or self.step.hooked is not None:
            return
        labels = self.step.served.labels
        is_told = any(isinstance(each, Tensor) and each.data_ptr() == labels.data_ptr() for each in inputs)
        shape = len(self.step.served.indices), self._num_classes
        if not is_told and (logits := as_logits(scores_in(output, *shape), *shape)) is not None:
            # The step may yet write to it.
            self.step.hooked = logits.clone()

    def _checked(self, logits: Any, rows: int) -> Tensor:
        checked = as_logits(logits, rows, self._num_classes)
        if checked is None:
            found = f"shape {tuple(logits.shape)}" if isinstance(logits, Tensor) else type(logits).__name__
            raise InputError(
                "training_step must return logits of shape (batch, num_classes) = "
                f"{(rows, self._num_classes)}, but {self._owner} got {found}."
            )
        return checked


def named_submodule(module: LightningModule, name: str) -> Any:
    submodules = dict(module.named_modules())
    require(
        name in submodules,
        f"logits_from is {name!r}, but {type(module).__name__} has no such submodule. "
        f"Its children are {[name for name, _ in module.named_children()]}.",
    )
    return submodules[name]


def _has_our_step(module: LightningModule) -> bool:
    return all(each.__module__.startswith("plc_lightning.") for each in _step_definers(module))


def _vouches_for_its_rows(module: LightningModule) -> bool:
    """Whether `mixes_inputs` speaks for this step. An inherited one says nothing of a user's override."""
    declarer = _definer(module, "mixes_inputs")
    if declarer is None and hasattr(module, "mixes_inputs"):
        return True
    return all(
        step.__module__.startswith("plc_lightning.") or (declarer is not None and issubclass(declarer, step))
        for step in _step_definers(module)
    )


def _step_definers(module: LightningModule) -> list[type]:
    return [each for name in ("training_step", "compute_loss") if (each := _definer(module, name))]


def _definer(module: LightningModule, name: str) -> type | None:
    return next((each for each in type(module).__mro__ if name in vars(each)), None)
