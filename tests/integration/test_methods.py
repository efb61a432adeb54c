"""The methods that keep a state or have their own step, across a resume and across ranks."""

from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from blobs import ROWS, blobs, trainer
from fixed_networks import parts
from jobs import SHORT, outcome, result, train
from lightning import Callback
from lightning.pytorch.strategies import DDPStrategy
from torch import nn

from plc_lightning import Averaged, Classifier, Mixture, NoisyLabelDataModule
from plc_lightning.data.record import DataRecord, Split
from plc_lightning.methods import dividemix, semi_supervised
from plc_lightning.methods.coteaching import CoTeaching
from plc_lightning.methods.coteaching_plus import CoTeachingPlus
from plc_lightning.methods.disc import Disc
from plc_lightning.methods.dividemix import DivideMix
from plc_lightning.methods.elr import EarlyLearningLoss
from plc_lightning.methods.promix import ProMix
from plc_lightning.optim.schedules import Cosine


class Interrupt(Callback):
    def on_train_batch_start(self, trainer, pl_module, batch, batch_idx):
        if (trainer.current_epoch, batch_idx) == (4, 3) and Path("interrupt").exists():
            Path("interrupt").unlink()
            raise TimeoutError


@pytest.mark.parametrize("part", ["loss=elr", "augment=mixup", "module=dividemix"])
def test_with_plc_each_corrects_labels_and_resumes_to_the_same_bits(part):
    job = (*SHORT, "method=plc", part, f"+callbacks.interrupt._target_={__name__}.Interrupt")
    unbroken = train(*job, "out=unbroken")
    assert result(unbroken)["label_acc_final"] > result(unbroken)["label_acc_given"] + 0.1
    Path("interrupt").touch()
    with pytest.raises(TimeoutError):
        train(*job)
    resumed = train(*job)
    assert result(resumed)["resumed_from_epoch"] == 4 and outcome(resumed) == outcome(unbroken)


@pytest.mark.parametrize("method", ["coteaching", "disc", "promix", "plc_plus_plus"])
def test_each_resumes_to_the_same_bits_and_runs_on_two_ranks(method):
    job = (
        *SHORT,
        f"method={method}",
        "test_each_epoch=true",
        f"+callbacks.interrupt._target_={__name__}.Interrupt",
    )
    unbroken = train(*job, "out=unbroken")
    Path("interrupt").touch()
    with pytest.raises(TimeoutError):
        train(*job)
    resumed = train(*job)
    assert result(resumed)["resumed_from_epoch"] == 4 and outcome(resumed) == outcome(unbroken)
    on_two = result(train(*job, "trainer=ddp", "out=two"))
    assert on_two["test_acc_last"] > 0.8 and on_two["selection_precision_last"] > 0.85


def linear():
    return nn.Linear(3, 3)


def sgd(parameters):
    return torch.optim.SGD(parameters, lr=0.1)


def averaged():
    return Averaged(linear(), 1)


class Unmixed:
    """Each rank draws its own mixtures, so only without them can two ranks match one."""

    def compute_loss(self, batch):
        def unmixed(inputs, *_, **__):
            return Mixture(inputs, torch.arange(len(inputs)), 1.0)

        with patch.object(dividemix, "mix_rows", unmixed), patch.object(semi_supervised, "mix_rows", unmixed):
            return super().compute_loss(batch)


class UnmixedDivideMix(Unmixed, DivideMix): ...


class UnmixedDisc(Unmixed, Disc): ...


class UnmixedProMix(Unmixed, ProMix): ...


class SaveState(Callback):
    def setup(self, trainer, pl_module, stage):
        # Under forkserver, Lightning leaves the ranks sharing one copy of the weights.
        for each in (*pl_module.parameters(), *pl_module.buffers()):
            each.data = each.data.clone()

    def on_train_end(self, trainer, pl_module):
        state = {**pl_module.state_dict(), "clean": getattr(pl_module, "clean", None)}
        torch.save(state, f"rank-{trainer.global_rank}.pt")


def states_on(ranks, make_module):
    inputs, _, given = (each[: ROWS - 1] for each in blobs())
    record = DataRecord(("a", "b", "c"), Split(inputs, given))
    data = NoisyLabelDataModule(record, 20, split_batches=True)
    torch.manual_seed(0)
    strategy = "auto" if ranks == 1 else DDPStrategy(start_method="forkserver")
    trainer(SaveState(), max_epochs=4, devices=ranks, strategy=strategy).fit(make_module(), datamodule=data)
    return [torch.load(f"rank-{rank}.pt") for rank in range(ranks)]


@pytest.mark.parametrize(
    "make_module",
    [
        lambda: Classifier(linear, EarlyLearningLoss(ROWS - 1, 3), sgd, Cosine()),
        lambda: CoTeachingPlus(0.3, 1, 2, **parts(linear, make_optimizer=sgd)),
        lambda: UnmixedDivideMix(2, ramp_epochs=1, prior_weight=0, **parts(linear, make_optimizer=sgd)),
        lambda: CoTeaching(0.3, 1, **parts(averaged, make_optimizer=sgd)),
        lambda: UnmixedDisc(ROWS - 1, 2, 2, **parts(linear, make_optimizer=sgd)),
        lambda: UnmixedProMix(3, 2, ramp_epochs=1, bias_epochs=1, **parts(linear, make_optimizer=sgd)),
    ],
    ids=["elr", "coteaching_plus", "dividemix", "averaged_coteaching", "disc", "promix"],
)
def test_two_ranks_end_where_one_does(make_module):
    (alone,) = states_on(1, make_module)
    for state in states_on(2, make_module):
        torch.testing.assert_close(state, alone, atol=1e-4, rtol=1e-3)
