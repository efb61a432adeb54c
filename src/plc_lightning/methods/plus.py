"""plc_plus: the better of our two extensions of PLC for the evidence at hand."""

from pathlib import Path
from typing import Any, Literal

from lightning import LightningModule, Trainer
from torch import Tensor

from plc_lightning.correction.beliefs import Beliefs
from plc_lightning.correction.window import TopK
from plc_lightning.methods.belief_rounds import BeliefRounds
from plc_lightning.methods.neighbours import NeighbourCorrection


class PlusCorrection(NeighbourCorrection):
    """PLC+: correction by the cleaner's model of the labels, or else by PLC with each row's neighbours.

    With checks, votes, a model's probabilities or a cleaning folder, the rounds are those of `BeliefRounds`.
    Without, they are those of `NeighbourCorrection`, which also explains the other arguments.

    Example:
        >>> trainer = Trainer(max_epochs=6, callbacks=[PlusCorrection(warmup_epochs=2)], barebones=True)
        >>> trainer.fit(module, datamodule=data)

    Args:
        label_model: Whether to use the model of the labels, whatever the evidence.
    """

    def __init__(
        self,
        warmup_epochs: int = 8,
        delta: float = 0.3,
        *,
        label_model: bool | None = None,
        neighbour_weight: float = 0.5,
        final_decision: bool = True,
        soft_weight: float | None = None,
        window: int = 5,
        window_top_k: TopK = "auto",
        predictions: Literal["train", "separate"] = "train",
        logits_from: str | None = None,
        safe: bool = True,
        neighbours: Tensor | None = None,
        output_dir: str | Path | None = None,
    ) -> None:
        super().__init__(
            warmup_epochs,
            delta,
            neighbour_weight=neighbour_weight,
            final_decision=final_decision,
            soft_weight=soft_weight,
            neighbours=neighbours,
            window=window,
            window_top_k=window_top_k,
            predictions=predictions,
            logits_from=logits_from,
            safe=safe,
            output_dir=output_dir,
        )
        self._label_model = label_model
        self._rounds: BeliefRounds | None = None

    def reset(self) -> None:
        super().reset()
        known = self.data.labels.evidence
        has_evidence = known.has_checks_or_votes or known.probs is not None or known.beliefs is not None
        uses_model = has_evidence if self._label_model is None else self._label_model
        self._rounds = BeliefRounds(self.data.labels) if uses_model else None

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_train_start(trainer, pl_module)
        if self._rounds:
            self._rounds.begin(self, trainer)

    def run_round(self, trainer: Trainer) -> int:
        return self._rounds.run_round(self, trainer) if self._rounds else super().run_round(trainer)

    def state_dict(self) -> dict[str, Any]:
        beliefs = self._rounds and self._rounds.beliefs
        return super().state_dict() | ({"beliefs": list(beliefs)} if beliefs else {})

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        # A cleaning folder's own beliefs come first.
        if self.is_fitting and self._rounds and self._rounds.beliefs is None and "beliefs" in state_dict:
            self._rounds.beliefs = Beliefs(*(part.cpu() for part in state_dict["beliefs"]))
