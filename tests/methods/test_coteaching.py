from math import exp, log

import pytest
import torch
from blobs import trainer
from fixed_networks import Fixed, parts

from plc_lightning import NoisyLabelDataModule
from plc_lightning.data.loading.batches import Batch
from plc_lightning.methods.coteaching import CoTeaching, select_small_losses
from plc_lightning.methods.coteaching_plus import CoTeachingPlus
from plc_lightning.methods.elr import EarlyLearningLoss
from plc_lightning.models.losses import CrossEntropy

ROWS = torch.arange(4)
BATCH = Batch(ROWS, torch.zeros_like(ROWS), ROWS)


def pair(loss=None, **options):
    networks = iter([Fixed([0.9, 0.8, 0.3, 0.2]), Fixed([0.7, 0.4, 0.6, 0.1])])
    return CoTeachingPlus(0.5, 1, 2, **parts(lambda: next(networks), loss=loss or CrossEntropy()), **options)


@pytest.mark.parametrize(
    ("candidates", "keep", "chosen"),
    [
        ([1, 1, 1, 1], 0.5, [0, 1, 0, 1]),
        ([1, 0, 1, 1], 0.7, [0, 0, 1, 1]),
        ([1, 0, 1, 0], 0.4, [1, 0, 1, 0]),
        ([0, 0, 0, 0], 0.5, [1, 1, 1, 1]),
    ],
)
def test_co_teaching_s_selection_and_its_fallbacks(candidates, keep, chosen):
    losses = torch.tensor([4.0, 1, 3, 2])
    assert select_small_losses(losses, torch.tensor(candidates).bool(), keep).tolist() == chosen


@pytest.mark.parametrize(
    ("epoch", "expected"),
    [
        # Nothing is dropped yet.
        (0, -(log(0.9 * 0.8 * 0.3 * 0.2) + log(0.7 * 0.4 * 0.6 * 0.1)) / 4),
        # Half of all rows: the first picks rows 0 and 1, its peer rows 0 and 2.
        (1, -(log(0.9 * 0.3) + log(0.7 * 0.4)) / 2),
        # Half of rows 1 and 2, on which they disagree: the first picks row 1, its peer row 2.
        (2, -(log(0.3) + log(0.4))),
    ],
)
def test_co_teaching_plus_worked_calculation(epoch, expected, monkeypatch):
    monkeypatch.setattr(CoTeachingPlus, "current_epoch", epoch)
    assert pair().compute_loss(BATCH)[0].item() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("epoch", "expected"),
    # Probabilities (p, 1 - p), taken for logits, cost log(1 + exp(1 - 2p)).
    [(1, -(log(0.9 * 0.3) + log(0.7 * 0.4)) / 2), (2, log(1 + exp(0.4)) + log(1 + exp(0.2)))],
)
def test_the_double_softmax_begins_with_the_disagreement(epoch, expected, monkeypatch):
    monkeypatch.setattr(CoTeachingPlus, "current_epoch", epoch)
    assert pair(double_softmax=True).compute_loss(BATCH)[0].item() == pytest.approx(expected)


def test_plain_co_teaching_worked_calculation(monkeypatch):
    monkeypatch.setattr(CoTeaching, "current_epoch", 5)
    networks = iter([Fixed([0.9, 0.8, 0.3, 0.2]), Fixed([0.7, 0.4, 0.6, 0.1])])
    module = CoTeaching(0.5, 1, **parts(lambda: next(networks)))
    # However late, among all rows: the first picks rows 0 and 1, its peer rows 0 and 2.
    assert module.compute_loss(BATCH)[0].item() == pytest.approx(-(log(0.9 * 0.3) + log(0.7 * 0.4)) / 2)
    assert module.trusted_rows[0][1].tolist() == [1, 0.5, 0.5, 0]


def test_the_authors_adam_falls_in_a_line_with_little_momentum():
    fitter = trainer(max_epochs=5)
    fitter.fit(pair(adam_lr=0.003), datamodule=NoisyLabelDataModule.from_dataset(ROWS, [0] * 4, 2))
    (optimizer,) = fitter.optimizers
    assert isinstance(optimizer, torch.optim.Adam) and optimizer.param_groups[0]["betas"] == (0.1, 0.999)
    assert fitter.callback_metrics["lr"] == pytest.approx(0.001)


def test_each_network_has_its_own_memory_of_predictions():
    module = pair(EarlyLearningLoss(4, 2, momentum=0))
    module.compute_loss(BATCH)
    assert module.loss.targets[ROWS][:, 0].tolist() == pytest.approx([0.9, 0.8, 0.3, 0.2])
    assert module.peer_loss.targets[ROWS][:, 0].tolist() == pytest.approx([0.7, 0.4, 0.6, 0.1])
