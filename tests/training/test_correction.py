from pathlib import Path

import pandas as pd
import pytest
import torch
from blobs import Learner, Oracle, TupleOracle, blob_data, blobs, trainer
from lightning.pytorch.callbacks import LambdaCallback, ModelCheckpoint
from torch.utils.data import DataLoader

from plc_lightning import CorrectionWarning, LabelCorrection, NoisyLabelDataModule
from plc_lightning.errors import InputError
from plc_lightning.methods.lrt import LikelihoodRatioCorrection
from plc_lightning.methods.plus import PlusCorrection
from plc_lightning.training.label_accuracy import LabelAccuracy


@pytest.mark.parametrize(
    "correction",
    [
        LabelCorrection(2, 0.5),
        LabelCorrection(2, 0.7, rule="margin"),
        LabelCorrection(2, 0.5, predictions="separate"),
        LabelCorrection(2, 0.5, window_top_k=2),
        PlusCorrection(2),
    ],
)
@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
def test_a_user_s_own_module_learns_the_true_labels(correction, precision):
    data = blob_data()
    trainer(correction, max_epochs=10, precision=precision).fit(Learner(), datamodule=data)
    assert torch.equal(data.labels.current, blobs()[1])


def test_the_threshold_loosens_only_after_quiet_rounds_past_the_warm_up():
    logged = []
    record = LambdaCallback(on_train_epoch_end=lambda each, _: logged.append(dict(each.callback_metrics)))
    trainer(LabelCorrection(1, delta_limit=0.45), record, max_epochs=6).fit(Oracle(), datamodule=blob_data())
    assert [row["labels_changed"] for row in logged] == [0, 21, 0, 0, 0, 0]
    assert [round(float(row["delta"]), 4) for row in logged] == [0.3, 0.3, 0.3, 0.4, 0.45, 0.45]


def test_the_separate_pass_reads_the_plain_items_and_leaves_the_network_alone():
    inputs, true, given = blobs()
    data = NoisyLabelDataModule.from_dataset(torch.zeros_like(inputs), given, 3, plain_dataset=inputs)
    trainer(LabelCorrection(0, predictions="separate")).fit(Oracle(), datamodule=data)
    assert torch.equal(data.labels.current, true)

    watched, alone = Learner(), Learner()
    trainer(LabelCorrection(0, 0, delta_step=0, predictions="separate")).fit(watched, datamodule=blob_data())
    trainer().fit(alone, datamodule=blob_data())
    torch.testing.assert_close(watched.state_dict(), alone.state_dict(), rtol=0, atol=0)


def test_the_audit_counts_fixed_and_broken_by_true_class(tmp_path):
    inputs = 9 * torch.eye(2)[[0, 0, 0, 1, 1]]
    data = NoisyLabelDataModule.from_dataset(inputs, [1, 0, 1, 0, 1], 2)
    audit = LabelAccuracy(torch.tensor([0, 0, 1, 1, 1]))
    trainer(LabelCorrection(0, output_dir=tmp_path), audit, max_epochs=1).fit(Oracle(2), datamodule=data)
    # epoch, class, rows, right, fixed, broken
    assert audit.by_class.tolist() == [[0, 0, 2, 2, 1, 0], [0, 1, 3, 2, 1, 1]]
    assert pd.read_csv("labels.csv").corrected_label.tolist() == [0, 0, 0, 1, 1]


class Validated(Learner):
    def validation_step(self, batch, batch_idx):
        self.log("val_loss", 1.0 + self.current_epoch, batch_size=1)

    test_step = validation_step


def validated_data():
    return blob_data(val_dataset=blobs()[0], val_labels=blobs()[1])


@pytest.mark.parametrize("kind", [LabelCorrection, PlusCorrection])
def test_lightning_s_own_checkpoints_resume_bit_for_bit(kind):
    def fit(ckpt_path=None):
        module, data, correction = Validated(), validated_data(), kind(1, 0.1, window=3)
        saver = ModelCheckpoint("saved", "{epoch}", save_top_k=-1)
        fitter = trainer(correction, saver, max_epochs=6, enable_checkpointing=True)
        fitter.fit(module, datamodule=data, ckpt_path=ckpt_path, weights_only=True)
        return module.state_dict(), data.labels.changes, correction.delta

    unbroken = fit()
    assert unbroken[1][:, 0].max() > 1
    torch.testing.assert_close(fit("saved/epoch=1.ckpt"), unbroken, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("options", "saving"),
    [
        ({"check_val_every_n_epoch": 2}, {}),
        ({"val_check_interval": 0.5}, {}),
        ({"val_check_interval": 1}, {}),
        ({}, {"every_n_train_steps": 2}),
        ({"limit_val_batches": 0}, {"every_n_train_steps": 1}),
    ],
)
def test_every_checkpoint_that_lightning_writes_resumes_to_the_same_labels(options, saving):
    def fit(folder, ckpt_path=None):
        data = blob_data(34, val_dataset=blobs()[0][:9], val_labels=blobs()[1][:9])
        module, saver = Validated(), ModelCheckpoint(folder, "{step}", save_top_k=-1, **saving)
        correction = LabelCorrection(1, 0.1, window=2, loosen="schedule", safe=False)
        fitter = trainer(correction, saver, enable_checkpointing=True, **options)
        fitter.fit(module, datamodule=data, ckpt_path=ckpt_path, weights_only=True)
        return module.state_dict(), data.labels.changes, correction.delta

    unbroken, saved = fit("saved"), sorted(Path("saved").iterdir())
    assert len(saved) > 1 and len(unbroken[1][:, 0].unique()) > 1
    for path in saved:
        torch.testing.assert_close(fit(path.stem, path), unbroken, rtol=0, atol=0, msg=path.name)


def test_loading_the_best_weights_does_not_roll_the_labels_back():
    data = validated_data()
    fitter = trainer(LabelCorrection(2, 0.5), ModelCheckpoint(monitor="val_loss"), enable_checkpointing=True)
    fitter.fit(Validated(), datamodule=data)
    corrected = data.labels.current.clone()
    fitter.validate(ckpt_path="best", datamodule=data, verbose=False)
    assert "epoch=0" in fitter.checkpoint_callback.best_model_path
    assert torch.equal(data.labels.current, corrected) and not torch.equal(corrected, data.labels.given)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda step: step | {"logits": step["logits"][:, 0]}, r"\(16, 3\), but .* got shape \(16,\)"),
        (lambda step: step | {"logits": step["logits"] * torch.nan}, "not finite.*learning rate"),
    ],
)
def test_a_wrong_training_step_is_named_in_the_first_epoch(spoil, message):
    class Spoilt(Learner):
        def training_step(self, batch, batch_idx):
            return spoil(super().training_step(batch, batch_idx))

    module = Spoilt()
    with pytest.raises(InputError, match=message):
        trainer(LabelCorrection(3)).fit(module, datamodule=blob_data())
    assert list(module.seen) == [0]


def test_another_data_source_is_named():
    with pytest.raises(InputError, match=r"NoisyLabelDataModule\.from_dataset"):
        trainer(LabelCorrection()).fit(Learner(), DataLoader([1, 2]))


def test_a_warm_up_that_fills_the_run_and_an_emptied_class_are_told():
    with pytest.warns(UserWarning, match="No label will be corrected"):
        trainer(LabelCorrection(4)).fit(Oracle(), datamodule=blob_data())
    data = NoisyLabelDataModule.from_dataset(9 * torch.eye(3)[[0, 0, 1]], [0, 2, 1], 3)
    with pytest.warns(UserWarning, match=r"classes \[2\] with no rows"):
        trainer(LabelCorrection(0)).fit(Oracle(), datamodule=data)


class Plane(TupleOracle):
    def __init__(self, lr):
        super().__init__()
        self.net, self.lr = torch.nn.Linear(2, 2), lr

    def forward(self, x):
        return self.net(x)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=self.lr)


def gain(lr, **options):
    torch.manual_seed(1)
    points = torch.randn(400, 2)
    true = points[:, 0] > 0
    data = NoisyLabelDataModule.from_dataset(points, true ^ (torch.rand(400) < 0.2), 2, 100)
    trainer(LabelCorrection(2, **options), max_epochs=12).fit(Plane(lr), datamodule=data)
    return (data.labels.current == true).float().mean() - (data.labels.given == true).float().mean()


def test_an_undertrained_network_leaves_the_labels_alone_and_says_so():
    assert gain(1e-4, safe=False) < -0.1
    with pytest.warns(CorrectionWarning) as caught:
        assert gain(1e-4) == 0
    assert any("No label was corrected: the network is not ready" in str(each.message) for each in caught)
    assert gain(0.1) > 0.1


def test_a_fit_that_ends_inside_the_warm_up_warns():
    stop = LambdaCallback(on_train_epoch_end=lambda fitter, _: setattr(fitter, "should_stop", True))
    for fitter in (
        trainer(LabelCorrection(2), max_epochs=-1, max_steps=10),
        trainer(LabelCorrection(2), stop),
    ):
        with pytest.warns(CorrectionWarning, match="warm-up of 2 epochs"):
            fitter.fit(Oracle(), datamodule=blob_data())


def test_each_change_records_the_probability_of_its_new_label():
    data = blob_data()
    trainer(LabelCorrection(1)).fit(Oracle(), datamodule=data)
    expected = blobs()[0].softmax(1).amax(1)[data.labels.changes[:, 1]]
    assert len(expected) == 21
    torch.testing.assert_close(data.labels.change_confidence, expected)


@pytest.mark.parametrize(
    "make",
    [
        lambda: LabelCorrection(1),
        lambda: PlusCorrection(1, soft_weight=1),
        lambda: LikelihoodRatioCorrection(1, 2, retroactive_epoch=2),
    ],
)
def test_a_callback_carries_nothing_over_to_another_fit(make):
    def fit(correction, rows):
        inputs, _, given = blobs(rows)
        module, data = Learner(), NoisyLabelDataModule.from_dataset(inputs, given, 3, 16)
        trainer(correction).fit(module, datamodule=data)
        return module.state_dict(), data.labels.changes, getattr(correction, "neighbours", 0)

    used = make()
    fit(used, 40)
    torch.testing.assert_close(fit(used, 70), fit(make(), 70), rtol=0, atol=0)
