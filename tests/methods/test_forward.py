import math

import pytest
import torch
from fixed_networks import Fixed, frozen
from jobs import result, train

from plc_lightning.data.loading.batches import Batch
from plc_lightning.errors import InputError
from plc_lightning.methods.forward import ForwardCorrection, estimate_transition
from plc_lightning.models.losses import CrossEntropy


def module(transition):
    parts = {"make_network": lambda: Fixed([0.9]), "loss": CrossEntropy(), "make_optimizer": frozen}
    return ForwardCorrection(2, 1, 1, transition=transition, schedule=None, **parts)


def test_a_worked_loss():
    loss, logits = module([[0.8, 0.2], [0.3, 0.7]]).compute_loss(Batch(*torch.tensor([[0], [1], [0]])))
    assert loss.item() == pytest.approx(-math.log(0.9 * 0.2 + 0.1 * 0.7))
    assert logits.softmax(1)[0, 0].item() == pytest.approx(0.9)
    with pytest.raises(InputError, match="add up to 1"):
        module([[0.8, 0.3], [0.3, 0.7]])


def test_the_anchors_give_the_matrix():
    transition = torch.tensor([[0.7, 0.3, 0], [0, 0.8, 0.2], [0.1, 0, 0.9]])
    probs = torch.cat([transition.repeat(50, 1), torch.eye(3)])
    torch.testing.assert_close(estimate_transition(probs, 0.97), transition)


@pytest.mark.slow
def test_a_known_matrix_undoes_noise_that_runs_one_way():
    job = ("noise=asymmetric", "noise.rate=0.4", "trainer.max_epochs=15", "trainer.accelerator=cpu")
    known = (0.6 * torch.eye(10) + 0.4 * torch.eye(10).roll(1, 1)).tolist()
    ours = result(train(*job, "method=forward", f"module.transition={known}"))
    standard = result(train(*job, "method=standard"))
    assert ours["test_acc_last"] > standard["test_acc_last"] + 0.02
