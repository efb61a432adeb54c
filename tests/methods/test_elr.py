from math import log

import pytest
import torch

from plc_lightning.errors import InputError
from plc_lightning.methods.elr import EarlyLearningLoss


def visit(loss, p, row=1):
    logits = torch.tensor([[p, 1 - p]]).log().requires_grad_()
    value = loss(logits, torch.tensor([0]), torch.tensor([row]))
    return value.item(), torch.autograd.grad(value.sum(), logits)[0][0, 0].item()


def test_worked_calculation():
    loss = EarlyLearningLoss(3, 2, weight=2, momentum=0.75)
    # The target becomes (0.2, 0.05), and then (0.25, 0.1875).
    assert visit(loss, 0.8)[0] == pytest.approx(-log(0.8) + 2 * log(1 - 0.17))
    value, slope = visit(loss, 0.4)
    assert value == pytest.approx(-log(0.4) + 2 * log(1 - 0.2125))
    # No gradient flows through the target.
    assert slope == pytest.approx(-0.6 - 2 * (0.25 - 0.1875) * 0.24 / (1 - 0.2125))
    assert loss.targets[torch.tensor([0, 2])].eq(0).all()


def test_a_certain_network_has_a_finite_loss():
    loss = EarlyLearningLoss(1, 2, momentum=0)
    assert loss(torch.tensor([[200.0, 0]]), torch.tensor([0]), torch.tensor([0])).isfinite().all()


def test_targets_that_no_machine_could_hold_are_refused():
    with pytest.raises(InputError, match="soft_weight"):
        EarlyLearningLoss(10_000_000, 1000)
