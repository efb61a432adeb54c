from functools import partial
from math import log

import pytest
import torch
from blobs import Learner, TupleOracle, blob_data, trainer
from fixed_networks import Fixed, frozen

from plc_lightning import NoisyLabelDataModule
from plc_lightning.errors import InputError
from plc_lightning.methods.lrt import LikelihoodRatioCorrection
from plc_lightning.methods.plus import PlusCorrection
from plc_lightning.models.losses import CrossEntropy
from plc_lightning.optim.schedules import Cosine
from plc_lightning.training.classifier import Classifier


def test_lrt_worked_calculation():
    # Against label 0 the ratios are 1.5, 1.174 and 0.25: only the first passes 1.2.
    p = [0.4, 0.46, 0.8]
    module = Classifier(lambda: Fixed(p), CrossEntropy(), frozen, Cosine())
    data = NoisyLabelDataModule.from_dataset(torch.arange(3), [0, 0, 0], 2)
    correction = LikelihoodRatioCorrection(warmup_epochs=1, window=2, retroactive_epoch=1)
    fitter = trainer(correction, max_epochs=3)
    fitter.fit(module, datamodule=data)
    assert data.labels.changes.tolist() == [[1, 0, 0, 1]]
    assert 1 / correction.delta == pytest.approx(1.24)
    entropy = -sum(each * log(each) + (1 - each) * log(1 - each) for each in p)
    assert fitter.callback_metrics["train_loss"] == pytest.approx((-log(0.6 * 0.46 * 0.8) + entropy) / 3)


@pytest.mark.filterwarnings("ignore:No label will be corrected")
@pytest.mark.parametrize("predictions", ["train", "separate"])
@pytest.mark.parametrize(("epochs", "weight", "pull"), [(1, 3, 0), (2, 3, 3), (2, 0, 0), (2, None, 0)])
def test_soft_targets_pull_from_the_second_epoch_on(predictions, epochs, weight, pull):
    module = Classifier(lambda: Fixed([0.4, 0.8]), CrossEntropy(), frozen, Cosine())
    correction = PlusCorrection(9, window=2, soft_weight=weight, predictions=predictions)
    fitter = trainer(correction, max_epochs=epochs)
    fitter.fit(module, datamodule=NoisyLabelDataModule.from_dataset(torch.arange(2), [0, 0], 2))
    # Against its own prediction, a row disagrees by 2p(1 - p).
    expected = (-log(0.4 * 0.8) + pull * log(0.48 * 0.32)) / 2
    assert fitter.callback_metrics["train_loss"] == pytest.approx(expected)


@pytest.mark.parametrize(("weight", "cause"), [(-1, "from 0 up"), (float("nan"), "from 0 up")])
def test_soft_targets_that_cannot_work_are_refused(weight, cause):
    with pytest.raises(InputError, match=cause):
        trainer(PlusCorrection(1, soft_weight=weight)).fit(Learner(), datamodule=blob_data())


@pytest.mark.parametrize(("epochs", "earlier"), [(3, 0.2), (4, 0.8)])
def test_lrt_s_term_against_the_earlier_label_and_its_refresh(epochs, earlier):
    # Row 0 goes from label 0 to label 1 after epoch 1. Labels are saved after epochs 0 and 2.
    module = Classifier(lambda: Fixed([0.2, 0.9]), CrossEntropy(), frozen, Cosine())
    options = {"retroactive_epoch": 1, "retroactive_target": "label", "retroactive_refresh": 2}
    fitter = trainer(LikelihoodRatioCorrection(1, 2, **options), max_epochs=epochs)
    fitter.fit(module, datamodule=NoisyLabelDataModule.from_dataset(torch.arange(2), [0, 0], 2))
    expected = -(log(0.8 * 0.9) + 0.9 * log(earlier * 0.9)) / 2
    assert fitter.callback_metrics["train_loss"] == pytest.approx(expected)


class Plain(TupleOracle):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.network = torch.nn.Linear(3, 3)

    def forward(self, x):
        return self.network(x)


def test_lrt_trains_a_user_s_module_as_it_trains_ours():
    def weights(module, weight=1):
        correction = LikelihoodRatioCorrection(1, 2, retroactive_epoch=1, retroactive_weight=weight)
        trainer(correction).fit(module, datamodule=blob_data())
        return module.network.weight

    ours = Classifier(lambda: Plain().network, CrossEntropy(), partial(torch.optim.SGD, lr=0.1), lambda *_: 1)
    torch.testing.assert_close(weights(Plain()), weights(ours))
    assert not torch.allclose(weights(Plain(), 0), ours.network.weight, atol=0.01)


def test_lrt_refuses_at_once_a_module_whose_loss_it_cannot_reach():
    class Manual(Plain):
        def training_step(self, batch, batch_idx):
            self.manual_backward(self.loss(*batch))

    module = Manual()
    module.automatic_optimization = False
    with pytest.raises(InputError, match="attribute extra_loss"):
        trainer(LikelihoodRatioCorrection(2)).fit(module, datamodule=blob_data())
    assert list(module.right) == [0]
