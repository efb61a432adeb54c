import pytest
import torch
import torch.nn.functional as F
from blobs import Learner, blob_data, trainer
from fixed_networks import frozen, parts
from torch import nn

from plc_lightning import Classifier
from plc_lightning.data.loading.batches import Batch
from plc_lightning.errors import InputError
from plc_lightning.methods.coteaching_plus import CoTeachingPlus
from plc_lightning.methods.elr import EarlyLearningLoss
from plc_lightning.methods.mixup import Mixup, mix_rows
from plc_lightning.models.losses import CrossEntropy
from plc_lightning.optim.schedules import Cosine

ROWS = torch.arange(5)
BATCH = Batch(torch.eye(5), ROWS, ROWS)


def mixing_classifier():
    module = Classifier(nn.Identity, CrossEntropy(), frozen, Cosine())
    module.mixer = Mixup()
    return module


@pytest.mark.parametrize("seed", range(5))
def test_labels_are_mixed_as_the_inputs_are_and_no_logits_come_back(seed):
    # Each input is its own one-hot label, so a mixed input is also the mixed target.
    torch.manual_seed(seed)
    mixed = mix_rows(BATCH.inputs, 1.0).inputs
    torch.manual_seed(seed)
    assert mixing_classifier().training_step(BATCH, 0) == {
        "loss": pytest.approx(F.cross_entropy(mixed, mixed))
    }
    assert BATCH.inputs.equal(torch.eye(5))


def test_a_correction_s_extra_loss_sees_unmixed_inputs():
    module, seen = mixing_classifier(), []
    module.extra_loss = lambda logits, batch: seen.append(logits) or logits.sum(1)
    module.training_step(BATCH, 0)
    assert seen[0].equal(BATCH.inputs)


def test_shares_follow_the_beta_distribution():
    torch.manual_seed(0)
    shares = torch.tensor([mix_rows(torch.zeros(1), 4.0).share for _ in range(500)])
    assert shares.var().item() == pytest.approx(1 / 36, rel=0.2)
    assert min(mix_rows(torch.zeros(1), 4.0, mostly_own=True).share for _ in range(20)) >= 0.5


def linear():
    return nn.Linear(3, 3)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Classifier(linear, EarlyLearningLoss(101, 3), frozen, Cosine()), "to one row"),
        (lambda: CoTeachingPlus(0.2, 1, 1, **parts(linear)), "ignore the mixing"),
        (Learner, "needs a Classifier"),
    ],
)
def test_what_cannot_be_mixed_is_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        trainer(Mixup()).fit(make(), datamodule=blob_data())


def test_tokens_are_refused():
    with pytest.raises(InputError, match="tokens"):
        mix_rows(torch.ones(2, 3, dtype=torch.int32), 1.0)


@pytest.mark.parametrize("seed", range(8))
def test_marked_rows_are_mixed_among_themselves(seed):
    torch.manual_seed(seed)
    marked = torch.rand(30) < seed / 7
    partners = mix_rows(torch.randn(30, 2), 1, among=marked).partners
    assert marked[partners].equal(marked) and partners.sort().values.equal(torch.arange(30))
    assert not partners.equal(torch.arange(30))
