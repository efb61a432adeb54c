"""How a trained network sees the right and the wrong labels: their losses, and the matrix of noise."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from plc_lightning.training.classifier import Classifier
from plc_lightning.training.suspects import for_every_row

#: The same bins for every run, so that seeds can be added up. The last also holds all higher losses.
LOSS_BINS, HIGHEST_LOSS = 30, 15.0
#: A larger matrix could not be read in a picture.
MAX_CLASSES = 200


def diagnose(module: Classifier, given: Tensor, true: Tensor, classes: int) -> dict[str, Any]:
    """The content of `diagnostics.json`, from the rows whose true label is known. Every rank calls this."""

    def measure(inputs: Any, labels: Tensor) -> Tensor:
        logits = module(inputs)
        return torch.stack([F.cross_entropy(logits, labels, reduction="none"), logits.argmax(1).float()], 1)

    losses, predicted = for_every_row(module, measure).T
    losses = losses.nan_to_num(HIGHEST_LOSS).clamp(0, HIGHEST_LOSS)
    found: dict[str, Any] = {"loss_edges": torch.linspace(0, HIGHEST_LOSS, LOSS_BINS + 1).tolist()}
    for name, rows in (("right", given == true), ("wrong", (given != true) & (true >= 0))):
        found[f"losses_{name}"] = losses[rows].histc(LOSS_BINS, 0, HIGHEST_LOSS).long().tolist()
    if classes <= MAX_CLASSES:
        own = module.estimated_transition()
        estimated = transition(predicted.long(), given, classes) if own is None else own.cpu()
        for name, matrix in (("true", transition(true, given, classes)), ("estimated", estimated)):
            found[f"transition_{name}"] = matrix.double().round(decimals=4).tolist()
    return found


def transition(sources: Tensor, given: Tensor, classes: int) -> Tensor:
    """(classes, classes): of the rows of class i, the share that is labelled j."""
    has_class = (sources >= 0) & (sources < classes)
    counts = (sources * classes + given)[has_class].bincount(minlength=classes**2).view(classes, classes)
    return counts / counts.sum(1, keepdim=True).clamp(min=1)
