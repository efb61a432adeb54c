"""One progress bar for a whole run."""

import sys
from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from tqdm import tqdm


class RunProgressBar(ProgressBar):
    """One bar for a whole run, with whatever is logged with `prog_bar=True`.

    Lightning's own starts anew each epoch.
    """

    def __init__(self) -> None:
        super().__init__()
        self._enabled = True
        self._bar: tqdm | None = None

    def disable(self) -> None:
        self._enabled = False

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        steps = int(trainer.num_training_batches)
        self._bar = tqdm(
            total=steps * (trainer.max_epochs or 1),
            initial=steps * trainer.current_epoch,
            disable=not self._enabled,
            # A log file keeps every redraw, so it gets few.
            mininterval=0.5 if sys.stderr.isatty() else 60,
            miniters=1,
            bar_format="{desc} {percentage:3.0f}%|{bar:10}| {elapsed}<{remaining}{postfix}",
        )

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        assert self._bar is not None
        self._bar.set_description_str(
            f"epoch {trainer.current_epoch + 1}/{trainer.max_epochs}", refresh=False
        )
        self._show_metrics(trainer)

    def on_train_batch_end(self, *args: Any) -> None:
        assert self._bar is not None
        self._bar.update()

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._show_metrics(trainer)
        self._close()

    def on_exception(self, *args: Any) -> None:
        self._close()

    def _show_metrics(self, trainer: Trainer) -> None:
        assert self._bar is not None
        shown = (f"{name} {round(value, 3):.10g}" for name, value in trainer.progress_bar_metrics.items())
        self._bar.set_postfix_str(", ".join(shown), refresh=False)

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()
