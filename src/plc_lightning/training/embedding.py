"""The training rows as a network sees them, gathered from every rank."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor, nn

from plc_lightning.errors import require_finite
from plc_lightning.training.exchange import from_all_ranks

#: Anything wider is projected down.
MAX_HIDDEN_WIDTH, MAX_INPUT_WIDTH = 512, 4096

#: A prediction pass over this rank's rows: indices (batch,) and logits (batch, classes).
Predict = Callable[[], Iterator[tuple[Tensor, Tensor]]]


def embed_rows(module: LightningModule, predict: Predict, num_rows: int, first_layer: bool = False) -> Tensor:
    """(rows, width): what the last linear layer receives, or without one the logits.

    With `first_layer`, what the first layer receives instead, if that is one vector a row: such features have
    learnt no wrong label.
    """
    received: dict[str, Tensor] = {}

    def note(layer: nn.Module, inputs: tuple[Any, ...]) -> None:
        if inputs and isinstance(inputs[0], Tensor):
            # A copy: the layers that follow may work in place.
            if "first" not in received:
                received["first"] = (
                    inputs[0].clone() if first_layer and inputs[0].ndim == 2 else torch.empty(0)
                )
            if isinstance(layer, nn.Linear):
                received["last"] = inputs[0]

    layers = [layer for layer in module.modules() if next(layer.parameters(recurse=False), None) is not None]
    hooks = [layer.register_forward_pre_hook(note) for layer in layers]
    own, projection = [], None
    try:
        # Compiled code would not run hooks that were added after it was compiled.
        with torch.compiler.set_stance("force_eager"):
            for rows, logits in predict():
                first, last = received.pop("first", torch.empty(0)), received.pop("last", logits)
                is_input = (
                    first.is_floating_point()
                    and len(first) == len(rows)
                    and first.shape[1] <= MAX_INPUT_WIDTH
                )
                embedding = (
                    (first if is_input else last if len(last) == len(rows) else logits).flatten(1).float()
                )
                if not is_input and embedding.shape[1] > MAX_HIDDEN_WIDTH:
                    if projection is None:
                        projection = _random_projection(embedding.shape[1]).to(embedding.device)
                    embedding = embedding @ projection
                own.append((rows.cpu(), embedding.cpu()))
    finally:
        for hook in hooks:
            hook.remove()
    parts = [part for of_rank in from_all_ranks(own, module.trainer.world_size) for part in of_rank]
    points = torch.empty(num_rows, parts[0][1].shape[1])
    for rows, embedding in parts:
        points[rows] = embedding
    require_finite(points.isfinite().all(), "The network's features are not finite. Lower the learning rate.")
    return points


def _random_projection(width: int) -> Tensor:
    """A projection that is the same on every rank. It keeps angles nearly as they are, and bounds memory."""
    return torch.randn(width, MAX_HIDDEN_WIDTH, generator=torch.Generator().manual_seed(0))
