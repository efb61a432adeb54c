"""A tuple module on two ranks that are children of this process."""

import tempfile
from pathlib import Path

import pytest
import torch
from blobs import TupleOracle, blob_data, blobs, trainer
from evidence_cases import Network, habit, habit_data

from plc_lightning import LabelCorrection, PlusCorrection


class Reporting(TupleOracle):
    def on_train_end(self):
        torch.save(self.right, f"rank-{self.global_rank}.pt")


def right_by_epoch():
    ranks = [torch.load(f"rank-{rank}.pt") for rank in range(2)]
    return [sum(sum(rank[epoch]) for rank in ranks) for epoch in ranks[0]]


@pytest.mark.parametrize(("strategy", "fits"), [("ddp_notebook", 2), ("ddp_spawn", 1)])
def test_corrected_labels_reach_both_ranks_losses_and_come_back(strategy, fits, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    data = blob_data()
    labels = data.labels
    for expected in [[80, 80, 101], [101, 101, 101]][:fits]:
        fitter = trainer(LabelCorrection(1), max_epochs=3, devices=2, strategy=strategy)
        fitter.fit(Reporting(), datamodule=data)
        assert right_by_epoch() == expected
    assert labels.current.equal(blobs()[1]) and len(labels.changes) == 21
    assert not list(Path().glob("plc-labels-*"))


class Learning(Network):
    def on_train_end(self):
        torch.save(self.seen, f"rank-{self.global_rank}.pt")


def test_checks_and_what_they_teach_reach_the_loss_on_both_ranks():
    true, data = habit()[1].tolist(), habit_data(flat=False)
    trainer(PlusCorrection(0), max_epochs=2, devices=2, strategy="ddp_notebook").fit(
        Learning(False), datamodule=data
    )
    one, other = (torch.load(f"rank-{rank}.pt") for rank in range(2))
    first, second = (
        {row: label == true[row] for row, label in (one[epoch] | other[epoch]).items()} for epoch in (0, 1)
    )
    assert all(min(rank[0]) < 40 for rank in (one, other)) and all(first[row] for row in range(40))
    assert sum(first.values()) < 240 and sum(second.values()) > 290
    assert data.labels.current.tolist().count(0) in range(70, 80)
