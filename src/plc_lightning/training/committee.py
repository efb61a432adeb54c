"""Train on every row, and still know how well the network does on rows that it has not seen."""

from typing import Any

import torch
from torch import Tensor

from plc_lightning.correction.answers import Answers, are_right
from plc_lightning.correction.folds import row_folds
from plc_lightning.data.loading.batches import Batch
from plc_lightning.errors import require
from plc_lightning.models.tabular import TabularNetwork
from plc_lightning.training.classifier import Classifier
from plc_lightning.training.suspects import over_rows


class Committee(Classifier):
    """A module in which each member of a `TabularNetwork` leaves out its own fold of the rows.

    A correction sees each row's logits from the member that never trains on it. Their agreement with the
    labels is logged as `held_out_acc`, which chooses the epoch where no clean split can. Their loss
    would not do: on wrong labels it rises with confidence, long before accuracy falls.
    """

    network: TabularNetwork

    def setup(self, stage: str) -> None:
        require(isinstance(self.network, TabularNetwork), "module=committee needs model=tabular.")
        assert self._buffer is not None
        self._folds = row_folds(self._buffer.evidence, len(self._buffer), self.network.members)
        self._hits: list[Tensor] = []

    def compute_loss(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        if not self._leaves_out:
            return super().compute_loss(batch)
        logits, folds = self.network.each(batch.inputs).float(), self._folds_of(batch)
        members = len(logits)
        repeated = Batch(None, batch.labels.repeat(members), batch.indices.repeat(members))
        losses = self.row_losses(logits.flatten(0, 1), repeated).view(members, -1)
        is_held_out = folds == torch.arange(members, device=folds.device)[:, None]
        held_out = logits[folds, torch.arange(len(folds), device=folds.device)]
        self._hits.append(are_right(self.answers(held_out.detach()).labels, self.targets(batch.labels)))
        return (losses * ~is_held_out).sum(0).mean() / (members - 1), held_out

    def on_train_epoch_end(self) -> None:
        super().on_train_epoch_end()
        if self._hits:
            self._log_share("held_out_acc", self._hits)

    def held_out_answers(self) -> tuple[Tensor, Answers] | None:
        def answer(batch: Batch) -> Any:
            rows = torch.arange(len(batch.indices), device=self.device)
            return self.answers(self.network.each(batch.inputs)[self._folds_of(batch), rows])

        if not self._leaves_out:
            return None
        rows, *answers = over_rows(self, self.trainer.datamodule.predict_dataloader(), answer)  # type: ignore[attr-defined]
        return rows, Answers(*answers)

    @property
    def _leaves_out(self) -> bool:
        """A mixture holds rows of several folds, so under mixup all members train on all rows."""
        return self.mixer is None and self.views == 1

    def _folds_of(self, batch: Batch) -> Tensor:
        self._folds = self._folds.to(batch.indices.device)
        return self._folds[batch.indices]
