"""DISC: dynamic instance-specific selection and correction (Li, Han, Shan and Chen, CVPR 2023)."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from plc_lightning.data.loading.batches import Batch
from plc_lightning.errors import require
from plc_lightning.methods.semi_supervised import SemiSupervised, row_entropies
from plc_lightning.models.losses import GeneralizedCrossEntropy
from plc_lightning.training.row_memory import RowMemory

#: No row needs more confidence than this to be relabelled.
HIGHEST_THRESHOLD = 0.99


class Disc(SemiSupervised):
    """One network on a weak and a strong view. Each row and view has a threshold: its running confidence.

    A label whose probability passes the threshold in both views is *clean*, and gets cross-entropy. In one
    view, it is *hard*, and gets GCE. Any other row is *purified* to its predicted class if that is confident.
    All three kinds are also mixed up. A row's kind follows from its previous visit.

    Args:
        threshold_epochs: A threshold is a mean over about so many epochs: 100 for the paper's λ of 0.99.
        offset: A purified row's confidence is this far above its thresholds (σ).
        hard_weight: Of the hard rows' loss (λ_h).
        alpha: mixup's.
    """

    def __init__(
        self,
        num_rows: int,
        warmup_epochs: int = 20,
        threshold_epochs: float = 100,
        offset: float = 0.5,
        hard_weight: float = 1.0,
        alpha: float = 5.0,
        **parts: Any,
    ) -> None:
        require(
            min(warmup_epochs, threshold_epochs) >= 1, "warmup_epochs and threshold_epochs must be 1 or more."
        )
        require(
            min(offset, hard_weight) >= 0 and alpha > 0,
            "offset and hard_weight must be 0 or more, and alpha above 0.",
        )
        super().__init__(warmup_epochs, **parts)
        self.thresholds = RowMemory(num_rows, 2)
        #: Of each row's last visit: the share of views that trusted its label, and its purified class or -1.
        self.verdicts = RowMemory(num_rows, 2)
        self.threshold_epochs, self.offset = threshold_epochs, offset
        self.hard_weight, self.alpha = hard_weight, alpha
        self._rows = num_rows
        self._robust_loss = GeneralizedCrossEntropy(0.7)

    def divide(self) -> Tensor:
        return self.verdicts[torch.arange(self._rows, device=self.device)][None, :, 0]

    def warmup_loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        logits = self._of_views(self._views(batch))
        self._judge(logits, batch)
        return sum(self.row_losses(each, batch) for each in logits).mean(), logits[0]  # type: ignore[union-attr]

    def divided_loss(self, batch: Batch, clean: Tensor) -> tuple[Tensor, Tensor]:
        views, trust = self._views(batch), clean[0]
        purified = self.verdicts[batch.indices][:, 1].long()
        is_used = (trust > 0) | (purified >= 0)
        logits = self._of_views(views)
        targets = F.one_hot(torch.where(trust > 0, batch.labels, purified.clamp(min=0)), logits.shape[2])
        mixed, mixed_targets = zip(
            *(self.mixed(view, targets.float(), is_used, self.alpha) for view in views), strict=True
        )
        losses = []
        for plain, blend, target in zip(logits, self._of_views(mixed), mixed_targets, strict=True):
            hard = self.hard_weight * self._robust_loss(plain, batch.labels)
            selected = torch.where(trust == 1, self.row_losses(plain, batch), hard) * (trust > 0)
            losses.append(selected.mean() + self.mean_over(row_entropies(blend, target), is_used))
        self.note_trusted(batch, trust > 0)
        self._judge(logits, batch)
        return torch.stack(losses).sum(), logits[0]

    def _of_views(self, views: tuple[Tensor, ...]) -> Tensor:
        """(views, batch, classes) logits, from one pass."""
        return self(torch.cat(views)).unflatten(0, (len(views), -1))

    @torch.no_grad()
    def _judge(self, logits: Tensor, batch: Batch) -> None:
        probs, thresholds = logits.softmax(2).transpose(0, 1), self.thresholds[batch.indices]
        of_label = probs.gather(2, batch.labels[:, None, None].expand(-1, probs.shape[1], 1))[..., 0]
        confidence, predicted = probs.mean(1).max(1)
        is_sure = confidence > (thresholds.mean(1) + self.offset).clamp(max=HIGHEST_THRESHOLD)
        trust = (of_label > thresholds).float().mean(1)
        self.verdicts[batch.indices] = torch.stack([trust, predicted.where(is_sure, -1).float()], 1)
        self.thresholds[batch.indices] = thresholds.lerp(probs.amax(2), 1 / self.threshold_epochs)
