"""Every method, network and command on a simulated GPU, and on a real one where there is one."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
import torch
from blobs import Learner, blob_data, blobs, trainer
from image_trees import write_class_folders
from jobs import result, train
from simulated_device import DeviceFault, simulated
from tiny_encoders import write_dinov2, write_text_encoder

from plc_lightning import LabelCorrection, clean_labels, predict
from plc_lightning.correction import neighbours
from plc_lightning.experiment.config import CONF
from plc_lightning.models.networks import vgg19_bn
from plc_lightning.training import hardware

REAL = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None
ON_REAL = [pytest.mark.gpu, pytest.mark.skipif(REAL is None, reason="needs a GPU")]
METHODS = sorted(path.stem for path in (CONF / "method").glob("*.yaml"))
TINY = (
    *("noise=uniform", "model=small_cnn", "model.width=4", "trainer.max_epochs=4", "data.batch_size=128"),
    *("trainer.limit_train_batches=3", "trainer.enable_progress_bar=false", "recipe.safe=false"),
)


@pytest.fixture(params=["simulated-mps", "simulated-cuda", pytest.param("real", marks=ON_REAL)])
def device(request, tmp_path, monkeypatch):
    """The device's name. A test that passed without using a simulated device fails."""
    monkeypatch.setenv("PLC_CACHE", str(tmp_path / "cache"))  # Stored features would spare the device.
    kind = REAL if request.param == "real" else request.param.removeprefix("simulated-")
    with nullcontext() if request.param == "real" else simulated(kind) as simulation:
        yield kind
    assert simulation is None or simulation.used


@pytest.mark.parametrize("method", METHODS)
def test_every_method(device, method):
    folder = train(*TINY, f"method={method}")
    assert np.isfinite(pd.read_csv(folder / "metrics.csv").train_loss).all()
    assert 0 <= result(folder)["test_acc_last"] <= 1


@pytest.mark.parametrize(
    "options",
    [
        "method.predictions=separate method.window_top_k=3 optim=adamw augment=randaugment",
        "method=plc_plus method.soft_weight=3 optim=muon augment=weak_strong",
        "method=lrt method.retroactive_target=label recipe.safe=true augment=crop_flip",
        "noise=pmd noise.reference.epochs=2 noise.rate=0.6 noise.seed=7",
    ],
)
def test_options(device, options, monkeypatch, tmp_path):
    monkeypatch.setenv("PLC_CACHE", str(tmp_path))
    assert result(train(*TINY, *options.split()))["label_acc_given"] < 0.9


@pytest.mark.parametrize("method", ["plc", "plc_plus", "lrt"])
def test_a_run_resumes(device, method, monkeypatch):
    def interrupt(self, trainer, *_):
        if trainer.current_epoch == 3:
            raise InterruptedError

    with monkeypatch.context() as broken, pytest.raises(InterruptedError):
        broken.setattr(hardware.FastConvolutions, "on_train_batch_start", interrupt)
        train(*TINY, f"method={method}")
    assert result(train(*TINY, f"method={method}"))["resumed_from_epoch"] == 3


def test_a_user_s_module_corrects_the_same_labels(device):
    data = blob_data()
    trainer(LabelCorrection(2), accelerator=device, max_epochs=8).fit(Learner(), datamodule=data)
    assert data.labels.current.tolist() == blobs()[1].tolist()


@pytest.mark.parametrize("exact_rows", [8000, 100])
def test_neighbours(device, exact_rows, monkeypatch):
    monkeypatch.setattr(neighbours, "EXACT_ROWS", exact_rows)
    points = torch.randn(500, 100, generator=torch.manual_seed(0))
    found = neighbours.nearest_rows(points.to(device), 5)
    assert (found.cpu() == neighbours.nearest_rows(points, 5)).float().mean() > 0.9
    assert neighbours.neighbour_votes(found[:, 0] % 3, found, 3).device.type == device


def test_the_cleaner_on_images(device, tmp_path):
    write_class_folders(tmp_path / "pets")
    write_dinov2(tmp_path / "encoder")
    clean_labels("pets", out="cleaned", encoder="encoder")
    assert pd.read_csv("cleaned/corrected.csv").confidence.between(0, 1).all()


def test_the_cleaner_on_text(device, tmp_path):
    write_text_encoder(tmp_path / "encoder")
    rows = [
        (f"the {name} was seen on day {day} of the walk", name)
        for name in ("cat", "dog")
        for day in range(20)
    ]
    cleaned = clean_labels(
        pd.DataFrame(rows, columns=["text", "label"]), text_column="text", encoder="encoder"
    )
    assert cleaned.confidence.between(0, 1).all()


def test_streamed_images_train_and_are_predicted_as_on_the_cpu(device, tmp_path):
    write_class_folders(tmp_path / "pets")
    run = train(*TINY, "noise=none", "data=folder", "data.path=pets", "data.size=16", "data.workers=0")
    on_device, on_cpu = (predict(run, "pets", device=each).confidence for each in (device, "cpu"))
    np.testing.assert_allclose(on_device, on_cpu, atol=0.02)


def test_vgg_pools_the_animal_images(device):
    with torch.device("meta"):
        pool = vgg19_bn((3, 64, 64), 10).avgpool
    assert pool(torch.ones(1, 1, 2, 2).to(device)).cpu().equal(torch.ones(1, 1, 7, 7))


PLANTED = {
    "two devices": lambda batch: batch.inputs + torch.ones(3),
    "Indices on the device": lambda batch: torch.ones(101)[batch.indices],
    "NumPy": lambda batch: np.asarray(batch.labels),
    "CPU generator": lambda batch: batch.inputs.clone().normal_(generator=torch.Generator()),
    "float64": lambda batch: batch.inputs.double(),
    "non_blocking": lambda batch: torch.ones(3).to(batch.inputs.device, non_blocking=True),
    "divides": lambda batch: torch.nn.AdaptiveAvgPool2d(7)(batch.inputs.new_ones(1, 1, 2, 2)),
}


@pytest.mark.parametrize("message", PLANTED)
def test_a_planted_fault_is_caught(message):
    class Faulty(Learner):
        def training_step(self, batch, batch_idx):
            PLANTED[message](batch)
            return super().training_step(batch, batch_idx)

    trainer(max_epochs=1).fit(Faulty(), datamodule=blob_data())
    with simulated("mps"), pytest.raises(DeviceFault, match=message):
        trainer(accelerator="mps").fit(Faulty(), datamodule=blob_data())


def test_channels_last_batch_norm_on_mps_is_caught(monkeypatch):
    def as_on_other_devices(self, trainer, module, stage):
        module.to(memory_format=torch.channels_last)

    monkeypatch.setattr(hardware.FastConvolutions, "setup", as_on_other_devices)
    with simulated("mps"), pytest.raises(DeviceFault, match="BatchNorm"):
        train(*TINY)
