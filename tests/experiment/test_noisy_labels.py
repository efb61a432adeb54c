from dataclasses import replace

import pytest
import torch
from jobs import settings

from plc_lightning.errors import InputError
from plc_lightning.experiment.inputs import load_data
from plc_lightning.experiment.noisy_labels import make_labels


def blanks_a_row(labels, inputs, rate):
    inputs[7].zero_()
    return labels


def blanks_through_numpy(labels, inputs, rate):
    inputs[7].numpy()[:] = 0
    return labels


def replaces_a_row(labels, inputs, rate):
    inputs[7] = inputs[8]
    return labels


def only_reads(labels, inputs, rate):
    return torch.tensor([int(row.sum()) % 10 for row in inputs])


@pytest.fixture(scope="module")
def config():
    return settings("noise=uniform", "data.rows=100")


def job(config, noise, form):
    data = load_data(config["data"])
    train = replace(data.record.train, inputs=form(data.record.train.inputs.clone()))
    config = config | {"noise": config["noise"] | {"_target_": f"{__name__}.{noise.__name__}"}}
    return config, replace(data, record=replace(data.record, train=train))


@pytest.mark.parametrize("form", [torch.clone, list])
@pytest.mark.parametrize("noise", [blanks_a_row, blanks_through_numpy, replaces_a_row])
def test_a_noise_that_alters_the_inputs_is_refused_and_spoils_no_later_job(config, noise, form):
    config, data = job(config, noise, form)
    before = data.record.train.inputs[7].clone()
    with pytest.raises(InputError, match="changed its inputs"):
        make_labels(config, data, "cpu")
    assert data.record.train.inputs[7].equal(before)


@pytest.mark.parametrize("form", [torch.clone, list])
def test_a_noise_may_read_them(config, form):
    config, data = job(config, only_reads, form)
    assert make_labels(config, data, "cpu")[0].equal(only_reads(None, data.record.train.inputs, 0))
