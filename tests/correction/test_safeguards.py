import pytest
import torch

from plc_lightning.correction.labels import LabelBuffer
from plc_lightning.correction.safeguards import Predictions, Safeguards

ROWS = 1200
TRUE = torch.arange(ROWS) % 3


def reviewed(given, predicted, history=(1, 1)):
    """The network is less sure of each row than of the one before it, and proposes all it predicts.

    `history`: the share of its predictions that it had learnt at each epoch.
    """
    guards, rows = Safeguards(), torch.arange(ROWS)
    for epoch, share in enumerate(history):
        guards.observe(epoch, torch.where(rows < share * ROWS, predicted, rows // 3 % 3), given, 3)
    seen = Predictions(rows.numpy(), predicted.numpy(), (rows / ROWS).numpy())
    taken, holds = guards.review(lambda: predicted, LabelBuffer(given, 3), seen)
    return taken, [hold.reason for hold in holds]


def shifted(where):
    return torch.where(where, (TRUE + 1) % 3, TRUE)


@pytest.mark.parametrize("seed", range(20))
def test_a_network_that_is_right_is_not_held_back_at_5_to_43_per_cent_of_noise(seed):
    rate = 0.05 + 0.02 * seed
    taken, reasons = reviewed(shifted(torch.rand(ROWS, generator=torch.manual_seed(seed)) < rate), TRUE)
    assert taken.equal(TRUE) and not reasons


@pytest.mark.parametrize("seed", range(5))
def test_a_network_that_guesses_is_not_ready(seed):
    taken, reasons = reviewed(TRUE, torch.randint(3, (ROWS,), generator=torch.manual_seed(seed)))
    assert taken.equal(TRUE) and reasons == ["not_ready"]


def test_errors_that_gather_where_the_network_is_unsure_are_its_own():
    rows = torch.arange(ROWS)
    noise, errors = (rows < 600) & (rows % 25 == 0), (rows >= 600) & (rows % 5 < 2)
    taken, reasons = reviewed(shifted(noise), shifted(errors))
    assert taken.equal(TRUE) and reasons == ["implausible"]
    assert reviewed(shifted(noise), shifted(errors), history=(0.5, 1))[1] == ["not_ready"]


def test_a_class_is_not_drained_while_other_changes_go_ahead():
    rows = torch.arange(ROWS)
    true = torch.where(rows % 20 == 0, 2, rows % 2)
    given = torch.where((rows % 7 == 0) & (true < 2), 1 - true, true)
    taken, reasons = reviewed(given, torch.where(true == 2, 0, true))
    assert taken.equal(true) and reasons == ["drains_class"]


def test_a_class_that_noise_has_swollen_may_shrink():
    rows = torch.arange(ROWS)
    true = (rows % 9 == 0).long()
    taken, reasons = reviewed(torch.where(rows % 5 == 0, 1 - true, true), true)
    assert taken.equal(true) and not reasons
