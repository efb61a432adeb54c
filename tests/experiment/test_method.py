from functools import cache

import pytest
import torch
import torch.nn.functional as F
from jobs import SHORT, settings
from torch import nn

from plc_lightning import Classifier
from plc_lightning.data.datasets.digits import read_digits
from plc_lightning.errors import InputError
from plc_lightning.experiment.assembly import make_datamodule, make_module
from plc_lightning.experiment.method import make_method_callbacks

digits = cache(read_digits)
composed = cache(lambda *overrides: settings(*SHORT, *overrides))


def config(*overrides, **groups):
    return composed(*overrides) | {name: {"name": "own", **node} for name, node in groups.items()}


def first_step(config):
    module = make_module(config, digits())
    data = make_datamodule(config, digits(), digits().train.labels, "cpu", module)
    batch = next(iter(data.train_dataloader()))
    return batch, module.training_step(batch, 0)


@pytest.mark.parametrize("name", ["none", "crop_flip", "randaugment", "mixup", "weak_strong"])
def test_each_augmentation_reaches_the_step(name):
    batch, step = first_step(config(f"augment={name}"))
    plain = digits().transform(digits().train.inputs[batch.indices])
    views = batch.inputs if name == "weak_strong" else [batch.inputs]
    assert len(views) == (2 if name == "weak_strong" else 1)
    # Digits have no crop of their own, so their weak view is the plain one.
    expected = [True, False] if name == "weak_strong" else [name in ("none", "mixup")]
    assert [view.equal(plain) for view in views] == expected
    assert ("logits" in step) == (name != "mixup")


class Scaled(Classifier):
    views = 3

    def __init__(self, factor: float, num_rows: int, **parts):
        super().__init__(**parts)
        self.factor = factor / num_rows

    def compute_loss(self, batch):
        return torch.tensor(self.factor * len(batch.inputs)), None


def test_a_subclass_names_only_its_own_settings_and_gets_its_views():
    _, step = first_step(config(module={"_target_": f"{__name__}.Scaled", "factor": 2500}))
    assert step["loss"] == 6


def scaled_loss(logits, labels, indices, factor: float):
    return factor * indices + 0 * F.cross_entropy(logits, labels, reduction="none")


def test_a_loss_may_be_a_plain_function():
    batch, step = first_step(config(loss={"_target_": f"{__name__}.scaled_loss", "factor": 2}))
    assert step["loss"].item() == pytest.approx(2 * batch.indices.float().mean().item())


def imagenet_head():
    return nn.Sequential(nn.Flatten(), nn.Linear(64, 1000))


def test_a_head_of_the_wrong_size_is_refused():
    with pytest.raises(InputError, match="1,000 outputs, but the data has 10 classes"):
        make_module(config(model={"_target_": f"{__name__}.imagenet_head"}), digits())


@pytest.mark.parametrize(
    "node",
    [
        pytest.param({"_target_": "timm.create_model", "model_name": "test_resnet"}, marks=pytest.mark.slow),
        {"_target_": "torchvision.models.shufflenet_v2_x0_5"},
    ],
)
def test_a_library_s_network_gets_the_number_of_classes(node):
    assert make_module(config(model=node), digits()).eval()(torch.zeros(1, 3, 32, 32)).shape == (1, 10)


STOP = {"_target_": "lightning.pytorch.callbacks.EarlyStopping", "monitor": "val_acc"}


def test_several_callbacks_follow_the_method_s():
    others = {"mix": {"_target_": "plc_lightning.methods.mixup.Mixup"}, "off": None, "stop": STOP}
    made = make_method_callbacks(config() | {"callbacks": others})
    assert [type(each).__name__ for each in made] == ["LabelCorrection", "Mixup", "EarlyStopping"]


@pytest.mark.parametrize(
    ("callbacks", "cause"),
    [
        ({"second": {"_target_": "plc_lightning.methods.plus.PlusCorrection"}}, "Keep one"),
        ({"loss": {"_target_": "plc_lightning.models.losses.CrossEntropy"}}, "belongs under loss"),
        (STOP, "give each callback a name"),
    ],
)
def test_callbacks_that_cannot_run_are_refused(callbacks, cause):
    with pytest.raises(InputError, match=cause):
        make_method_callbacks(config() | {"callbacks": callbacks})


def test_a_setting_under_the_wrong_group_is_pointed_home():
    with pytest.raises(InputError, match=r"Did you mean loss\.momentum"):
        make_method_callbacks(config("method=elr", "+method.momentum=0.9"))
