"""A user's module that draws random numbers resumes as if unbroken."""

import random
from pathlib import Path

import lightning as L
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from blobs import Learner, blobs, trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from torch.utils.data import DataLoader, TensorDataset

from plc_lightning import LabelCorrection, NoisyLabelDataModule

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
INPUTS, TRUE, GIVEN = blobs(30)


class Jittered(TensorDataset):
    def __getitem__(self, row):
        inputs, label = super().__getitem__(row)
        return inputs + 0.1 * torch.randn(3) + 0.1 * random.random(), label


class Dropping(Learner):
    def __init__(self, mixes=False):
        super().__init__()
        self.mixes = mixes

    def training_step(self, batch, batch_idx):
        x, y = batch
        share, partners = 1 - self.mixes * np.random.beta(1, 5), torch.randperm(len(y))
        logits = self(F.dropout(share * x + (1 - share) * x[partners], 0.2))
        loss = share * F.cross_entropy(logits, y)
        return loss + (1 - share) * F.cross_entropy(logits, y[partners]) if self.mixes else loss

    def validation_step(self, batch, batch_idx):
        pass


def fit(*callbacks, ckpt_path=None, mixes=False, loading=None, corrects=True, **options):
    module, held_out = Dropping(mixes), DataLoader(TensorDataset(INPUTS, TRUE), 30)
    data = NoisyLabelDataModule.from_dataset(
        Jittered(INPUTS, GIVEN), GIVEN, 3, 10, seed=0, **{"val_dataset": held_out} | (loading or {})
    )
    L.seed_everything(0 if ckpt_path is None else 1, verbose=False)
    correction = [LabelCorrection(1, 0.5, window=2, safe=False)] * corrects
    fitter = trainer(*correction, *callbacks, **{"max_epochs": 3, "enable_checkpointing": True} | options)
    fitter.fit(module, datamodule=data, ckpt_path=ckpt_path, weights_only=True)
    return fitter, (module.state_dict(), data.labels.changes)


@pytest.fixture(autouse=True)
def no_seed_is_left_behind(monkeypatch):
    for name in ("PL_GLOBAL_SEED", "PL_SEED_WORKERS"):
        monkeypatch.setenv(name, "0")


@pytest.mark.parametrize(
    ("options", "saving"),
    [
        ({}, {}),
        ({"mixes": True}, {}),
        ({"check_val_every_n_epoch": 2}, {}),
        ({"val_check_interval": 2}, {}),
        ({}, {"every_n_train_steps": 2}),
        # Here Lightning validates once more on resuming, and a DataLoader would draw a number for that.
        (
            {"val_check_interval": 2, "loading": {"val_dataset": INPUTS, "val_labels": TRUE}},
            {"every_n_train_steps": 2},
        ),
        ({"limit_val_batches": 0}, {"every_n_train_steps": 2}),
        pytest.param({"loading": {"num_workers": 1, "persistent_workers": True}}, {}, marks=pytest.mark.slow),
    ],
)
def test_every_checkpoint_resumes_to_the_same_weights_and_labels(options, saving):
    unbroken = fit(ModelCheckpoint("saved", "{step}", save_top_k=-1, **saving), **options)[1]
    saved = sorted(Path("saved").iterdir())
    assert len(saved) > 0 and len(unbroken[1]) > 0
    for path in saved:
        resumed = fit(ModelCheckpoint(path.stem, "{step}", **saving), ckpt_path=path, **options)[1]
        torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0, msg=path.name)


def test_a_checkpoint_saved_after_fit_goes_on_from_where_training_ended():
    fitter, _ = fit(max_epochs=2)
    torch.rand(5)
    fitter.save_checkpoint("later.ckpt")
    torch.testing.assert_close(fit(ckpt_path="later.ckpt")[1], fit()[1], rtol=0, atol=0)


def test_an_unbroken_run_draws_the_numbers_that_it_would_without_the_callback():
    torch.testing.assert_close(
        fit(max_epochs=2)[1][0], fit(max_epochs=2, corrects=False)[1][0], rtol=0, atol=0
    )
