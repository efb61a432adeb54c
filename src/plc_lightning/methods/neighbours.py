"""PLC with each row's neighbours, a rising threshold, and a last look at the given labels."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from lightning import LightningModule, Trainer
from torch import Tensor
from torch.nn import functional as F

from plc_lightning.correction.decision import candidates, decide
from plc_lightning.correction.neighbours import nearest_rows, neighbour_votes
from plc_lightning.correction.soft_targets import SoftTargets
from plc_lightning.errors import require
from plc_lightning.training.correction import LabelCorrection, planned_epochs
from plc_lightning.training.embedding import embed_rows
from plc_lightning.training.exchange import from_rank_zero
from plc_lightning.training.protocols import ExtraLoss

NEIGHBOURS = 10
LAST_DELTA = 0.99


class NeighbourCorrection(LabelCorrection):
    """`LabelCorrection` with three additions.

    1. A row's probabilities are mixed with the predicted classes of its ten nearest rows. Nearness is
       measured once, in the first round, on what the network's last linear layer receives.
    2. Delta rises in a line, from its first value to 0.99 at the last epoch.
    3. The last round weighs each prediction against the row's *given* label (`correction.decision`),
       which undoes the changes that the evidence does not bear out.

    Args:
        neighbour_weight: The neighbours' share of the mixture. 0 skips the search.
        final_decision: Whether the last round is that of point 3.
        soft_weight: If set, the loss pulls each row towards its mean in the window, from the second epoch on
            (`correction.soft_targets`).
        neighbours: (rows, k) indices of each row's nearest rows, if they are known already.
        settings: Those of `LabelCorrection`.
    """

    def __init__(
        self,
        warmup_epochs: int = 8,
        delta: float = 0.3,
        *,
        neighbour_weight: float = 0.5,
        final_decision: bool = True,
        soft_weight: float | None = None,
        neighbours: Tensor | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(warmup_epochs, delta, **settings)
        require(0 <= neighbour_weight <= 1, f"neighbour_weight must lie in 0 to 1, not {neighbour_weight}.")
        require(
            soft_weight is None or 0 <= soft_weight < math.inf,
            f"soft_weight must be a number from 0 up, such as 3, not {soft_weight}.",
        )
        self._soft_weight = soft_weight or 0.0
        self._neighbour_weight = neighbour_weight
        self._final_decision = final_decision
        self.adds_loss = bool(soft_weight)
        self._given_neighbours = neighbours
        self._found_neighbours: Tensor | None = None
        self._rounds_left = 0.0

    @property
    def neighbours(self) -> Tensor | None:
        """(rows, k) nearest rows. Given ones hold for every `fit`, and found ones for one run."""
        return self._found_neighbours if self._given_neighbours is None else self._given_neighbours

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        super().setup(trainer, pl_module, stage)
        if stage != "fit":
            return
        require(
            max(trainer.max_epochs or 0, trainer.max_steps) > 0,
            "plc_plus spreads its ramp over the whole run, so the trainer needs max_epochs.",
        )
        given, rows = self._given_neighbours, len(self.data.labels)
        require(
            given is None
            or (given.ndim == 2 and len(given) == rows and ((given >= 0) & (given < rows)).all()),
            f"neighbours must have shape ({rows}, k) and hold indices of this data set's rows. "
            "Set it to None to have them found.",
        )

    def reset(self) -> None:
        super().reset()
        self._found_neighbours = None

    def extra_loss(self, device: torch.device) -> ExtraLoss | None:
        if not (self._soft_weight and len(self.window)):
            return None
        # Made from the window alone, so every rank and every resumed run has the same targets.
        targets, weight = SoftTargets.from_window(self.window, device), self._soft_weight
        return lambda logits, batch: weight * targets.loss(logits, batch.indices)

    def needs_predictions(self, epoch: int) -> bool:
        return bool(self._soft_weight) or super().needs_predictions(epoch)

    def probabilities(self) -> Iterator[tuple[Tensor, Tensor]]:
        labels = self.data.labels
        if self.neighbours is None:
            yield from self.window.chunks()
            return
        # A row that this epoch did not score votes for its label.
        predicted = labels.current.clone()
        for rows, probs in self.window.chunks():
            predicted[rows] = probs.argmax(1)
        for rows, probs in self.window.chunks():
            votes = neighbour_votes(predicted, self.neighbours[rows].long(), labels.num_classes)
            yield rows, probs.lerp(votes, self._neighbour_weight)

    def propose(self, trainer: Trainer) -> Tensor:
        labels = self.data.labels
        if self.neighbours is None and self._neighbour_weight and len(labels) > 1:
            self._found_neighbours = self._find_neighbours(trainer)
        self._rounds_left = planned_epochs(trainer) - 1 - trainer.current_epoch
        if self._rounds_left or not self._final_decision:
            return super().propose(trainer)
        parts = [candidates(probs, labels.given[rows]) for rows, probs in self.probabilities()]
        classes, probs = (torch.cat(columns) for columns in zip(*parts, strict=True))
        return labels.current.index_put(
            (self.window.scored_rows,), decide(classes, probs, labels.num_classes)
        )

    def next_delta(self, changed: int) -> float:
        return self.delta + max(0, LAST_DELTA - self.delta) / max(1, self._rounds_left)

    def state_dict(self) -> dict[str, Any]:
        state = super().state_dict()
        return state if self.neighbours is None else {**state, "neighbours": self.neighbours}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        if self.is_fitting and "neighbours" in state_dict:
            self._found_neighbours = state_dict["neighbours"].cpu()

    def _find_neighbours(self, trainer: Trainer) -> Tensor:
        points = embed_rows(trainer.lightning_module, self.predict, len(self.data.labels))
        # One search for all ranks: another machine's rounding could break a tie the other way.
        return from_rank_zero(lambda: nearest_rows(F.normalize(points - points.mean(0)), NEIGHBOURS).int())
