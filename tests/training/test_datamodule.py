import subprocess
import sys

import numpy as np
import pytest
import torch
from blobs import ROWS, Learner, Oracle, blob_data, blobs, trainer
from torch.utils.data import (
    BatchSampler,
    DistributedSampler,
    IterableDataset,
    TensorDataset,
    WeightedRandomSampler,
    random_split,
)

from plc_lightning import LabelCorrection, NoisyLabelDataModule
from plc_lightning.errors import InputError


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_workers": 2, "multiprocessing_context": "fork"},
        {"num_workers": 2, "multiprocessing_context": "fork", "persistent_workers": True},
        {"sampler": DistributedSampler(range(ROWS), 2, 0)},
        pytest.param(
            {"num_workers": 2, "multiprocessing_context": "spawn", "persistent_workers": True},
            marks=pytest.mark.slow,
        ),
    ],
)
def test_corrections_reach_the_loss_in_the_next_epoch(options):
    _, true, given = blobs()
    module, data = Oracle(), blob_data(**options)
    trainer(LabelCorrection(warmup_epochs=1), max_epochs=3).fit(module, datamodule=data)
    seen = [[module.seen[epoch][row] for row in range(ROWS)] for epoch in range(3)]
    assert seen == [given.tolist(), given.tolist(), true.tolist()]
    assert torch.equal(data.labels.given, given)
    assert data.labels.changes[:, :2].tolist() == [[1, row] for row in range(0, ROWS, 5)]


@pytest.mark.parametrize(
    ("options", "limit"),
    [
        ({"drop_last": True, "batch_size": 60}, None),
        ({}, 2),
        ({"sampler": WeightedRandomSampler(torch.ones(ROWS), 60)}, None),
        ({"batch_sampler": BatchSampler(range(40), 8, drop_last=False)}, None),
    ],
)
def test_a_row_that_was_not_scored_keeps_its_label(options, limit):
    _, true, given = blobs()
    module, data = Oracle(), blob_data(**options)
    trainer(LabelCorrection(0), max_epochs=1, limit_train_batches=limit).fit(module, datamodule=data)
    scored = torch.tensor([row in module.seen[0] for row in range(ROWS)])
    assert (given != true)[scored].any() and (given != true)[~scored].any()
    assert torch.equal(data.labels.current, torch.where(scored, true, given))


def test_two_classes_and_a_last_batch_of_one_row_with_batch_normalisation():
    data = blob_data(batch_size=50, classes=2)
    trainer(LabelCorrection(4, rule="binary", delta=0.4), max_epochs=12).fit(Learner(2), datamodule=data)
    assert torch.equal(data.labels.current, blobs(classes=2)[1])


def test_items_may_be_bare_inputs_dicts_or_tuples_with_a_collate_function():
    def first_inputs(items, **options):
        data = NoisyLabelDataModule.from_dataset(items, [0, 1], 2, shuffle=False, **options)
        return next(iter(data.train_dataloader())).inputs

    assert first_inputs(np.eye(2)).tolist() == [[1, 0], [0, 1]]
    assert first_inputs([{"x": 3}, {"x": 4}])["x"].tolist() == [3, 4]
    lengths = first_inputs(
        [("a", 0), ("bcd", 1)], collate_fn=lambda items: ([len(x) for x, _ in items], None)
    )
    assert lengths == [1, 3]


def test_labels_are_copied():
    labels = np.array([0, 1])
    data = NoisyLabelDataModule.from_dataset(torch.eye(2), labels, 2)
    labels[0] = 1
    assert data.labels.given.tolist() == data.labels.current.tolist() == [0, 1]


def test_validation_labels_never_change():
    inputs, _, given = blobs()
    data = blob_data(val_dataset=inputs, val_labels=given)
    trainer(LabelCorrection(0), limit_val_batches=0).fit(Oracle(), datamodule=data)
    assert len(data.labels.changes)
    assert torch.equal(torch.cat([batch.labels for batch in data.val_dataloader()]), given)


class OwnShards(DistributedSampler):
    def __iter__(self):
        return iter([0])


class Stream(IterableDataset):
    def __iter__(self):
        return iter([1, 2])

    def __len__(self):
        return 2


@pytest.mark.parametrize(
    ("dataset", "labels", "options", "message"),
    [
        (Stream(), [0, 1], {}, "map-style"),
        ([1, 2, 3], [0, 1], {}, "3 items but 2 labels"),
        ([1, 2], [1, 2], {}, "Number the classes from 0"),
        ([1, 2], [0, 1], {"workers": 2}, "'workers'"),
        ([1, 2], [0, 1], {"batch_size": 0}, "batch_size"),
        ([1, 2], [0, 1], {"val_dataset": [1]}, "val_labels"),
        ([1, 2], [0, 1], {"sampler": OwnShards([1, 2], 2, 0)}, "shards the rows itself"),
    ],
)
def test_misuse_is_named(dataset, labels, options, message):
    with pytest.raises(InputError, match=message):
        NoisyLabelDataModule.from_dataset(dataset, labels, 2, **options)


@pytest.mark.parametrize("classes", [2, 10])
def test_labels_in_another_order_than_the_items_are_refused(classes):
    labels = torch.randint(classes, (600,), generator=torch.manual_seed(0))
    subset, _ = random_split(TensorDataset(torch.randn(600, 2), labels), [500, 100])
    with pytest.raises(InputError, match=r"no better than chance.*subset\.indices"):
        NoisyLabelDataModule.from_dataset(subset, labels[:500], classes)
    own = labels[subset.indices]
    noisy = torch.where(torch.rand(500) < 0.7, torch.randint(classes, (500,)), own)
    for given in (noisy, (own + 1) % classes):
        assert NoisyLabelDataModule.from_dataset(subset, given, classes).labels.given.equal(given)
    assert len(NoisyLabelDataModule.from_dataset(subset, labels[:500], classes, label_key=1).labels) == 500


@pytest.mark.slow
def test_a_module_of_the_old_package_is_named():
    program = (
        "import pytorch_lightning as pl, plc_lightning\n"
        "class Net(pl.LightningModule): pass\n"
        "plc_lightning.LabelCorrection()"
    )
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert "Net comes from pytorch_lightning" in ended.stderr and "import lightning.pytorch" in ended.stderr
