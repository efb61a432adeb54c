"""Test accuracy after every epoch, for a paper's curves."""

from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.trainer.states import TrainerFn

from plc_lightning.correction.answers import are_right
from plc_lightning.runs.history import RunHistory
from plc_lightning.training.suspects import over_rows


class EpochTester(Callback):
    """A callback that adds `test_acc` to a run's history. It is not logged, so nothing can monitor it.

    List it first: it then tests the weights that were validated, before a callback swaps others back in.
    """

    def __init__(self, history: RunHistory) -> None:
        self._history = history
        self._loader: Any = None

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn == TrainerFn.FITTING:
            self._test(pl_module)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if "test_acc" not in self._history.unlogged:
            self._test(pl_module)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._loader = None

    def _test(self, module: Any) -> None:
        self._loader = self._loader or module.trainer.datamodule.test_dataloader()
        _, hits = over_rows(
            module,
            self._loader,
            lambda batch: [
                are_right(module.answers(module(batch.inputs)).labels, module.targets(batch.labels))
            ],
        )
        self._history.unlogged["test_acc"] = int(hits.sum()) / len(hits)
