"""A tuple module on two ranks that are children of this process."""

import tempfile
from pathlib import Path

import pytest
import torch
from blobs import TupleOracle, blob_data, blobs, trainer

from plc_lightning import LabelCorrection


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
