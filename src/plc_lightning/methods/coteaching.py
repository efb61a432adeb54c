"""Co-teaching (Han, Yao, Yu, Niu, Xu, Hu, Tsang and Sugiyama, NeurIPS 2018)."""

import copy
from functools import partial
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn

from plc_lightning.data.loading.batches import Batch
from plc_lightning.errors import require
from plc_lightning.models.losses import Loss, context_asked_for
from plc_lightning.training.classifier import Classifier
from plc_lightning.training.exchange import from_all_ranks
from plc_lightning.training.suspects import Suspects, doubt, for_every_row

#: The authors' Adam keeps its rate for 80 of 200 epochs. Then the rate falls to 0, and β1 is 0.1.
_ADAM_STEADY_SHARE = 0.4
_ADAM_LATE_BETAS = (0.1, 0.999)


def select_small_losses(losses: Tensor, candidates: Tensor, keep: float) -> Tensor:
    """A mask of the share `keep` of the candidates with the smallest loss.

    If that is no row, all candidates; if there are none, the whole batch.
    """
    rank = losses.masked_fill(~candidates, torch.inf).argsort(stable=True).argsort()
    chosen = rank < (candidates.sum() * keep + 1e-4).floor()
    return torch.where(chosen.any(), chosen, candidates | ~candidates.any())


class CoTeaching(Classifier):
    """Two networks, each of which picks a batch's rows of small loss for the other to learn.

    The share dropped grows to `forget_rate` over `ramp_epochs`. Under DDP, rows are picked from the whole
    step. The first network is the one tested.

    Args:
        adam_lr: If set, the authors' Adam and its schedule replace the given optimiser and schedule.
    """

    def __init__(
        self, forget_rate: float, ramp_epochs: int, adam_lr: float | None = None, **parts: Any
    ) -> None:
        require(0 <= forget_rate < 1, f"forget_rate must be at least 0 and under 1, not {forget_rate}.")
        require(ramp_epochs >= 0, f"ramp_epochs must be 0 or more, not {ramp_epochs}.")
        if adam_lr is not None:
            require(adam_lr > 0, f"adam_lr must be above 0, not {adam_lr}.")
            parts |= {"make_optimizer": partial(torch.optim.Adam, lr=adam_lr), "schedule": _adam_schedule}
        super().__init__(**parts)
        self.peer: nn.Module = parts["make_network"]()
        # A loss that asks for indices may remember a network's predictions, so each network has its own.
        self.peer_loss = copy.deepcopy(self.loss) if "indices" in context_asked_for(self.loss) else None
        self._forget_rate = forget_rate
        self._ramp_epochs = ramp_epochs
        self._uses_adam = adam_lr is not None

    def networks(self) -> list[nn.Module]:
        return [self.network, self.peer]

    def suspect_labels(self) -> Suspects:
        """The rows that both networks fit worst, as many as it drops."""

        def measure(inputs: Tensor, given: Tensor) -> Tensor:
            return (doubt(self(inputs), given) + doubt(self.peer(inputs), given))[:, 0] / 2

        scores = for_every_row(self, measure)
        return Suspects(scores, ~select_small_losses(scores, scores >= 0, 1 - self._forget_rate))

    def _losses_in_use(self) -> list[Loss]:
        return [self.loss] if self.peer_loss is None else [self.loss, self.peer_loss]

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        if self._uses_adam and self.current_epoch >= _ADAM_STEADY_SHARE * (self.trainer.max_epochs or 0):
            self.trainer.optimizers[0].param_groups[0]["betas"] = _ADAM_LATE_BETAS

    def compute_loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        require(self.views == 1, "Co-teaching takes one view of each batch. Choose another augment.")
        logits = torch.stack([self(batch.inputs), self.peer(batch.inputs).float()])
        scores, candidates = self._contest(logits)
        losses = torch.stack(
            [self.row_losses(scores[0], batch), self.row_losses(scores[1], batch, self.peer_loss)]
        )
        keep = 1 - self._forget_rate * min(1, self.current_epoch / max(1, self._ramp_epochs))
        weights = _weights(losses.detach(), candidates, keep)
        self.note_trusted(batch, weights > 0)
        # The networks share no parameter, so one optimiser on the sum is the same as one for each.
        return (losses * weights.flip(0)).sum(), logits[0]

    def _contest(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """What the loss gets for both networks' logits, and the rows that may be picked."""
        return logits, torch.ones_like(logits[0, :, 0], dtype=torch.bool)


def _weights(losses: Tensor, candidates: Tensor, keep: float) -> Tensor:
    """(2, batch): for each network's picks, the weights that make a mean over the picks of all ranks."""
    own, ranks = slice(None), dist.get_world_size() if dist.is_available() and dist.is_initialized() else 1
    device = losses.device
    if ranks > 1:
        of_ranks, their_candidates = zip(
            *from_all_ranks((losses.cpu(), candidates.cpu()), ranks), strict=True
        )
        start = sum(map(len, their_candidates[: dist.get_rank()]))
        own = slice(start, start + len(candidates))
        losses, candidates = torch.cat(of_ranks, dim=1), torch.cat(their_candidates)
    picks = torch.stack([select_small_losses(each, candidates, keep) for each in losses])
    # DDP divides the summed gradients by the number of ranks.
    return (picks * ranks / picks.sum(1, keepdim=True))[:, own].to(device)


def _adam_schedule(epoch: float, epochs: int) -> float:
    return min(1.0, (epochs - int(epoch)) / (epochs * (1 - _ADAM_STEADY_SHARE)))
