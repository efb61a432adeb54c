from math import log

import pytest
import torch

from plc_lightning.correction.soft_targets import KEPT_CLASSES, SoftTargets
from plc_lightning.correction.window import PredictionWindow


def targets_of(rows, *epochs, num_rows, top_k=None):
    window = PredictionWindow(len(epochs), num_rows, epochs[0].shape[1], top_k)
    for probs in epochs:
        window.add_epoch(window.score(rows, probs.log(), probs.argmax(1)))
    return SoftTargets.from_window(window, torch.device("cpu"))


def test_worked_calculation_in_which_an_unscored_row_costs_nothing():
    epochs = torch.tensor([[[0.9, 0.1]], [[0.7, 0.3]]])
    targets = targets_of(torch.tensor([1]), *epochs, num_rows=2)
    loss = targets.loss(torch.tensor([[0.6, 0.4], [0.6, 0.4]]).log(), torch.tensor([1, 0]))
    assert loss.tolist() == pytest.approx([log(1 - 0.8 * 0.6 - 0.2 * 0.4), 0])


@pytest.mark.parametrize("top_k", [None, 2])
@pytest.mark.parametrize("classes", [3, 40])
@pytest.mark.parametrize("scale", [1, 1000])
def test_a_step_favours_the_target_s_class_and_stays_finite(top_k, classes, scale):
    generator, rows = torch.manual_seed(0), torch.arange(50)
    probs = (scale * torch.randn(50, classes, generator=generator)).softmax(1).clamp(min=1e-30)
    targets = targets_of(rows, probs, num_rows=50, top_k=top_k)
    assert targets.probs.shape == (50, min(classes, KEPT_CLASSES))

    undecided = torch.zeros(50, classes, requires_grad=True)
    targets.loss(undecided, rows).sum().backward()
    assert torch.equal(undecided.grad.argmin(1), probs.argmax(1))

    agreeing = probs.log().requires_grad_()
    loss = targets.loss(agreeing, rows).sum()
    loss.backward()
    assert loss.isfinite() and agreeing.grad.isfinite().all()
