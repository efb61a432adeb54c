"""DivideMix (Li, Socher and Hoi, ICLR 2020)."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from torch import Tensor, nn

from plc_lightning.data.loading.batches import Batch
from plc_lightning.errors import require, require_finite
from plc_lightning.methods.mixup import mix_rows
from plc_lightning.models.losses import CrossEntropy, Loss
from plc_lightning.optim.schedules import Schedule
from plc_lightning.training.classifier import Classifier, OptimizerFactory
from plc_lightning.training.exchange import from_all_ranks, from_rank_zero
from plc_lightning.training.predicting import predict_batches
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


class DivideMix(Classifier):
    """DivideMix has two networks.

    Each tells the other which labels to trust, and the other rows count as unlabelled.

    Before each epoch, a network's losses give every label a probability of being clean. Its peer then trains
    with MixMatch: a trusted label is blended with the peer's own prediction, the other rows get the guess of
    both, and all are sharpened and mixed up. The prediction is the mean of the two networks' logits.

    Args:
        warmup_epochs: So many epochs of plain cross-entropy come first.
        threshold: A label is trusted if its probability of being clean is above this (the paper's τ).
        temperature: Sharpens the targets (T).
        alpha: mixup's.
        unlabelled_weight: Of the squared error on unlabelled rows (λ_u). It is reached over `ramp_epochs`.
        prior_weight: Of the pull of a batch's mean prediction towards equal classes (λ_r).
        confidence_penalty: Whether the warm-up rewards entropy, as the paper's does under asymmetric noise.
    """

    views = 2
    mixes_inputs = True

    def __init__(
        self,
        make_network: Callable[[], nn.Module],
        loss: Loss,
        make_optimizer: OptimizerFactory,
        schedule: Schedule,
        warmup_epochs: int = 10,
        threshold: float = 0.5,
        temperature: float = 0.5,
        alpha: float = 4.0,
        unlabelled_weight: float = 25.0,
        ramp_epochs: int = 16,
        prior_weight: float = 1.0,
        confidence_penalty: bool = False,
    ) -> None:
        require(isinstance(loss, CrossEntropy), "DivideMix has its own loss. Leave loss=... out.")
        require(0 < threshold < 1, f"threshold must lie between 0 and 1, not {threshold}.")
        require(min(temperature, alpha) > 0, "temperature and alpha must be above 0.")
        require(
            min(warmup_epochs, ramp_epochs, unlabelled_weight, prior_weight) >= 0,
            "warmup_epochs, ramp_epochs, unlabelled_weight and prior_weight must be 0 or more.",
        )
        super().__init__(make_network, loss, make_optimizer, schedule)
        self.peer = make_network()
        self.warmup_epochs, self.ramp_epochs = warmup_epochs, ramp_epochs
        self.threshold, self.temperature, self.alpha = threshold, temperature, alpha
        self.unlabelled_weight, self.prior_weight = unlabelled_weight, prior_weight
        self.confidence_penalty = confidence_penalty
        #: (2, rows): each network's probability that each label is clean. It follows from the weights alone,
        #: so no checkpoint needs it.
        self.clean: Tensor | None = None
        self._ramp = 1.0
        self._plain_loader: Any = None

    def forward(self, inputs: Tensor) -> Tensor:
        return self._both(inputs).mean(0)

    def suspect_labels(self) -> Suspects:
        """The labels that the two networks' divisions, on average, do not trust."""
        clean = self._divide().mean(0).cpu()
        self._plain_loader = None
        return Suspects(1 - clean, clean <= self.threshold)

    def on_train_epoch_start(self) -> None:
        super().on_train_epoch_start()
        self.clean = self._divide() if self.current_epoch >= self.warmup_epochs else None
        if self.clean is not None:
            self.log("labels_trusted", (self.clean > self.threshold).float().mean(), sync_dist=True)

    def on_train_end(self) -> None:
        self._plain_loader = None

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        epochs = self.current_epoch + batch_idx / self.trainer.num_training_batches - self.warmup_epochs
        self._ramp = min(1, epochs / self.ramp_epochs) if self.ramp_epochs else 1

    def compute_loss(self, batch: Batch) -> tuple[Tensor, None]:
        # The networks share no parameter, so one optimiser on the sum is the same as one for each.
        views = self._views(batch)
        if self.clean is None:
            both = self._both(views[0])
            loss = self.row_losses(both[0], batch).mean() + self.row_losses(both[1], batch).mean()
            if self.confidence_penalty:
                loss = loss + (both.softmax(2) * both.log_softmax(2)).sum(2).mean(1).sum()
            return loss, None
        views = tuple({id(view): view for view in views}.values())  # Equal views would only double the work.
        with torch.no_grad():
            guesses = torch.stack([self._both(view).softmax(2) for view in views]).mean(0)
        inputs, joint, clean = torch.cat(views), guesses.mean(0), self.clean[:, batch.indices]
        loss = self._mix_match(self.network, inputs, batch, guesses[0], joint, clean[1])
        return loss + self._mix_match(self.peer, inputs, batch, guesses[1], joint, clean[0]), None

    def _mix_match(
        self, network: nn.Module, inputs: Tensor, batch: Batch, own: Tensor, joint: Tensor, clean: Tensor
    ) -> Tensor:
        """One network's loss on every view. `own` is its guess for each row, and `joint` that of both."""
        rows, classes = own.shape
        labelled = clean > self.threshold
        refined = own.lerp(F.one_hot(batch.labels, classes).float(), clean[:, None])
        targets = (torch.where(labelled[:, None], refined, joint).log() / self.temperature).softmax(1)
        targets, labelled = targets.repeat(len(inputs) // rows, 1), labelled.repeat(len(inputs) // rows)

        mixed, partners, share = mix_rows(inputs, self.alpha, mostly_own=True)
        targets = targets[partners].lerp(targets, share)
        logits = network(mixed).float()
        probs = logits.softmax(1)
        supervised = self._mean(F.cross_entropy(logits, targets, reduction="none"), labelled)
        unsupervised = self._mean((probs - targets).square().mean(1), ~labelled)
        from_uniform = -(probs.mean(0).clamp(min=1e-12) * classes).log().mean()
        return (
            supervised + self.unlabelled_weight * self._ramp * unsupervised + self.prior_weight * from_uniform
        )

    def _mean(self, values: Tensor, chosen: Tensor) -> Tensor:
        """The mean over the chosen rows of all ranks, once DDP has averaged the gradients."""
        count = self.trainer.strategy.reduce(chosen.float().sum(), reduce_op="sum")
        return (values * chosen).sum() * self.trainer.world_size / count.clamp(min=1)

    def _both(self, inputs: Tensor) -> Tensor:
        """(2, batch, classes) the outputs of both networks."""
        return torch.stack([self.network(inputs), self.peer(inputs)]).float()

    def _divide(self) -> Tensor:
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        self._plain_loader = self._plain_loader or data.predict_dataloader()
        own = [
            (batch.indices.cpu(), torch.stack([self.row_losses(logits, batch) for logits in both]).cpu())
            for batch, both in predict_batches(self, self._plain_loader, self._both)
        ]
        losses = torch.empty(2, len(data.labels))
        for of_rank in from_all_ranks(own, self.trainer.world_size):
            for rows, values in of_rank:
                losses[:, rows] = values
        clean = from_rank_zero(lambda: torch.stack([clean_probabilities(each) for each in losses]))
        return clean.masked_fill(data.labels.locked, 1).to(self.device)
