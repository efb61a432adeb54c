"""A pass over the training rows that leaves the network as it is."""

import inspect
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from functools import partial
from typing import Any

import torch
from lightning import LightningModule
from lightning.pytorch.trainer.states import RunningStage
from lightning.pytorch.utilities.model_helpers import is_overridden
from torch import Tensor, nn

from plc_lightning.data.loading.batches import Batch, Served
from plc_lightning.data.loading.label_position import LABEL_NAMES
from plc_lightning.data.loading.loader import Loader
from plc_lightning.errors import InputError
from plc_lightning.training.loss_graph import as_logits
from plc_lightning.training.protocols import PredictsLogits

#: From a batch and what is known of it, to the network's output.
Call = Callable[[Any, Served], Any]


def predict_batches(
    module: LightningModule, loader: Loader, forward: Callable[[Any], Any] | None = None
) -> Iterator[tuple[Batch, Tensor]]:
    """Each batch with `module(batch.inputs)`, or with `forward` of them, in evaluation mode."""
    for batch, _, output in evaluate(module, loader, lambda batch, _: (forward or module)(batch.inputs)):
        yield batch, output


def evaluate(
    module: LightningModule, loader: Loader, call: Call
) -> Generator[tuple[Any, Served, Any], None, None]:
    trainer = module.trainer
    modes, stage = {layer: layer.training for layer in module.modules()}, trainer.state.stage
    module.eval()
    # Lightning's batch hooks augment and mix only `if self.trainer.training`.
    trainer.state.stage = RunningStage.PREDICTING
    try:
        for batch in loader:
            served = loader.served
            assert served is not None
            batch = module.on_before_batch_transfer(trainer.precision_plugin.convert_input(batch), 0)
            batch = trainer.strategy.batch_to_device(batch)
            with torch.no_grad(), trainer.precision_plugin.forward_context():
                output = call(batch, served)
            yield batch, served, output
    finally:
        trainer.state.stage = stage
        for layer, mode in modes.items():
            layer.training = mode


def scores_in(output: Any, rows: int, num_classes: int) -> Tensor | None:
    """The class scores in what a network returns: a tensor, a Hugging Face output, a dict or a tuple."""
    if isinstance(output, Mapping):
        output = output.get("logits")
    parts = output if isinstance(output, tuple | list) else [getattr(output, "logits", output)]
    return next((part for part in parts if as_logits(part, rows, num_classes) is not None), None)


def checked_logits(output: Any, rows: int, num_classes: int) -> Tensor:
    """A network's output as (rows, classes) logits. A final softmax is turned back into them."""
    logits = as_logits(scores_in(output, rows, num_classes), rows, num_classes)
    if logits is None:
        found = f"shape {tuple(output.shape)}" if isinstance(output, Tensor) else type(output).__name__
        raise InputError(
            f"expected logits of shape (batch, num_classes) = {(rows, num_classes)}, not {found}"
        )
    logits = logits.float()
    are_probabilities = ((logits > 0).all(1) & ((logits.sum(1) - 1).abs() < 1e-2)).all()
    return torch.where(are_probabilities, logits.log(), logits)


def find_prediction_call(module: LightningModule, loader: Loader, num_classes: int) -> Call:
    """The first way of calling the module that gives logits for the loader's first batch."""
    failures = []

    def first_that_works(batch: Any, served: Served) -> Call | None:
        for name, call in _ways_to_call(module, batch, served):
            try:
                checked_logits(call(batch, served), len(served.indices), num_classes)
            except Exception as error:  # A network may refuse the wrong arguments with any error at all.
                failures.append(f"{name} failed: {error}.")
            else:
                return call
        return None

    with closing(evaluate(module, loader, first_that_works)) as batches:
        call = next(batches)[2]
    if call is None:
        name = type(module).__name__
        raise InputError(
            f"A prediction pass needs {name}.forward(inputs), or a method {name}.predict_logits(batch), to "
            f"return the logits. {' '.join(failures[:1])}".strip()
        )
    return call


def _ways_to_call(module: LightningModule, batch: Any, served: Served) -> Iterator[tuple[str, Call]]:
    if isinstance(module, PredictsLogits):
        yield "predict_logits", lambda batch, _: module.predict_logits(batch)
        return
    networks = [(name, child) for name, child in module.named_children() if list(child.parameters())]
    if is_overridden("forward", module):
        networks = [("forward", module)]
    if len(networks) == 1:
        name, network = networks[0]
        for way in _ways_to_pass(batch, served):
            yield name, partial(way, network)
    if is_overridden("predict_step", module):
        takes_index = len(inspect.signature(module.predict_step).parameters) > 1
        yield "predict_step", lambda batch, _: module.predict_step(batch, *[0] * takes_index)


def _ways_to_pass(batch: Any, served: Served) -> list[Callable[[nn.Module, Any, Served], Any]]:
    if isinstance(batch, Mapping):
        return [_inputs, _keywords, _known_keywords, _parts, _first_part]
    # Such as (tokens, mask, label), where the mask matters, against (image, label, weight).
    has_more_inputs = sum(getattr(part, "ndim", 0) > 1 for part in _unlabelled(batch, served).values()) > 1
    return [_parts, _inputs, _first_part] if has_more_inputs else [_inputs, _parts, _first_part]


def _unlabelled(batch: Any, served: Served) -> dict[Any, Any]:
    if isinstance(batch, Batch):
        return {0: batch.inputs}
    parts = batch.items() if isinstance(batch, Mapping) else enumerate(batch)
    return {key: part for key, part in parts if key != served.label_key and key not in LABEL_NAMES}


def _inputs(network: nn.Module, batch: Any, served: Served) -> Any:
    return network(getattr(batch, "inputs", batch))


def _keywords(network: nn.Module, batch: Any, served: Served) -> Any:
    return network(**_unlabelled(batch, served))


def _known_keywords(network: nn.Module, batch: Any, served: Served) -> Any:
    known = inspect.signature(network.forward).parameters
    return network(**{key: part for key, part in batch.items() if key in known})


def _parts(network: nn.Module, batch: Any, served: Served) -> Any:
    return network(*_unlabelled(batch, served).values())


def _first_part(network: nn.Module, batch: Any, served: Served) -> Any:
    return network(next(iter(_unlabelled(batch, served).values())))
