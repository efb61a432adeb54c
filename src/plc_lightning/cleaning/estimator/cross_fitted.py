"""Linear classifiers trained side by side, each without one fold of the rows, which it then scores."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.data.loading.batches import Batch
from plc_lightning.models.losses import CrossEntropy
from plc_lightning.models.networks import linear
from plc_lightning.optim.schedules import Cosine
from plc_lightning.training.classifier import Classifier

FOLDS = 5
WARMUP_EPOCHS = 2
#: After the warm-up, the weight of the corrected labels beside that of the given ones.
CORRECTED_WEIGHT = 0.15
#: The step size and the weight decay suit inputs of this length, whatever their width.
INPUT_LENGTH = 20
STEP_SIZE = 0.1
#: The weight decay is this over the number of rows, within bounds.
DECAY_ROWS, MIN_DECAY, MAX_DECAY = 60, 0.001, 0.05


class CrossFitted(Classifier):
    """Cross-entropy on the corrected labels, plus the chance of missing the given one.

    The second loss is bounded, so a wrong label deep in another class hardly pulls, while the labels near a
    border keep it where they say it is. Corrected labels alone would let it drift.
    """

    def __init__(self, sample: Tensor, given: Tensor, num_classes: int) -> None:
        length = float(sample.square().sum(1).mean().sqrt())
        # Scaling the optimiser in place of the inputs saves a copy of them.
        gain = (INPUT_LENGTH / max(length, 1e-3)) ** 2
        network = partial(linear, (sample.shape[1],), FOLDS * num_classes)
        decay = min(max(DECAY_ROWS / len(given), MIN_DECAY), MAX_DECAY)
        super().__init__(network, CrossEntropy(), partial(_optimizer, gain=gain, decay=decay), Cosine())
        self._given = given
        for parameter in self.parameters():
            torch.nn.init.zeros_(parameter)

    def compute_loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        log_probs = self(batch.inputs).unflatten(1, (-1, FOLDS)).log_softmax(1)
        labels = torch.stack([batch.labels, self._given[batch.indices]], dim=1)
        corrected, given = log_probs.gather(1, labels[:, :, None].expand(-1, -1, FOLDS)).unbind(1)
        weight = 1 if self.current_epoch <= WARMUP_EPOCHS else CORRECTED_WEIGHT
        losses = 1 - given.exp() - weight * corrected
        trained = 1 - F.one_hot(batch.indices % FOLDS, FOLDS)
        return (losses * trained).sum(1).mean(), _held_out(log_probs, batch.indices)

    @torch.no_grad()
    def scores(self, inputs: Tensor, rows: Tensor) -> Tensor:
        return _held_out(self(inputs[rows]).unflatten(1, (-1, FOLDS)), rows)


def _held_out(scores: Tensor, rows: Tensor) -> Tensor:
    return scores[torch.arange(len(rows)), :, rows % FOLDS]


def _optimizer(parameters: Iterable[Tensor], gain: float, decay: float) -> torch.optim.Optimizer:
    weight, bias = parameters
    groups: list[dict[str, Any]] = [
        {"params": [weight], "lr": STEP_SIZE * gain, "weight_decay": decay / gain},
        {"params": [bias]},
    ]
    return torch.optim.SGD(groups, lr=STEP_SIZE, momentum=0.9, nesterov=True)
