import math

import pandas as pd
import pytest
import torch
from jobs import SHORT, train

from plc_lightning.errors import InputError
from plc_lightning.methods.sop import SparseNoiseLoss


def test_a_worked_loss():
    loss = SparseNoiseLoss(1, 2)
    loss.u.data.fill_(0.5), loss.v.data.fill_(0.4)
    value = loss(torch.tensor([[0.9, 0.1]]).log(), torch.tensor([1]), torch.tensor([0]))
    assert value.item() == pytest.approx(-math.log(0.35 / (0.35 + 0.74)) + 0.84**2 + 0.75**2)


@pytest.mark.slow
def test_its_parameters_keep_their_own_settings_and_grow_on_wrong_labels():
    folder = train(*SHORT, "method=sop", "trainer.max_epochs=25")
    checkpoint = torch.load(folder / "checkpoints/last.ckpt", weights_only=True)
    network, u, v = checkpoint["optimizer_states"][0]["param_groups"]
    assert network["lr"] < 1e-6 and network["weight_decay"] > 0
    assert [(each["lr"], each["weight_decay"], each["momentum"]) for each in (u, v)] == [(10, 0, 0)] * 2
    labels = pd.read_csv(folder / "labels.csv")
    is_wrong = torch.tensor((labels.given_label != labels.true_label).to_numpy())
    added = checkpoint["state_dict"]["loss.u"].square()
    assert added[is_wrong].mean() > 5 * added[~is_wrong].mean() and added[is_wrong].mean() > 0.3


def test_an_optimiser_without_those_settings_is_refused():
    with pytest.raises(InputError, match=r"momentum.*AdamW"):
        train(*SHORT, "method=sop", "optim=adamw")
