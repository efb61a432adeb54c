"""Modules as people write them, with nothing added for the correction."""

import runpy
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from blobs import TupleOracle, blob_data, blobs, trainer
from tiny_encoders import write_text_encoder
from torch.utils.data import DataLoader, TensorDataset, default_collate

from plc_lightning import LabelCorrection, NoisyLabelDataModule
from plc_lightning.errors import InputError

EXAMPLES = Path(__file__).parents[2] / "examples/your_module"


def stepping(step, **members):
    """A TupleOracle with this step. It counts the rows of prediction passes."""

    class Module(TupleOracle):
        predicted = 0

        def forward(self, x):
            self.predicted += 0 if self.training else len(x)
            return super().forward(x)

        def training_step(self, batch, batch_idx):
            return step(self, *batch)

    return type("Mine", (Module,), members)()


def corrects(module, data=None, classes=3, **options):
    data = data or blob_data(classes=classes)
    trainer(LabelCorrection(1, window=1), max_epochs=3, **options).fit(module, datamodule=data)
    return torch.equal(data.labels.current, blobs(classes=classes)[1])


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed", "64-true"])
def test_corrected_labels_reach_the_loss_of_a_tuple_module(precision):
    inputs, _, given = blobs()
    module = TupleOracle()
    data = NoisyLabelDataModule.from_dataset(TensorDataset(inputs, given), given, 3, 16)
    assert corrects(module, data, precision=precision, accumulate_grad_batches=2)
    assert [sum(module.right[epoch]) for epoch in range(3)] == [80, 80, 101]


@pytest.mark.filterwarnings("error:The loss does not")
@pytest.mark.parametrize(
    "loss",
    [
        lambda z, y: F.cross_entropy(z, y, label_smoothing=0.1) + z.square().mean(),
        lambda z, y: F.nll_loss(z.log_softmax(1), y),
        lambda z, y: F.cross_entropy(z, F.one_hot(y, 2).float()),
        lambda z, y: -z.log_softmax(1).gather(1, y[:, None]).mean(),
        lambda z, y: F.binary_cross_entropy_with_logits(z[:, 1] - z[:, 0], y.float()),
        lambda z, y: F.binary_cross_entropy(z.softmax(1)[:, 1:], y.float()[:, None]),
    ],
)
def test_the_usual_losses_show_their_logits_with_no_second_pass(loss):
    module = stepping(lambda self, x, y: loss(self(x), y))
    assert corrects(module, classes=2) and not module.predicted


def test_a_step_that_calls_no_network_is_served_by_a_prediction_pass():
    module = stepping(lambda self, x, y: F.cross_entropy(x + 0 * self.weight, y))
    assert corrects(module) and module.predicted


class TwoParts(TupleOracle):
    forward = TupleOracle.__base__.forward

    def __init__(self):
        super().__init__()
        self.body, self.head = torch.nn.Linear(3, 3), torch.nn.Linear(3, 3)
        for layer in (self.body, self.head):
            layer.load_state_dict({"weight": torch.eye(3), "bias": torch.zeros(3)})

    def training_step(self, batch, batch_idx):
        x, y = batch
        return 0.01 * (F.multi_margin_loss(self.head(x), y) + F.multi_margin_loss(self.body(x), y))


def test_logits_that_cannot_be_found_are_refused_before_any_update_and_can_be_named():
    module = TwoParts()
    with pytest.raises(InputError, match=r"predict_logits.*logits_from"):
        corrects(module)
    assert module.head.weight.equal(torch.eye(3))
    with pytest.raises(InputError, match=r"no such submodule.*'head'"):
        trainer(LabelCorrection(1, logits_from="top")).fit(module, datamodule=blob_data())
    data = blob_data()
    trainer(LabelCorrection(1, logits_from="head")).fit(module, datamodule=data)
    assert data.labels.current.equal(blobs()[1])
    module.predict_logits = lambda batch: batch[0]
    assert corrects(module)


def mixup(self, x, y, soft=False):
    # Mostly the partner, so that crediting the logits to the row would ruin its label.
    logits = self(0.1 * x + 0.9 * x.roll(1, 0))
    if soft:
        loss = F.cross_entropy(logits, 0.1 * F.one_hot(y, 3) + 0.9 * F.one_hot(y.roll(1), 3))
    else:
        loss = 0.1 * F.cross_entropy(logits, y) + 0.9 * F.cross_entropy(logits, y.roll(1))
    return {"loss": loss, "logits": logits}


@pytest.mark.parametrize(
    "step",
    [
        mixup,
        lambda *args: mixup(*args)["loss"],
        lambda *args: mixup(*args, soft=True),
        lambda self, x, y: mixup(self, x, y) if self.global_step > 9 else self.loss(x, y),
        lambda self, x, y: self.loss(x.flip(0), y.flip(0)),
    ],
)
def test_logits_of_mixed_inputs_are_never_credited_to_a_row(step):
    with pytest.warns(UserWarning, match="prediction pass"):
        assert corrects(stepping(step))


@pytest.mark.filterwarnings("error:The loss does not")
def test_a_module_may_say_that_it_mixes():
    assert corrects(stepping(mixup, mixes_inputs=True))


def test_mixing_in_the_collate_function_or_a_batch_hook_stays_out_of_the_prediction_pass():
    def mix(x, y):
        return 0.1 * x + 0.9 * x.roll(1, 0), 0.1 * F.one_hot(y, 3) + 0.9 * F.one_hot(y.roll(1), 3)

    def soft(self, x, y):
        return F.cross_entropy(self(x), y)

    def hook(self, batch, dataloader_idx):
        return mix(*batch) if self.trainer.training else batch

    mixing = {"collate_fn": lambda items: mix(*default_collate(items))}
    with pytest.warns(UserWarning, match="one at a time"):
        assert corrects(stepping(soft), blob_data(**mixing))
    with pytest.warns(UserWarning, match="prediction pass"):
        assert corrects(stepping(soft), blob_data(**mixing, plain_collate_fn=default_collate))
        assert corrects(stepping(soft, on_after_batch_transfer=hook))


def test_a_collate_function_that_sorts_rows_does_not_misplace_their_logits():
    data = blob_data(collate_fn=lambda items: default_collate(sorted(items, key=lambda item: item[0][0])))
    with pytest.warns(UserWarning, match="reorders"):
        assert corrects(TupleOracle(), data)


@pytest.mark.parametrize(
    "backward", [lambda self, loss: self.manual_backward(loss), lambda _, x: x.backward()]
)
def test_manual_optimisation(backward):
    def step(self, x, y):
        self.optimizers().zero_grad()
        backward(self, self.loss(x, y))
        self.optimizers().step()

    module = stepping(step)
    module.automatic_optimization = False
    assert corrects(module) and all(module.right[2])


@pytest.mark.filterwarnings("ignore:.*returned `None`")
def test_the_rows_of_a_skipped_step_keep_their_labels():
    _, true, given = blobs()
    module = stepping(lambda self, x, y: self.loss(x, y) if len(x) == 60 and self.current_epoch else None)
    data = blob_data(60, shuffle=False)
    corrects(module, data)
    assert data.labels.current.equal(torch.cat([true[:60], given[60:]]))


def test_the_module_s_own_validation_and_test_data_are_served_as_they_are():
    inputs, _, given = blobs()
    held_out, seen = TensorDataset(inputs, given), []

    def evaluate(self, batch, batch_idx):
        seen.extend(batch[1].tolist())

    def loader(self):
        return DataLoader(held_out, 50)

    steps = {"validation_step": evaluate, "test_step": evaluate}
    for hooks, options in [
        ({"val_dataloader": loader, "test_dataloader": loader}, {}),
        ({}, {"val_dataset": held_out, "test_dataset": loader(None)}),
        ({}, {"val_dataset": held_out, "val_labels": given, "test_dataset": held_out, "test_labels": given}),
    ]:
        seen.clear()
        module, data = stepping(TupleOracle.loss, **steps, **hooks), blob_data(**options)
        assert corrects(module, data, num_sanity_val_steps=0)
        module.trainer.test(module, datamodule=data, verbose=False)
        assert seen == 4 * given.tolist()


@pytest.mark.slow
def test_a_compiled_module():
    assert corrects(
        torch.compile(stepping(lambda self, x, y: F.cross_entropy(self(x), y)), backend="aot_eager")
    )


@pytest.fixture
def own_seed(monkeypatch):
    """Undoes what `seed_everything` leaves in the environment."""
    for name in ("PL_GLOBAL_SEED", "PL_SEED_WORKERS"):
        monkeypatch.setenv(name, "0")


@pytest.mark.slow
def test_the_tuple_example(own_seed):
    before, after = runpy.run_path(EXAMPLES / "tuple_module.py")["main"]()
    assert after > before + 0.1


@pytest.mark.slow
@pytest.mark.parametrize("predictions", ["train", "separate"])
def test_the_hugging_face_example(tmp_path, predictions, own_seed):
    pytest.importorskip("transformers")
    main = runpy.run_path(EXAMPLES / "text_module.py")["main"]
    main.__globals__["LabelCorrection"] = lambda **options: LabelCorrection(
        **options, predictions=predictions
    )
    assert main(str(write_text_encoder(tmp_path)), lr=0.003) > 0.95
