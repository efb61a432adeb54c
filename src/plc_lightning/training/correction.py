"""The callback that corrects labels at the end of each epoch."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from plc_lightning.correction.rules import Rule, check_classes, check_delta, correct_labels
from plc_lightning.correction.safeguards import MIN_ROWS, Hold, Predictions, Safeguards
from plc_lightning.correction.thresholds import Loosening, ThresholdSchedule, default_limit
from plc_lightning.correction.vetoes import rare_class_veto, with_vetoes
from plc_lightning.correction.window import PredictionWindow, Scores, TopK
from plc_lightning.errors import InputError, require
from plc_lightning.training.datamodule import NoisyLabelDataModule
from plc_lightning.training.exchange import from_all_ranks
from plc_lightning.training.label_files import write_label_files
from plc_lightning.training.neighbour_check import NeighbourCheck
from plc_lightning.training.notices import Notices
from plc_lightning.training.old_package import refuse_the_old_package
from plc_lightning.training.protocols import ExtraLoss
from plc_lightning.training.random_state import RandomState, random_state, restore_random_state
from plc_lightning.training.scoring import EpochScorer
from plc_lightning.training.spawning import is_spawned
from plc_lightning.training.steps import named_submodule


def noisy_data(trainer: Trainer, callback: Callback) -> NoisyLabelDataModule:
    data = getattr(trainer, "datamodule", None)
    if not isinstance(data, NoisyLabelDataModule):
        raise InputError(
            f"{type(callback).__name__} needs the label buffer of a NoisyLabelDataModule. Call "
            "trainer.fit(model, datamodule=NoisyLabelDataModule.from_dataset(dataset, labels, num_classes))."
        )
    return data


class Round(NamedTuple):
    """What is logged of the latest epoch that ended."""

    epoch: int
    delta: float
    changed: int


class LabelCorrection(Callback):
    """Progressive Label Correction (Zhang, Zheng, Wu, Goswami and Chen, ICLR 2021).

    After each epoch, labels that the network contradicts with confidence are replaced; when a round is quiet,
    the threshold loosens. The module's `training_step` may return its loss alone. Logs `delta`,
    `labels_changed` (this round) and `labels_corrected` (in all).

    Example:
        >>> trainer = Trainer(max_epochs=6, callbacks=[LabelCorrection(warmup_epochs=2)], barebones=True)
        >>> trainer.fit(module, datamodule=data)  # a NoisyLabelDataModule
        >>> bool((data.labels.current != data.labels.given).any())
        True

    Args:
        warmup_epochs: The first round ends the epoch with this index, counted from 0, or later if not ready.
        delta: The first threshold. Larger changes more labels; see `correct_labels`.
        rule: "ratio", "margin" or "binary".
        delta_step: What loosening adds to delta (binary rule: the share by which it grows).
        delta_limit: Where loosening stops. By default 0.9 (binary rule: 0.45), or `delta` if that is larger.
        loosen: "quiet": after a round that changed under `quiet_fraction` of the labels. "schedule": always.
        window: Predictions are the mean over this many epochs.
        window_top_k: Keep only this many probabilities of each row. "auto": 8, once all would pass 1 GiB.
        predictions: "train": logits of the training pass, where that is safe. "separate": of a second pass.
        logits_from: The name of the submodule whose output is the logits, for a loss that does not show them.
        safe: Wait for a ready network, and hold back implausible changes. False is the paper's schedule.
        output_dir: Where to write `labels.csv` and `label_changes.csv` when training ends.
            Under ddp_spawn and ddp_notebook, the default is `label_correction/` in the trainer's log folder.
    """

    #: Whether `extra_loss` will give a term in some epoch.
    adds_loss = False
    #: Set as `fit` begins.
    data: NoisyLabelDataModule
    window: PredictionWindow

    def __init__(
        self,
        warmup_epochs: int = 8,
        delta: float = 0.3,
        *,
        rule: Rule = "ratio",
        delta_step: float = 0.1,
        delta_limit: float | None = None,
        loosen: Loosening = "quiet",
        quiet_fraction: float = 0.001,
        window: int = 5,
        window_top_k: TopK = "auto",
        predictions: Literal["train", "separate"] = "train",
        logits_from: str | None = None,
        safe: bool = True,
        output_dir: str | Path | None = None,
    ) -> None:
        refuse_the_old_package()
        check_delta(delta, rule)
        limit = max(delta, default_limit(rule)) if delta_limit is None else delta_limit
        require(limit >= delta, f"delta_limit ({limit}) must be at least delta ({delta}).")
        require(warmup_epochs >= 0, f"warmup_epochs must be 0 or more, not {warmup_epochs}.")
        require(window >= 1, f"window must be 1 or more, not {window}.")
        require(
            window_top_k in ("auto", None) or (isinstance(window_top_k, int) and window_top_k >= 2),
            f"window_top_k must be 2 or more, auto, or null to keep every class, not {window_top_k!r}.",
        )
        require(
            predictions in ("train", "separate"),
            f"predictions must be train or separate, not {predictions!r}.",
        )
        self.warmup_epochs = warmup_epochs
        self.delta = delta
        self._schedule = ThresholdSchedule(rule, delta_step, limit, loosen, quiet_fraction)
        self._window_length = window
        self._top_k = window_top_k
        self._separate_pass = predictions == "separate"
        self._output_dir = output_dir
        self._first_delta = delta
        self._logits_from = logits_from
        self._safe = safe
        #: False while a checkpoint is loaded for testing, which must not roll the state back.
        self.is_fitting = False
        self._module_id: int | None = None
        self._scorer: EpochScorer | None = None
        self._round = Round(-1, delta, 0)
        self._unfinished: Scores | None = None
        #: Of each rank, as a checkpoint held them or as training ended.
        self._random_states: list[RandomState] = []

    @property
    def state_key(self) -> str:
        # Fixed, since Lightning drops the state of a renamed callback in silence.
        return "LabelCorrection"

    # What a subclass may override.

    def reset(self) -> None:
        """Forget the last run. Called before each `fit` that does not go on from the one before it."""
        labels = self.data.labels
        self.delta = self._first_delta
        self.window = PredictionWindow(self._window_length, len(labels), labels.num_classes, self._top_k)
        self._safeguards = Safeguards() if self._safe else None

    def probabilities(self) -> Iterator[tuple[Tensor, Tensor]]:
        """Indices (rows,) and probabilities (rows, classes) of the scored rows, a few rows at a time."""
        return self.window.chunks()

    def propose(self, trainer: Trainer) -> Tensor:
        """A label for every row, (rows,). It runs on every rank, and must give each the same labels."""
        current = self.data.labels.current
        proposed = current.clone()
        for rows, probs in self.probabilities():
            proposed[rows] = correct_labels(current[rows], probs, self.delta, self._schedule.rule)
        return proposed

    def next_delta(self, changed: int) -> float:
        """The threshold of the next round, after one that changed so many labels."""
        return self._schedule.next_delta(self.delta, changed, len(self.window.scored_rows))

    def extra_loss(self, device: torch.device) -> ExtraLoss | None:
        """A term to add to the loss in the epoch that begins. Set `adds_loss` too, for an early check."""
        return None

    def needs_predictions(self, epoch: int) -> bool:
        """Whether this epoch's predictions are worth a prediction pass."""
        return epoch > self.warmup_epochs - self._window_length

    def predict(self) -> Iterator[tuple[Tensor, Tensor]]:
        """A prediction pass over this rank's rows: indices (batch,) and logits (batch, classes)."""
        assert self._scorer is not None
        return ((served.indices, logits) for served, logits in self._scorer.predict())

    # Lightning's hooks.

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self.is_fitting = stage == "fit"
        if not self.is_fitting:
            return
        data = noisy_data(trainer, self)
        check_classes(data.labels.num_classes, self._schedule.rule)
        if self._logits_from is not None:
            named_submodule(pl_module, self._logits_from)
        # A second `fit` of the same trainer, module and data goes on where the first stopped.
        goes_on = trainer.current_epoch > 0 and self._module_id == id(pl_module) and self.data is data
        self.data, self._module_id, self._random_states = data, id(pl_module), []
        if not goes_on:
            self._round, self._unfinished = Round(-1, self._first_delta, 0), None
            self._neighbours_check = NeighbourCheck(data)
            self.reset()

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._notices = Notices(type(self).__name__, trainer.is_global_zero)
        self._notices.check_length(planned_epochs(trainer), self.warmup_epochs)
        self._scorer = EpochScorer(
            trainer,
            self.data,
            self.window,
            separate=self._separate_pass,
            logits_from=self._logits_from,
            adds_loss=self.adds_loss,
            owner=type(self).__name__,
        )
        if self._unfinished is not None:
            self._scorer.go_on_from(self._unfinished)
        if len(self._random_states) == trainer.world_size:
            restore_random_state(self._random_states[trainer.global_rank], pl_module.device)
        self._loss_epoch, self._unfinished, self._random_states = -1, None, []

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int
    ) -> None:
        # Not as the epoch starts: Lightning leaves that hook out when it resumes within an epoch.
        if self._scorer is not None and self._loss_epoch != trainer.current_epoch:
            self._loss_epoch = trainer.current_epoch
            self._scorer.steps.set_extra_loss(self.extra_loss(pl_module.device))

    def on_before_backward(self, trainer: Trainer, pl_module: LightningModule, loss: Tensor) -> None:
        if self._scorer is not None and not pl_module.automatic_optimization:
            self._scorer.steps.read_loss(loss)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        assert self._scorer is not None
        self._scorer.keep_step()
        # Here, since Lightning may validate and save a checkpoint before it calls the epoch ended.
        if batch_idx + 1 == trainer.num_training_batches:
            self.end_epoch(trainer)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._round.epoch != trainer.current_epoch:
            self.end_epoch(trainer)
        labels = self.data.labels
        shown = {"delta": self._round.delta, "labels_changed": float(self._round.changed)}
        pl_module.log_dict(shown, prog_bar=True, sync_dist=True)
        pl_module.log("labels_corrected", float((labels.current != labels.given).sum()), sync_dist=True)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._random_states = _random_states(trainer)
        self._stop_scoring()
        folder = self._output_dir
        if folder is None and is_spawned(trainer):
            folder = Path(trainer.log_dir or trainer.default_root_dir) / "label_correction"
        if folder is not None and trainer.is_global_zero:
            write_label_files(Path(folder), self.data.labels)
        self._notices.check_length(trainer.current_epoch, self.warmup_epochs)
        self._notices.sum_up(self.data.labels)

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        # Other ranks may not be there to answer.
        if trainer.world_size == 1 and self._scorer is not None:
            with suppress(RuntimeError):  # The fault may be the device's.
                self._random_states = _random_states(trainer)
        self._stop_scoring()

    def state_dict(self) -> dict[str, Any]:
        if not hasattr(self, "window"):
            return {}
        safeguards = None if self._safeguards is None else self._safeguards.state_dict()
        unfinished = self._unfinished if self._scorer is None else self._scorer.unfinished()
        return {
            "delta": self.delta,
            "window": self.window.state_dict(),
            "safeguards": safeguards,
            "round": list(self._round),
            "unfinished": unfinished and list(unfinished),
            "random": self._random_states if self._scorer is None else _random_states(self._scorer.trainer),
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if not self.is_fitting:
            return
        self.delta = state_dict["delta"]
        self.window.load_state_dict(state_dict["window"])
        self._round = Round(*state_dict.get("round", self._round))
        self._unfinished = Scores(*state_dict["unfinished"]) if state_dict.get("unfinished") else None
        self._random_states = state_dict.get("random", [])
        if self._safeguards is not None and state_dict.get("safeguards"):
            self._safeguards.load_state_dict(state_dict["safeguards"])

    def end_epoch(self, trainer: Trainer) -> None:
        assert self._scorer is not None
        epoch, delta, labels = trainer.current_epoch, self.delta, self.data.labels
        changed = 0
        if (scores := self._scorer.finish_epoch(self.needs_predictions(epoch))) is not None:
            self.window.add_epoch(scores)
            if self._safeguards is not None:
                self._safeguards.observe(
                    epoch, scores.predicted(), labels.given[scores.indices], labels.num_classes
                )
            if epoch >= self.warmup_epochs:
                changed = self.run_round(trainer)
        self._round = Round(epoch, delta, changed)

    def run_round(self, trainer: Trainer) -> int:
        """Correct the labels once, and return how many changed.

        Every rank holds the same window, so they agree.
        """
        labels = self.data.labels

        def propose() -> Tensor:
            return torch.where(labels.locked, labels.current, self.propose(trainer))

        holds: list[Hold] = []
        if self._safeguards is None:
            proposed = propose()
        else:
            seen = Predictions.from_chunks(self.window.chunks())
            proposed, holds = self._safeguards.review(propose, labels, seen)
            if len(labels) >= MIN_ROWS and not proposed.equal(labels.current):
                vetoes = (
                    rare_class_veto(proposed, labels, self.window),
                    self._neighbours_check.veto(proposed, seen),
                )
                proposed, holds = with_vetoes(proposed, labels, holds, vetoes)
        self._notices.tell(trainer.current_epoch, holds)
        if any(hold.reason == "not_ready" for hold in holds):
            return 0
        rows = (proposed != labels.current).nonzero().flatten()
        confidence = torch.empty(len(labels))
        if len(rows):
            confidence[rows] = self.window.probability(rows, proposed[rows])
        changed = labels.update(proposed, trainer.current_epoch, confidence)
        self.delta = self.next_delta(changed)
        return changed

    def _stop_scoring(self) -> None:
        if self._scorer is not None:
            self._scorer.steps.close()
            self._scorer = None


def _random_states(trainer: Trainer) -> list[RandomState]:
    return from_all_ranks(random_state(trainer.strategy.root_device), trainer.world_size)


def planned_epochs(trainer: Trainer) -> float:
    """How many epochs will begin, by `max_epochs` and `max_steps`. Infinite if neither is set."""
    epochs = math.inf if trainer.max_epochs in (None, -1) else trainer.max_epochs or 0
    # Under manual optimisation, a batch may take any number of steps.
    if trainer.max_steps >= 0 and trainer.lightning_module.automatic_optimization:
        steps = max(1, math.ceil(trainer.num_training_batches / trainer.accumulate_grad_batches))
        epochs = min(epochs, math.ceil(trainer.max_steps / steps))
    return epochs
