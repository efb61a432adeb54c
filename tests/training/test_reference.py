import pytest
import torch
from blobs import blobs
from jobs import settings

from plc_lightning.data.record import DataRecord, Split
from plc_lightning.experiment.inputs import load_data
from plc_lightning.experiment.noisy_labels import make_labels
from plc_lightning.experiment.ranks import own_device
from plc_lightning.training.reference import reference_posterior


@pytest.mark.parametrize("training_pass", [None, True])
def test_the_training_pass_scores_each_row_before_the_step_that_it_causes(training_pass):
    inputs, true, _ = blobs(rows=15)  # One batch, so one step.
    record = DataRecord(("a", "b", "c"), Split(inputs, true))
    eta = reference_posterior(record, "blobs", "cpu", {}, 0, "linear", 1, 0.5, "constant", training_pass)
    torch.manual_seed(0)
    untrained = torch.nn.Linear(3, 3)(inputs).softmax(1).double()
    assert torch.allclose(eta, untrained, atol=1e-6) == bool(training_pass)


def test_it_trains_on_the_gpu_that_the_job_was_given(monkeypatch):
    def trainer(**options):
        raise LookupError(options["accelerator"], options["devices"])

    monkeypatch.setattr("plc_lightning.training.reference.Trainer", trainer)
    monkeypatch.setattr("plc_lightning.training.reference.fastest_precision", lambda *_: "32-true")
    config = settings("trainer.devices=[2,3]", "noise.seed=77")
    with pytest.raises(LookupError, match=r"'cuda', \[2\]"):
        make_labels(config, load_data(config["data"]), own_device(config["trainer"], "cuda"))
