"""ProMix (Xiao, Dong, Wang, Feng, Wu, Chen and Zhao, IJCAI 2023)."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from plc_lightning.data.loading.batches import Batch
from plc_lightning.errors import require
from plc_lightning.methods.semi_supervised import SemiSupervised, row_entropies, sharpened
from plc_lightning.training.exchange import from_rank_zero

#: Guessed rows fill a batch's selection up to this share.
MOST_SELECTED = 0.9


def smallest_of_each_class(losses: Tensor, labels: Tensor, count: int) -> Tensor:
    """(rows,) bool: under each label, the `count` rows of smallest loss."""
    order = losses.argsort(stable=True)
    order = order[labels[order].argsort(stable=True)]
    sizes = labels.bincount()
    place_in_class = torch.arange(len(order)) - (sizes.cumsum(0) - sizes)[labels[order]]
    return (place_in_class < count)[order.argsort()]


class PseudoHead(nn.Linear):
    """A second last layer. In training, its logits follow those of the layer that it stands beside."""

    def __init__(self, network: nn.Module, num_classes: int) -> None:
        last = next((each for each in reversed([*network.modules()]) if isinstance(each, nn.Linear)), None)
        require(
            last is not None and last.out_features == num_classes,
            "ProMix needs a network that ends in a linear layer, such as model=mlp.",
        )
        assert last is not None
        super().__init__(last.in_features, num_classes)
        last.register_forward_hook(self._follow)

    def _follow(self, layer: nn.Module, inputs: tuple[Tensor], logits: Tensor) -> Tensor:
        return torch.cat([logits, self(inputs[0])], -1) if layer.training else logits


class ProMix(SemiSupervised):
    """Two networks on a weak and a strong view, each of which selects as many rows as it safely can.

    It selects each class's smallest losses, and any label that it predicts with confidence. Late in the run,
    it adds rows on which both networks are confident and agree, with their guess. The other rows teach only
    a second head, so that their errors stay out of the first. All logits are adjusted for the classes' bias.

    Args:
        selected_share: Each class's base selection is this share of an equal class's rows (the paper's R).
        threshold: The confidence that selects a label, or a guess (τ).
        guessing_epoch: Guesses are used from this epoch on.
        ramp_epochs: The strong view and mixup gain weight over so many epochs; unlabelled rows over twice.
        unlabelled_weight: Of the unlabelled rows' loss (λ_u).
        debias: The strength of the adjustment (α).
        bias_epochs: The bias is the mean prediction over about so many epochs.
        temperature: Sharpens the unlabelled rows' targets (T).
        alpha: mixup's.
    """

    has_peer = True
    bias: Tensor

    def __init__(
        self,
        num_classes: int,
        warmup_epochs: int = 10,
        selected_share: float = 0.5,
        threshold: float = 0.99,
        guessing_epoch: int = 350,
        ramp_epochs: int = 50,
        unlabelled_weight: float = 0.1,
        debias: float = 0.8,
        bias_epochs: float = 50,
        temperature: float = 0.5,
        alpha: float = 4.0,
        **parts: Any,
    ) -> None:
        require(
            0 < selected_share <= 1, f"selected_share must be above 0 and at most 1, not {selected_share}."
        )
        require(0 < threshold < 1, f"threshold must lie between 0 and 1, not {threshold}.")
        require(
            min(temperature, alpha) > 0 and bias_epochs >= 1,
            "temperature and alpha must be above 0, and bias_epochs 1 or more.",
        )
        require(
            min(ramp_epochs, unlabelled_weight, debias) >= 0,
            "ramp_epochs, unlabelled_weight and debias must be 0 or more.",
        )
        super().__init__(warmup_epochs, **parts)
        self.pseudo_heads = nn.ModuleList(PseudoHead(each, num_classes) for each in self.networks())
        # For each network, over its selected rows and over the others.
        self.register_buffer("bias", torch.full((2, 2, num_classes), 1 / num_classes))
        self.selected_share, self.threshold, self.guessing_epoch = selected_share, threshold, guessing_epoch
        self.ramp_epochs, self.unlabelled_weight = ramp_epochs, unlabelled_weight
        self.debias, self.bias_epochs, self.temperature, self.alpha = debias, bias_epochs, temperature, alpha
        self._classes = num_classes

    def forward(self, inputs: Tensor) -> Tensor:
        return super().forward(inputs)[:, : self._classes]

    def divide(self) -> Tensor:
        losses, labels = self.label_losses(), self.trainer.datamodule.labels.current  # type: ignore[attr-defined]
        count = math.ceil(self.selected_share * len(labels) / self._classes)
        return from_rank_zero(
            lambda: torch.stack([smallest_of_each_class(each, labels, count) for each in losses])
        )

    def warmup_loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        # Both heads, or DDP would wait for the second one's gradients.
        logits = [head for each in self.networks() for head in self._heads(each, self._views(batch)[0])]
        return torch.stack([self.row_losses(each, batch).mean() for each in logits]).sum() / 2, logits[0]

    def divided_loss(self, batch: Batch, clean: Tensor) -> tuple[Tensor, Tensor]:
        views = self._views(batch)
        # (networks, heads, views, batch, classes)
        logits = torch.stack([self._heads(each, torch.cat(views)) for each in self.networks()])
        logits = logits.unflatten(2, (len(views), -1))
        probs = logits[:, 0, 0].detach().softmax(2)
        given = F.one_hot(batch.labels, self._classes)
        trusted = (clean > 0) | ((probs * given).sum(2) > self.threshold)
        selected = trusted | self._guessed(probs, trusted)
        shifts = self.debias * self.bias.log()
        losses = [
            self._network_loss(network, views[0], logits[at], shifts[at], given, trusted[at], selected[at])
            for at, network in enumerate(self.networks())
        ]
        self._update_bias(probs, selected)
        self.note_trusted(batch, trusted)
        return torch.stack(losses).sum(), logits[0, 0, 0]

    def _network_loss(
        self,
        network: nn.Module,
        inputs: Tensor,
        logits: Tensor,
        shifts: Tensor,
        given: Tensor,
        trusted: Tensor,
        selected: Tensor,
    ) -> Tensor:
        """One network's loss, from its logits (heads, views, batch, classes) and the shifts for its bias."""
        weak, strong, ramp = logits[:, 0], logits[:, -1], self.ramp(self.ramp_epochs)
        of_selected, of_others = weak[0].detach() - shifts[:, None]
        targets = torch.where(
            trusted[:, None], given, F.one_hot(of_selected.argmax(1), self._classes)
        ).float()
        mixed, mixed_targets = self.mixed(inputs, targets, selected, self.alpha)

        def of_heads(both: Tensor, wanted: Tensor) -> Tensor:
            return row_entropies(both[0] + shifts[0], wanted) + row_entropies(both[1] + shifts[0], wanted)

        varied = of_heads(strong, targets) + of_heads(self._heads(network, mixed), mixed_targets)
        guesses = sharpened(of_others.softmax(1), self.temperature)
        unlabelled = row_entropies(weak[1] + shifts[1], guesses)
        unlabelled = unlabelled + ramp * row_entropies(strong[1] + shifts[1], guesses)
        weight = self.unlabelled_weight * self.ramp(2 * self.ramp_epochs)
        labelled = self.mean_over(of_heads(weak, targets) + ramp * varied, selected)
        return labelled + weight * self.mean_over(unlabelled, ~selected)

    def _heads(self, network: nn.Module, inputs: Tensor) -> Tensor:
        """(2, batch, classes): the first head's logits, and the pseudo head's."""
        logits = network(inputs).float()
        require(
            logits.shape[1:] == (2 * self._classes,),
            "ProMix needs a network whose last linear layer gives the logits, such as model=mlp.",
        )
        return logits.unflatten(1, (2, -1)).transpose(0, 1)

    def _guessed(self, probs: Tensor, trusted: Tensor) -> Tensor:
        """(networks, batch): the other rows on which both networks are sure and agree, the surest first."""
        confidence, predicted = probs.max(2)
        is_agreed = (confidence > self.threshold).all(0) & (predicted[0] == predicted[1])
        candidates = is_agreed & ~trusted & (self.current_epoch >= self.guessing_epoch)
        place = (-confidence.mean(0) * candidates).argsort(dim=1, stable=True).argsort(1)
        return candidates & (place < int(MOST_SELECTED * trusted.shape[1]) - trusted.sum(1, keepdim=True))

    def _update_bias(self, probs: Tensor, selected: Tensor) -> None:
        sets = torch.stack([selected, ~selected], 1)
        sums = self.trainer.strategy.reduce((sets[..., None] * probs[:, None]).sum(2), reduce_op="sum")
        counts = sums.sum(2, keepdim=True)
        means = torch.where(counts > 0, sums / counts, self.bias)
        self.bias.lerp_(means, 1 / (self.bias_epochs * self.trainer.num_training_batches))
