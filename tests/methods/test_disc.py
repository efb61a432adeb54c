from math import log

import pytest
import torch
from blobs import trainer
from fixed_networks import parts
from torch import nn

from plc_lightning import Batch, Mixture
from plc_lightning.methods import semi_supervised
from plc_lightning.methods.disc import Disc

ROWS = torch.arange(4)
# Each row's probability of class 0, which is its label, in the weak and in the strong view.
WEAK, STRONG = [0.9, 0.8, 0.05, 0.3], [0.7, 0.3, 0.15, 0.35]


def batch():
    views = tuple(torch.tensor([[p, 1 - p] for p in view]).log() for view in (WEAK, STRONG))
    return Batch(views, torch.zeros_like(ROWS), ROWS)


def warmed_up():
    module = Disc(4, threshold_epochs=10, offset=0.3, hard_weight=0.5, **parts(nn.Identity))
    module.trainer = trainer()
    module.thresholds[ROWS] = torch.full((4, 2), 0.4)
    return module, module.compute_loss(batch())[0]


def test_a_visit_sorts_the_rows_and_moves_their_thresholds():
    module, loss = warmed_up()
    assert loss.item() == pytest.approx(-sum(map(log, WEAK + STRONG)) / 4)
    # Clean, hard, and two that neither view trusts. Of those, 0.9 passes 0.4 + 0.3, and 0.675 does not.
    assert module.divide().tolist() == [[1, 0.5, 0, 0]]
    assert module.verdicts[ROWS][2:, 1].tolist() == [1, -1]
    assert module.thresholds[ROWS][2].tolist() == pytest.approx([0.36 + 0.095, 0.36 + 0.085])


def test_worked_calculation(monkeypatch):
    partners = torch.tensor([2, 1, 0, 3])
    monkeypatch.setattr(semi_supervised, "mix_rows", lambda x, *_, **__: Mixture(x, partners, 0.75))
    module, _ = warmed_up()
    module.clean = module.divide()

    def of_view(p):
        selected = (-log(p[0]) + 0.5 * (1 - p[1] ** 0.7) / 0.7) / 4
        # The clean row and the purified one swap a quarter of their labels. The last row is left out.
        mixed = 0.75 * log(p[0]) + 0.25 * log(1 - p[0]) + log(p[1]) + 0.25 * log(p[2]) + 0.75 * log(1 - p[2])
        return selected - mixed / 3

    loss, logits = module.compute_loss(batch())
    assert loss.item() == pytest.approx(of_view(WEAK) + of_view(STRONG))
    assert logits.softmax(1)[:, 0].tolist() == pytest.approx(WEAK)
