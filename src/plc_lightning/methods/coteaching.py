"""Co-teaching+ (Yu, Han, Yao, Niu, Tsang and Sugiyama, ICML 2019)."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from plc_lightning.data.loader import Batch
from plc_lightning.errors import require
from plc_lightning.models.losses import Loss
from plc_lightning.optim.schedules import Schedule
from plc_lightning.training.classifier import Classifier


def select_small_losses(losses: Tensor, candidates: Tensor, keep: float) -> Tensor:
    """A mask of the share `keep` of the candidates with the smallest loss.

    If that is no row, all candidates; if there are none, the whole batch.
    """
    rank = losses.masked_fill(~candidates, torch.inf).argsort(stable=True).argsort()
    chosen = rank < (candidates.sum() * keep + 1e-4).floor()
    return torch.where(chosen.any(), chosen, candidates | ~candidates.any())


class CoTeachingPlus(Classifier):
    """Two networks. Among the rows they disagree on, each picks those of small loss for the other to learn.

    The share dropped grows to `forget_rate` over `ramp_epochs`. For the first `agreement_epochs`, every row
    is a candidate. The first network is the one that is tested.
    """

    def __init__(
        self,
        make_network: Callable[[], nn.Module],
        loss: Loss,
        make_optimizer: Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer],
        schedule: Schedule,
        forget_rate: float,
        ramp_epochs: int,
        agreement_epochs: int,
    ) -> None:
        require(0 <= forget_rate < 1, f"forget_rate must be at least 0 and under 1, not {forget_rate}.")
        require(
            min(ramp_epochs, agreement_epochs) >= 0, "ramp_epochs and agreement_epochs must be 0 or more."
        )
        super().__init__(make_network, loss, make_optimizer, schedule)
        self.peer = make_network()
        self._forget_rate = forget_rate
        self._ramp_epochs = ramp_epochs
        self._agreement_epochs = agreement_epochs

    def compute_loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        logits, peer_logits = self(batch.inputs), self.peer(batch.inputs).float()
        losses, peer_losses = self.loss(logits, batch.labels), self.loss(peer_logits, batch.labels)
        candidates = logits.argmax(1) != peer_logits.argmax(1)
        if self.current_epoch < self._agreement_epochs:
            candidates = torch.ones_like(candidates)
        keep = 1 - self._forget_rate * min(1, self.current_epoch / max(1, self._ramp_epochs))
        picks, peer_picks = (
            select_small_losses(each.detach(), candidates, keep) for each in (losses, peer_losses)
        )
        # The networks share no parameter, so one optimiser on the sum is the same as one for each.
        return (losses * peer_picks).sum() / peer_picks.sum() + (
            peer_losses * picks
        ).sum() / picks.sum(), logits
