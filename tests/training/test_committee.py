from functools import partial

import lightning as L
import pytest
import torch

from plc_lightning import DataRecord, NoisyLabelDataModule, Split
from plc_lightning.data.loading.sampling import LikeLengths
from plc_lightning.models.losses import CrossEntropy
from plc_lightning.models.tabular import TabularNetwork
from plc_lightning.optim.schedules import Cosine
from plc_lightning.training.committee import Committee


def trained(inputs, labels):
    torch.manual_seed(0)
    network = partial(TabularNetwork, (3,), 2, range(3), hidden=8)
    module = Committee(network, CrossEntropy(), partial(torch.optim.AdamW, lr=0.01), Cosine())
    module.network.fit_bins(inputs)
    data = NoisyLabelDataModule(DataRecord(("a", "b"), Split(inputs, labels)), 16)
    L.Trainer(max_epochs=2, barebones=True, accelerator="cpu").fit(module, datamodule=data)
    return module.eval()


def test_a_row_s_label_teaches_every_member_but_one():
    inputs = torch.randn(50, 3, generator=torch.manual_seed(0))
    labels = (inputs[:, 0] > 0).long()
    first, second = trained(inputs, labels), trained(inputs, labels ^ (torch.arange(50) == 7))
    is_same = (first.network.each(inputs) == second.network.each(inputs)).flatten(1).all(1)
    assert is_same.sum() == 1
    (rows, one), (_, other) = first.held_out_answers(), second.held_out_answers()
    assert rows.tolist() == [*range(50)] and (one.confidence == other.confidence).sum() == 10
    assert one.confidence[7] == other.confidence[7]


def test_bins_take_constant_and_coarse_numbers():
    inputs = torch.tensor([[0.0, 0, 1], [0, 1, 2], [0, 1, 9]]).repeat(10, 1)
    network = TabularNetwork((3,), 2, range(3))
    network.fit_bins(inputs)
    torch.nn.init.normal_(network.bin_values)
    assert (
        not network.slopes[0].any()
        and network.slopes[1:].any(1).all()
        and network(inputs * 9).isfinite().all()
    )


@pytest.mark.parametrize("rows", [1, 31, 32, 1000])
def test_batches_of_like_length_hold_every_row_once(rows):
    lengths = torch.randint(5, 200, (rows,), generator=torch.manual_seed(0))
    order = LikeLengths(lengths, 32)(seed=1)
    assert sorted(order.tolist()) == [*range(rows)]
    padded = sum(len(batch) * lengths[batch].max() for batch in order.split(32))
    assert rows < 1000 or (
        padded < 1.25 * lengths.sum() and not order.equal(LikeLengths(lengths, 32)(seed=2))
    )
