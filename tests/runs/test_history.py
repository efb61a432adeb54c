"""The weights that were validated are the ones that are stored, tested and used to predict."""

import pandas as pd
import pytest
import torch
from jobs import SHORT, outcome, result, settings, train
from lightning import Callback

from plc_lightning import load_network
from plc_lightning.experiment.inputs import load_data

pytestmark = pytest.mark.slow
JOB = (*SHORT, "method=standard", "model=linear", "trainer.max_epochs=3", "data.rows=300")
LIGHTNING = "+callbacks.own._target_=lightning.pytorch.callbacks"
EMA = (f"{LIGHTNING}.EMAWeightAveraging", "+callbacks.own.decay=0.99")
SWA = (f"{LIGHTNING}.StochasticWeightAveraging", "+callbacks.own.swa_lrs=0.5")


class SwapsAnAverageIn(Callback):
    """Like many a home-made EMA, it swaps for validating and for testing, and at no other time."""

    def on_train_start(self, trainer, module):
        self.other = [each.detach().clone() for each in module.parameters()]

    def on_train_batch_end(self, trainer, module, *_):
        for average, own in zip(self.other, module.parameters(), strict=True):
            average.lerp_(own.detach(), 0.01)

    def swap(self, trainer, module):
        for other, own in zip(getattr(self, "other", ()), module.parameters(), strict=False):
            held = own.detach().clone()
            own.data.copy_(other)
            other.copy_(held)

    on_validation_start = on_validation_end = on_test_start = on_test_end = swap


CALLBACKS = {
    "ema": EMA,
    "ema that also updates after validation": (*EMA, "+callbacks.own.update_starting_at_epoch=0"),
    "ema without validation": (*EMA, "trainer.limit_val_batches=0"),
    "swapping": (f"+callbacks.own._target_={__name__}.SwapsAnAverageIn",),
    "swa": (*SWA, "+callbacks.own.swa_epoch_start=2", "trainer.max_epochs=4"),
    "early stopping": (
        *(f"{LIGHTNING}.EarlyStopping", "+callbacks.own.monitor=val_acc", "+callbacks.own.patience=1"),
        "checkpoint.every_n_epochs=100",
    ),
}


def accuracy(network, record, split):
    with torch.no_grad():
        predicted = network(record.transform(record.splits[split].inputs)).argmax(1)
    return pytest.approx((predicted == record.splits[split].labels).float().mean().item())


@pytest.mark.filterwarnings("ignore:SWA is currently only supported")
@pytest.mark.parametrize("callback", CALLBACKS)
def test_each_figure_is_that_of_the_weights_which_predict(callback):
    job = (*JOB, *CALLBACKS[callback])
    folder, record = train(*job), load_data(settings(*job)["data"]).record
    figures = result(folder)
    for epoch in ("last", "selected"):
        network = load_network(folder, epoch)
        assert figures[f"test_acc_{epoch}"] == accuracy(network, record, "test")
        if "without validation" not in callback:
            assert figures[f"val_acc_{epoch}"] == accuracy(network, record, "val")
    saved = torch.load(folder / "checkpoints/last.ckpt", weights_only=True)
    assert saved["epoch"] == pd.read_csv(folder / "metrics.csv").epoch.iloc[-1]

    if callback != "early stopping":
        # As after a kill while it was tested.
        whole = outcome(folder)
        (folder / "result.json").unlink()
        assert outcome(train(*job)) == whole


class Fails(Callback):
    is_armed = False

    def on_train_epoch_start(self, trainer, module):
        if Fails.is_armed and trainer.current_epoch == 2:
            raise KeyError


def test_an_averaged_run_predicts_while_unfinished_and_resumes_as_if_unbroken(monkeypatch):
    job = (*JOB, *EMA, f"+callbacks.fails._target_={__name__}.Fails")
    unbroken = train(*job, "out=unbroken")
    monkeypatch.setattr(Fails, "is_armed", True)
    with pytest.raises(KeyError):
        train(*job)
    record = load_data(settings(*job)["data"]).record
    assert pd.read_csv(unbroken / "metrics.csv").val_acc[1] == accuracy(load_network("runs"), record, "val")
    Fails.is_armed = False
    assert outcome(train(*job)) == outcome(unbroken)
