"""A pass over the training rows that leaves the network as it is."""

from collections.abc import Callable, Iterator

import torch
from lightning import LightningModule
from torch import Tensor

from plc_lightning.data.loader import Batch, Loader


def predict_batches(
    module: LightningModule, loader: Loader, forward: Callable[..., Tensor] | None = None
) -> Iterator[tuple[Batch, Tensor]]:
    """Each batch with `module(batch.inputs)`, in evaluation mode and in the trainer's precision."""
    trainer = module.trainer
    modes = {layer: layer.training for layer in module.modules()}
    module.eval()
    try:
        for batch in loader:
            batch = trainer.strategy.batch_to_device(trainer.precision_plugin.convert_input(batch))
            with torch.no_grad(), trainer.precision_plugin.forward_context():
                logits = (forward or module)(batch.inputs)
            yield batch, logits
    finally:
        for layer, mode in modes.items():
            layer.training = mode
