"""The protocol and the diagnostics that papers on wrong labels use."""

import json
from types import SimpleNamespace

import pandas as pd
import pytest
import torch
from jobs import SHORT, outcome, result, settings, train

from plc_lightning import Replaced, load_network
from plc_lightning.data.datasets import torchvision_sets
from plc_lightning.errors import InputError
from plc_lightning.experiment.inputs import forget_data, load_data
from plc_lightning.experiment.noisy_labels import make_labels
from plc_lightning.models.networks import preact_resnet18
from plc_lightning.noise.iid import symmetric_noise
from plc_lightning.runs.results import by_class_size


@pytest.fixture
def small_cifar(monkeypatch):
    def made_up(source, root, train, download):
        labels = torch.arange(120 if train else 20) % 10
        level = 255 if source.__name__ == "FashionMNIST" else 20 * labels[:, None, None, None]
        shape = (28, 28) if source.__name__ == "FashionMNIST" else (32, 32, 3)
        images = (torch.ones(len(labels), *shape) * level).byte()
        return SimpleNamespace(data=images, targets=labels, classes=[*"abcdefghij"])

    monkeypatch.setattr(torchvision_sets, "_open", made_up)
    monkeypatch.setattr(torchvision_sets, "VAL_ROWS", 10)
    yield
    forget_data()


def noise_of(*overrides):
    config = settings(*overrides)
    data = load_data(config["data"])
    return make_labels(config, data, "cpu"), data.record


def test_the_usual_protocol_trains_on_every_row_and_reports_the_last_ten_epochs(small_cifar):
    assert settings("experiment=usual")["model"]["name"] == "preact_resnet18"
    folder = train("experiment=usual", "model=mlp", "recipe.epochs=12", "method=standard", "recipe.lr=1e-4")
    found, curve = result(folder), pd.read_csv(folder / "metrics.csv").test_acc
    assert len(pd.read_csv(folder / "labels.csv")) == 120 and found["selection"] == "last epoch"
    assert found["test_acc_last_ten"] == pytest.approx(curve[2:].mean()) and len(curve) == 12
    assert curve.iloc[-1] == pytest.approx(found["test_acc_last"])


def test_the_network_has_the_known_number_of_weights():
    network = preact_resnet18((3, 32, 32), 10)
    assert sum(each.numel() for each in network.parameters()) == 11_172_170
    assert network(torch.zeros(2, 3, 32, 32)).shape == (2, 10)


@pytest.mark.slow
def test_testing_each_epoch_changes_nothing_and_cannot_be_monitored():
    job = (*SHORT, "trainer.max_epochs=4", "averaged_epochs=1")
    plain, tested = outcome(train(*job)), outcome(folder := train(*job, "test_each_epoch=true"))
    assert {key for key in plain if plain[key] != tested[key]} == {"metrics.csv"}
    assert pd.read_csv(folder / "metrics.csv").test_acc.iloc[-1] == pytest.approx(tested["test_acc_last"])
    record = load_data(settings()["data"]).record
    test = record.test
    predicted = load_network(folder)(record.transform(test.inputs)).argmax(1)
    assert (predicted == test.labels).float().mean().item() == pytest.approx(tested["test_acc_selected"])
    stop = (
        "+callbacks.stop._target_=lightning.pytorch.callbacks.EarlyStopping",
        "+callbacks.stop.monitor=test_acc",
    )
    with pytest.raises(RuntimeError, match="not available"):
        train(*job, "test_each_epoch=true", *stop)


@pytest.mark.slow
def test_each_epoch_s_test_sees_the_weights_that_a_callback_swaps_in():
    average = "+callbacks.mean._target_=lightning.pytorch.callbacks.EMAWeightAveraging"
    folder = train(*SHORT, "trainer.max_epochs=2", "test_each_epoch=true", average)
    assert pd.read_csv(folder / "metrics.csv").test_acc.iloc[-1] == pytest.approx(
        result(folder)["test_acc_last"]
    )


@pytest.mark.parametrize(("with_true_class", "wrong"), [(True, 0.6), (False, 0.8)])
def test_both_conventions_of_symmetric_noise(with_true_class, wrong):
    labels = torch.zeros(40_000, dtype=torch.int64)
    noisy = symmetric_noise(labels, 4, torch.Generator().manual_seed(0), 0.8, with_true_class)
    assert (noisy.bincount() / len(labels)).tolist() == pytest.approx([1 - wrong, *[wrong / 3] * 3], abs=0.01)


def test_open_set_rows_keep_their_labels_and_have_no_class():
    noise, record = noise_of("noise=open_set")
    before = record.train.inputs.clone()
    changed = (noise.spoil_inputs(record).train.inputs != before).flatten(1).any(1)
    assert changed.equal(noise.true == 10) and int(changed.sum()) == 250
    assert noise.given.equal(record.train.labels) and record.train.inputs.equal(before)
    assert noise.sha256 != noise_of("noise=open_set", "noise.seed=1")[0].sha256


def test_open_set_images_come_from_another_data_set_in_this_one_s_form(small_cifar):
    noise, _ = noise_of("data=cifar10", "noise=open_set", "noise.source=fashion_mnist")
    assert noise.replaced.inputs.shape == (22, 3, 32, 32) and (noise.replaced.inputs == 255).all()
    with pytest.raises(InputError, match="belong to its classes"):
        noise_of("data=cifar10", "noise=open_set", "noise.source=cifar10")


def wrong_shape(labels):
    return Replaced(labels, torch.arange(3), torch.zeros(3, 64))


def test_a_replacement_of_another_form_is_refused():
    with pytest.raises(InputError, match=r"uint8 of shape \(3, 1, 8, 8\)"):
        noise_of("noise=none", f"noise._target_={__name__}.wrong_shape")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "noise"), [("plc", "open_set"), ("coteaching", "asymmetric"), ("forward", "uniform")]
)
def test_the_diagnostics_follow_from_the_labels(method, noise):
    folder = train(*SHORT, f"method={method}", f"noise={noise}", "data.imbalance=2")
    rows, found = pd.read_csv(folder / "labels.csv"), result(folder)
    diagnostics = json.loads((folder / "diagnostics.json").read_text())
    is_right = rows.given_label == rows.true_label
    assert [sum(diagnostics[f"losses_{kind}"]) for kind in ("right", "wrong")] == [
        is_right.sum(),
        (~is_right).sum(),
    ]
    assert found["label_acc_given"] == pytest.approx(is_right.mean())
    shares = pd.crosstab(rows.true_label, rows.given_label, normalize="index").to_numpy()[:10]
    assert abs(shares - diagnostics["transition_true"]).max() < 1e-4
    assert abs(shares - diagnostics["transition_estimated"]).mean() < 0.1
    assert found["test_acc_tail_last"] == pytest.approx(
        sum(found["test_recall_last"][each] for each in "789") / 3
    )
    if method == "plc":
        kept = rows.corrected_label == rows.given_label
        assert found["selection_precision_last"] == pytest.approx(is_right[kept].mean())
        assert found["selection_recall_last"] == pytest.approx(kept[is_right].mean())
    elif method == "coteaching":
        right_and_kept = found["selection_precision_last"] * found["labels_trusted_last"]
        assert right_and_kept == pytest.approx(found["selection_recall_last"] * is_right.mean(), abs=1e-5)


def test_head_middle_and_tail_go_by_the_classes_sizes():
    recalls = {"test_recall_last": {"a": 0.1, "b": 0.9, "c": 0.5, "d": 0.7}, "test_recall_selected": None}
    found = by_class_size(recalls, torch.tensor([0, *[1] * 9, 2, 2, *[3] * 5]))
    assert [found[f"test_acc_{third}_last"] for third in ("head", "middle", "tail")] == [0.8, 0.5, 0.1]
    assert found["test_acc_head_selected"] is None
