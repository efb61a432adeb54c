"""Each epoch's predictions: from the training pass where that is safe, else from a second pass."""

import warnings
from collections.abc import Iterator

from lightning import Trainer
from lightning.pytorch.utilities.rank_zero import rank_zero_info
from torch import Tensor

from plc_lightning.correction.window import PredictionWindow, Scores, join_scores
from plc_lightning.data.fingerprint import same_random_numbers
from plc_lightning.data.loading.batches import Served
from plc_lightning.data.loading.loader import Loader
from plc_lightning.errors import InputError, require
from plc_lightning.training.datamodule import NoisyLabelDataModule
from plc_lightning.training.exchange import from_all_ranks
from plc_lightning.training.predicting import Call, checked_logits, evaluate, find_prediction_call
from plc_lightning.training.protocols import AddsExtraLoss
from plc_lightning.training.steps import Step, StepWatcher

_MIXED = (
    "The loss does not show that it scores each row against its own label alone, or the collate function "
    "reorders rows. Under mixup, for one, the step's logits belong to no single row"
)


class EpochScorer:
    """The rows' scores in one `fit`: from each step's logits or, if those will not do, from a prediction
    pass.
    """

    def __init__(
        self,
        trainer: Trainer,
        data: NoisyLabelDataModule,
        window: PredictionWindow,
        *,
        separate: bool,
        logits_from: str | None,
        adds_loss: bool,
        owner: str,
    ) -> None:
        self.trainer, self._module, self._data, self._window = (
            trainer,
            trainer.lightning_module,
            data,
            window,
        )
        self._separate, self._adds_loss, self._owner = separate, adds_loss, owner
        self._is_mixed = False
        self._batches: list[Scores] = []
        self._call: Call | None = None
        self._loaders: dict[bool, Loader] = {}
        require(
            isinstance(trainer.train_dataloader, Loader),
            f"{owner} needs the one loader that NoisyLabelDataModule.train_dataloader returns.",
        )
        if self._needs_pass:
            self._find_call()
        self.steps = StepWatcher(trainer, data.labels.num_classes, logits_from, owner)
        self.steps.wrap(self._check_step)

    def keep_step(self) -> None:
        step, self.steps.step = self.steps.step, None
        if step is not None and not self._needs_pass and (logits := step.logits) is not None:
            self._batches.append(self._window.score(step.served.indices, logits, step.served.labels))

    def unfinished(self) -> Scores | None:
        """What all ranks have scored so far in this epoch."""
        own = join_scores(self._batches).cpu() if self._batches else None
        parts = [part for part in from_all_ranks(own, self.trainer.world_size) if part is not None]
        return join_scores(parts) if parts else None

    def go_on_from(self, scores: Scores) -> None:
        if self.trainer.is_global_zero:
            self._batches = [Scores(*(part.to(self._module.device) for part in scores))]

    def finish_epoch(self, is_wanted: bool) -> Scores | None:
        """The scores of all ranks, if any. Unless `is_wanted`, none are worth a prediction pass."""
        world_size = self.trainer.world_size
        own, self._batches = join_scores(self._batches).cpu() if self._batches else None, []
        # One rank alone may have seen a mixed batch.
        parts, separate, mixed = zip(
            *from_all_ranks((own, self._separate, self._is_mixed), world_size), strict=True
        )
        self._separate, self._is_mixed = any(separate), any(mixed)
        if own is None and not any(parts) and not self._module.automatic_optimization:
            self._separate = True  # Its steps call backward themselves and return nothing.
        if self._needs_pass:
            if not is_wanted:
                return None
            scores = [
                self._window.score(rows.indices, logits, rows.labels) for rows, logits in self.predict()
            ]
            parts = tuple(from_all_ranks(join_scores(scores).cpu() if scores else None, world_size))
        found = [part for part in parts if part is not None]
        return join_scores(found) if found else None

    def predict(self) -> Iterator[tuple[Served, Tensor]]:
        """This rank's training rows, without augmentation, and their logits (batch, classes)."""
        single_rows = self._is_mixed and self._data.prediction_may_mix
        if single_rows and True not in self._loaders:
            warnings.warn(
                "The collate function may be what mixes the rows, so they are predicted one at a time, "
                "slowly. Give from_dataset a plain_collate_fn that keeps the rows apart and in order.",
                stacklevel=1,
            )
        for _, served, output in evaluate(self._module, self._loader(single_rows), self._find_call()):
            require(served.rows_intact, "plain_collate_fn must keep the rows apart and in their order.")
            yield served, checked_logits(output, len(served.indices), self._data.labels.num_classes)

    @property
    def _needs_pass(self) -> bool:
        return self._separate or bool(getattr(self._module, "mixes_inputs", False))

    def _loader(self, single_rows: bool) -> Loader:
        if single_rows not in self._loaders:
            make = self._data.predict_dataloader
            with same_random_numbers():
                self._loaders[single_rows] = make(single_rows=True) if single_rows else make()
        return self._loaders[single_rows]

    def _find_call(self) -> Call:
        if self._call is None:
            # A resumed run looks again, and must go on with the random numbers of an unbroken one.
            with same_random_numbers():
                self._call = find_prediction_call(
                    self._module, self._loader(False), self._data.labels.num_classes
                )
        return self._call

    def _check_step(self, step: Step) -> None:
        if not step.has_loss:
            return
        if (
            self._adds_loss
            and not isinstance(self._module, AddsExtraLoss)
            and not self.steps.can_add_loss(step)
        ):
            raise self.steps.refuse_extra_loss()
        is_mixed = self.steps.mixes(step)
        self._is_mixed |= is_mixed
        if self._needs_pass or (step.logits is not None and not is_mixed):
            return
        cause = _MIXED if is_mixed else "The step does not show which logits are the network's own"
        try:
            self._find_call()
        except InputError as error:
            remedy = ' Or return {"loss": loss, "logits": logits}, or set logits_from.' * (
                step.logits is None
            )
            remedy += " If the step mixes no rows, set mixes_inputs = False on the module." * is_mixed
            raise InputError(f"{self._owner} cannot score the rows. {cause}. {error}{remedy}") from None
        self._separate = True
        message = f"{cause}, so {self._owner} scores the rows in a prediction pass after each epoch."
        if is_mixed:
            warnings.warn(f"{message} Set mixes_inputs on the module to say which it is.", stacklevel=1)
        else:
            rank_zero_info(message)
