"""Networks whose outputs a test chooses."""

import torch
from torch import nn

from plc_lightning.models.losses import CrossEntropy
from plc_lightning.optim.schedules import Cosine


class Fixed(nn.Module):
    """Gives row i the probability p[i] of class 0."""

    def __init__(self, p):
        super().__init__()
        self.logits = nn.Parameter(torch.tensor([[each, 1 - each] for each in p]).log())

    def forward(self, rows):
        return self.logits[rows]


def frozen(parameters):
    return torch.optim.SGD(parameters, lr=0)


def parts(make_network, **others):
    """What every module is made from."""
    usual = {"loss": CrossEntropy(), "make_optimizer": frozen, "schedule": Cosine()}
    return {"make_network": make_network, **usual, **others}
