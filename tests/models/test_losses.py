from math import log

import pytest
import torch

from plc_lightning.models.losses import CrossEntropy, GeneralizedCrossEntropy, SymmetricCrossEntropy

LOGITS, LABELS = torch.tensor([[0.5, 0.25, 0.25], [0.7, 0.1, 0.2]]).log(), torch.tensor([0, 1])


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        (CrossEntropy(), [log(2), log(10)]),
        # (1 - 0.5^0.7) / 0.7 and (1 - 0.1^0.7) / 0.7
        (GeneralizedCrossEntropy(), [0.549183, 1.143534]),
        # 0.1 × 0.693147 + 9.210340 × 0.5 and 0.1 × 2.302585 + 9.210340 × 0.9
        (SymmetricCrossEntropy(), [4.674485, 8.519565]),
        (SymmetricCrossEntropy(6, 0.1), [4.619400, 14.644441]),
    ],
)
def test_worked_calculation(loss, expected):
    assert loss(LOGITS, LABELS).tolist() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("loss", [GeneralizedCrossEntropy(), SymmetricCrossEntropy()])
def test_a_label_of_probability_zero_has_a_finite_gradient(loss):
    logits = torch.tensor([[500.0, -500.0]], requires_grad=True)
    loss(logits, torch.tensor([1])).sum().backward()
    assert logits.grad.isfinite().all()
