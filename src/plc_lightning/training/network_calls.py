"""What a module's networks were given, and gave, in one training step."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import torch
from lightning import LightningModule
from lightning.pytorch.utilities.model_helpers import is_overridden
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from plc_lightning.data.loading.batches import Batch, Served
from plc_lightning.data.loading.label_position import parts_of
from plc_lightning.training.predicting import scores_in


class NetworkCall(NamedTuple):
    network: nn.Module
    #: As the network gave it: (batch, classes), or one column for two classes.
    output: Tensor
    #: The step may write to the output, as `logits[rows, labels] -= margin` does.
    version: int
    untouched: Tensor


class NetworkCalls:
    """A watch on the module's `forward` and its children. Only the outermost calls of a step count."""

    def __init__(self, module: LightningModule, num_classes: int) -> None:
        self._num_classes = num_classes
        self._served: Served | None = None
        self._hooks: list[RemovableHandle] = []
        for network in [*[module] * is_overridden("forward", module), *_networks(module)]:
            self._hooks.append(network.register_forward_pre_hook(self._enter, with_kwargs=True))
            self._hooks.append(network.register_forward_hook(self._leave, with_kwargs=True, always_call=True))
        hooks = ("on_before_batch_transfer", "on_after_batch_transfer")
        self._alters_batches = any(is_overridden(name, module) for name in hooks)

    def begin(self, batch: Any, served: Served) -> None:
        #: The calls that gave logits, which no further network was given.
        self.heads: list[NetworkCall] = []
        #: Whether logits came from a call that was told the labels, as a head with a margin is.
        self.saw_labels = False
        #: Whether the first network was given the batch's inputs just as they were served.
        self.got_own_inputs: bool | None = None
        self._served, self._depth = served, 0
        parts: dict[Any, Any] = batch._asdict() if isinstance(batch, Batch) else parts_of(batch)
        labels = [served.labels, parts.pop("labels" if isinstance(batch, Batch) else served.label_key, None)]
        self._labels = {each.data_ptr() for each in _tensors(labels)}
        self._inputs = {_identity(each) for each in _tensors(list(parts.values()))}

    def end(self) -> None:
        self._served = None

    def close(self) -> None:
        for hook in self._hooks:
            hook.remove()

    def _enter(self, _: nn.Module, args: Any, kwargs: Any) -> None:
        if torch.compiler.is_compiling() or self._served is None:
            return
        self._depth += 1
        if self._depth > 1:
            return
        given = [each for each in _tensors([args, kwargs]) if each.data_ptr() not in self._labels]
        if self.got_own_inputs is None:
            are_own = bool(given) and all(_identity(each) in self._inputs for each in given)
            self.got_own_inputs = are_own and not self._alters_batches
        self.heads = [head for head in self.heads if not any(head.output is each for each in given)]

    def _leave(self, network: nn.Module, args: Any, kwargs: Any, output: Any) -> None:
        if torch.compiler.is_compiling() or self._served is None:
            return
        self._depth -= 1
        found = None if self._depth else scores_in(output, len(self._served.indices), self._num_classes)
        # A teacher has no gradient.
        if found is None or not found.requires_grad:
            return
        # A Hugging Face model takes the labels only to add its loss.
        is_told = any(each.data_ptr() in self._labels for each in _tensors([args, kwargs]))
        if is_told and not (isinstance(output, Mapping) and "loss" in output):
            self.saw_labels = True
        else:
            self.heads.append(NetworkCall(network, found, found._version, found.clone()))


def _networks(parent: nn.Module) -> Iterator[nn.Module]:
    for child in parent.children():
        if isinstance(child, nn.ModuleList | nn.ModuleDict):
            yield from _networks(child)
        elif next(child.parameters(), None) is not None:
            yield child


def _tensors(nest: Any) -> list[Tensor]:
    if isinstance(nest, Mapping | list | tuple):
        return [each for part in parts_of(nest).values() for each in _tensors(part)]
    return [nest] if isinstance(nest, Tensor) and nest.layout == torch.strided else []


def _identity(tensor: Tensor) -> tuple[int, int, int]:
    """A mark that a tensor shares with its views.

    It changes when the tensor is written to, as CutMix does.
    """
    return tensor.data_ptr(), tensor.numel(), tensor._version
