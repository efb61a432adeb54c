"""Fine-tune a pretrained network, and end on a person's checks as far as those bear it out."""

import math
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from plc_lightning.correction.answers import Answers, surprise
from plc_lightning.correction.judges import choose_judges
from plc_lightning.correction.labels import LabelBuffer
from plc_lightning.data.loading.batches import Batch
from plc_lightning.models.losses import Loss
from plc_lightning.optim.schedules import Cosine
from plc_lightning.training.classifier import Classifier
from plc_lightning.training.exchange import from_rank_zero

#: Of the last stage: its epochs, its batch, and its share of the learning rate.
LAST_EPOCHS, LAST_BATCH, LAST_RATE = 4, 16, 1 / 3
FOLDS = 3
#: How far the weights may move towards those that the last stage gives.
SHARES = (0.0, 0.5, 1.0)

Weights = dict[str, Tensor]


class FineTuner(Classifier):
    """A module that fine-tunes: the head learns fast, and the table of word vectors not at all.

    A few checks are left out of the epochs. `finish` then trains on them alone, which mends what the soft
    labels still have wrong, but may only overfit. So it first tries that on two thirds of them at a time.

    Args:
        head_lr: The learning rate of the last linear layer.
        holds_out: Without such checks, leave out some other rows, by which to compare this run with another.
    """

    def __init__(self, head_lr: float = 2e-3, holds_out: bool = False, **parts: Any) -> None:
        super().__init__(**parts)
        self._head_lr, self._holds_out = head_lr, holds_out
        self._held_out: tuple[Tensor, Answers] | None = None
        if tables := [layer for layer in self.modules() if isinstance(layer, nn.Embedding)]:
            max(tables, key=lambda table: table.num_embeddings).requires_grad_(False)
        # So few epochs gain nothing from dropout, which takes a CPU a fifth of the time.
        for layer in [layer for layer in self.modules() if isinstance(layer, nn.Dropout)][:-1]:
            layer.p = 0

    def setup(self, stage: str) -> None:
        if stage != "fit":
            return
        assert self._buffer is not None
        self._judges = choose_judges(self._buffer, self._holds_out)
        self._teaches = ~self._judges.left_out
        self._start_at_class_sizes(self._buffer)
        for part in self.modules() if self.trainer.strategy.root_device.type == "cpu" else ():
            # On a CPU, the fused form's gradient takes as long as all the rest of a step.
            if hasattr(part, "set_attn_implementation"):
                cast(Any, part).set_attn_implementation("eager")

    def row_losses(self, logits: Tensor, batch: Batch, loss: Loss | None = None) -> Tensor:
        self._teaches = self._teaches.to(logits.device)
        return super().row_losses(logits, batch, loss) * self._teaches[batch.indices]

    def on_before_optimizer_step(self, optimizer: Optimizer) -> None:
        # In float16 a fused optimiser gets the gradients still scaled.
        if self.trainer.precision != "16-mixed" and not self.trainer.gradient_clip_val:
            nn.utils.clip_grad_norm_(self.parameters(), 1)

    def finish(self) -> bool:
        if not len(self._judges.rows):
            return False
        weights, answers = from_rank_zero(self._last_stage)
        self._held_out = self._judges.rows, answers
        self.load_state_dict(weights, strict=False)
        return bool(weights)

    def held_out_answers(self) -> tuple[Tensor, Answers] | None:
        return self._held_out

    @property
    def _head(self) -> nn.Linear | None:
        return next(
            (each for each in reversed([*self.network.modules()]) if isinstance(each, nn.Linear)), None
        )

    def _own_groups(self) -> list[dict[str, Any]]:
        own = [{"params": [*self._head.parameters()], "lr": self._head_lr}] if self._head else []
        return super()._own_groups() + own

    @torch.no_grad()
    def _start_at_class_sizes(self, labels: LabelBuffer) -> None:
        """Set the head's bias. Else every layer first learns the commonest class, and may learn no more."""
        shares = (labels.current.bincount(minlength=labels.num_classes) + 1) / (
            len(labels) + labels.num_classes
        )
        logits = shares.log() if self.tag_sets is None else (shares @ self.tag_sets.cpu().float()).logit(1e-3)
        if self._head and self._head.bias is not None and self._head.bias.shape == logits.shape:
            self._head.bias.copy_(logits)

    def _last_stage(self) -> tuple[Weights, Answers]:
        """The weights to end with, if they are to change; and the answers for rows that did not teach."""
        batches = [*self.trainer.datamodule.plain_rows(self._judges.rows.tolist())]  # type: ignore[attr-defined]
        inputs, labels = (torch.cat([batch[part] for batch in batches]).to(self.device) for part in (0, 1))
        labels, first = self.targets(labels), self._weights()
        # In evaluation mode, so that no statistic is taken from so few rows.
        logits = self.eval()._logits(inputs).repeat(len(SHARES), 1, 1)
        chosen = 0
        if self._judges.are_checks:
            for fold in range(FOLDS):
                is_own = torch.arange(len(labels), device=self.device) % FOLDS == fold
                trained = self._trained(first, inputs[~is_own], labels[~is_own])
                for place, share in [*enumerate(SHARES)][1:]:
                    self.load_state_dict(_between(first, trained, share), strict=False)
                    logits[place, is_own] = self._logits(inputs[is_own])
            chosen = boldest_among_the_best(torch.stack([surprise(each, labels) for each in logits]))
        weights = _between(first, self._trained(first, inputs, labels), SHARES[chosen]) if chosen else {}
        self.load_state_dict(first, strict=False)
        answers = Answers(*(part.cpu() for part in self.answers(logits[chosen])))
        return {name: each.cpu() for name, each in weights.items()}, answers

    def _trained(self, first: Weights, inputs: Tensor, labels: Tensor) -> Weights:
        self.load_state_dict(first, strict=False)
        optimizer, steps = self._new_optimizer(), LAST_EPOCHS * math.ceil(len(labels) / LAST_BATCH)
        rates = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: LAST_RATE * Cosine(rise=0.15)(step + 1, steps + 1)
        )
        generator = torch.Generator().manual_seed(0)
        for _ in range(LAST_EPOCHS):
            for rows in torch.randperm(len(labels), generator=generator).to(self.device).split(LAST_BATCH):
                optimizer.zero_grad()
                with self._casting():
                    loss = surprise(self(inputs[rows]), labels[rows]).mean()
                loss.backward()
                nn.utils.clip_grad_norm_(self.parameters(), 1)
                optimizer.step()
                rates.step()
        optimizer.zero_grad()
        return self._weights()

    @torch.no_grad()
    def _logits(self, inputs: Tensor) -> Tensor:
        with self._casting():
            return torch.cat([*map(self, inputs.split(LAST_BATCH))])

    def _casting(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.trainer.precision == "bf16-mixed")

    def _weights(self) -> Weights:
        return {name: each.detach().clone() for name, each in self.named_parameters() if each.requires_grad}


def boldest_among_the_best(losses: Tensor) -> int:
    """Of `losses` (choices, rows), the last choice that is within a standard error of the best.

    Ties go to the checks: the soft labels have learnt from them, which flatters the weights as they stand.

    >>> boldest_among_the_best(torch.tensor([[0.2, 0.2, 0.2], [0.1, 0.4, 0.2], [0.9, 0.8, 0.9]]))
    1
    """
    excess = losses - losses[losses.mean(1).argmin()]
    return int((excess.mean(1) <= excess.std(1) / losses.shape[1] ** 0.5).nonzero().max())


def _between(first: Weights, last: Weights, share: float) -> Weights:
    return {name: each.lerp(last[name], share) for name, each in first.items()}
