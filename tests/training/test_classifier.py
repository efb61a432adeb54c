from math import log

import pytest
import torch
import torch.nn.functional as F
from blobs import trainer
from fixed_networks import Fixed, frozen

from plc_lightning import Classifier, NoisyLabelDataModule
from plc_lightning.data.loading.batches import Batch
from plc_lightning.data.record import DataRecord, Split
from plc_lightning.models.losses import CrossEntropy
from plc_lightning.optim.schedules import Cosine

P = [0.8, 0.4, 0.8, 0.6]


def make(kind=Classifier, loss=None):
    return kind(lambda: Fixed(P), loss or CrossEntropy(), frozen, Cosine())


def data():
    split = Split(torch.arange(4), torch.zeros(4, dtype=torch.int64))
    return NoisyLabelDataModule(DataRecord(("a", "b"), split, split, split), batch_size=2)


def test_a_loss_gets_what_it_names():
    seen = []

    def loss(logits, labels, epoch, num_classes, indices, num_rows):
        assert logits[:, 0].exp().tolist() == pytest.approx([P[row] for row in indices])
        seen.append((epoch, num_rows, num_classes))
        return F.cross_entropy(logits, labels, reduction="none")

    trainer(max_epochs=2).fit(make(loss=loss), datamodule=data())
    assert seen == [(0, 4, 2)] * 2 + [(1, 4, 2)] * 2


class OwnSteps(Classifier):
    def training_step(self, batch, batch_idx):
        return F.cross_entropy(self(batch.inputs), batch.labels)

    def validation_step(self, batch, batch_idx):
        self.log("val_loss", F.cross_entropy(self(batch.inputs), batch.labels), batch_size=2)


@pytest.mark.parametrize("accumulated", [1, 2])
def test_a_subclass_may_replace_the_steps(accumulated):
    fitter, module = trainer(max_epochs=1, accumulate_grad_batches=accumulated), make(OwnSteps)
    fitter.fit(module, datamodule=data())
    assert fitter.callback_metrics["train_loss"] == pytest.approx(-sum(map(log, P)) / 4)
    assert fitter.test(module, datamodule=data(), verbose=False)[0]["test_acc"] == 0.75


def test_a_step_may_skip_every_batch():
    class Skipping(Classifier):
        def training_step(self, batch, batch_idx):
            return None

    fitter = trainer(max_epochs=1)
    fitter.fit(make(Skipping), datamodule=data())
    assert "train_loss" not in fitter.callback_metrics and fitter.callback_metrics["val_acc"] == 0.75


def test_every_view_is_trained_on_and_the_first_gives_the_logits():
    module = make()
    module.views = 2
    step = module.training_step(Batch((torch.tensor([0]), torch.tensor([1])), *torch.tensor([[0], [0]])), 0)
    assert step["loss"].item() == pytest.approx(-log(0.8 * 0.4) / 2)
    assert step["logits"][0, 0].item() == pytest.approx(log(0.8))
