"""DivideMix (Li, Socher and Hoi, ICLR 2020)."""

import warnings
from typing import Any

import torch
import torch.nn.functional as F
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from torch import Tensor, nn

from plc_lightning.data.loading.batches import Batch
from plc_lightning.errors import require, require_finite
from plc_lightning.methods.mixup import mix_rows
from plc_lightning.methods.semi_supervised import SemiSupervised, row_entropies, sharpened
from plc_lightning.training.exchange import from_rank_zero
from plc_lightning.training.suspects import Suspects


def clean_probabilities(losses: Tensor) -> Tensor:
    """(rows,) → (rows,): the posterior of the lower of two Gaussians that are fitted to the losses."""
    require_finite(
        losses.isfinite().all(), "A loss is not finite: training has diverged. Lower the learning rate."
    )
    if losses.min() == losses.max():
        return torch.ones_like(losses)
    scaled = ((losses - losses.min()) / (losses.max() - losses.min()))[:, None].double().numpy()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        mixture = GaussianMixture(2, max_iter=10, tol=1e-2, reg_covar=5e-4, random_state=0).fit(scaled)
    return torch.from_numpy(mixture.predict_proba(scaled)[:, mixture.means_.argmin()]).float()


class DivideMix(SemiSupervised):
    """DivideMix has two networks.

    Each tells the other which labels to trust, and the other rows count as unlabelled.

    Before each epoch, a network's losses give every label a probability of being clean. Its peer then trains
    with MixMatch: a trusted label is blended with the peer's own prediction, the other rows get the guess of
    both, and all are sharpened and mixed up.

    Args:
        warmup_epochs: So many epochs of plain cross-entropy come first.
        threshold: A label is trusted if its probability of being clean is above this (the paper's τ).
        temperature: Sharpens the targets (T).
        alpha: mixup's.
        unlabelled_weight: Of the squared error on unlabelled rows (λ_u). It is reached over `ramp_epochs`.
        prior_weight: Of the pull of a batch's mean prediction towards equal classes (λ_r).
        confidence_penalty: Whether the warm-up rewards entropy, as the paper's does under asymmetric noise.
    """

    has_peer = True
    mixes_inputs = True

    def __init__(
        self,
        warmup_epochs: int = 10,
        threshold: float = 0.5,
        temperature: float = 0.5,
        alpha: float = 4.0,
        unlabelled_weight: float = 25.0,
        ramp_epochs: int = 16,
        prior_weight: float = 1.0,
        confidence_penalty: bool = False,
        **parts: Any,
    ) -> None:
        require(0 < threshold < 1, f"threshold must lie between 0 and 1, not {threshold}.")
        require(min(temperature, alpha) > 0, "temperature and alpha must be above 0.")
        require(
            min(ramp_epochs, unlabelled_weight, prior_weight) >= 0,
            "ramp_epochs, unlabelled_weight and prior_weight must be 0 or more.",
        )
        super().__init__(warmup_epochs, **parts)
        self.threshold, self.temperature, self.alpha = threshold, temperature, alpha
        self.unlabelled_weight, self.ramp_epochs = unlabelled_weight, ramp_epochs
        self.prior_weight, self.confidence_penalty = prior_weight, confidence_penalty

    def divide(self) -> Tensor:
        losses = self.label_losses()
        return from_rank_zero(lambda: torch.stack([clean_probabilities(each) for each in losses]))

    def suspect_labels(self) -> Suspects:
        """The labels that the two networks' divisions, on average, do not trust."""
        clean = self._division().mean(0).cpu()
        self._plain_loader = None
        return Suspects(1 - clean, clean <= self.threshold)

    def warmup_loss(self, batch: Batch) -> tuple[Tensor, None]:
        both = self.each_network(self._views(batch)[0])
        loss = self.row_losses(both[0], batch).mean() + self.row_losses(both[1], batch).mean()
        if self.confidence_penalty:
            loss = loss + (both.softmax(2) * both.log_softmax(2)).sum(2).mean(1).sum()
        return loss, None

    def divided_loss(self, batch: Batch, clean: Tensor) -> tuple[Tensor, None]:
        # Equal views would only double the work.
        views = tuple({id(view): view for view in self._views(batch)}.values())
        with torch.no_grad():
            guesses = torch.stack([self.each_network(view).softmax(2) for view in views]).mean(0)
        inputs, joint = torch.cat(views), guesses.mean(0)
        self.note_trusted(batch, clean > self.threshold)
        loss = self._mix_match(self.network, inputs, batch, guesses[0], joint, clean[1])
        return loss + self._mix_match(self.peer, inputs, batch, guesses[1], joint, clean[0]), None

    def _mix_match(
        self, network: nn.Module, inputs: Tensor, batch: Batch, own: Tensor, joint: Tensor, clean: Tensor
    ) -> Tensor:
        """One network's loss on every view. `own` is its guess for each row, and `joint` that of both."""
        rows, classes = own.shape
        labelled = clean > self.threshold
        refined = own.lerp(F.one_hot(batch.labels, classes).float(), clean[:, None])
        targets = sharpened(torch.where(labelled[:, None], refined, joint), self.temperature)
        targets, labelled = targets.repeat(len(inputs) // rows, 1), labelled.repeat(len(inputs) // rows)

        mixed, partners, share = mix_rows(inputs, self.alpha, mostly_own=True)
        targets = targets[partners].lerp(targets, share)
        logits = network(mixed).float()
        probs = logits.softmax(1)
        supervised = self.mean_over(row_entropies(logits, targets), labelled)
        unsupervised = self.mean_over((probs - targets).square().mean(1), ~labelled)
        from_uniform = -(probs.mean(0).clamp(min=1e-12) * classes).log().mean()
        weight = self.unlabelled_weight * self.ramp(self.ramp_epochs, start=self.warmup_epochs)
        return supervised + weight * unsupervised + self.prior_weight * from_uniform
