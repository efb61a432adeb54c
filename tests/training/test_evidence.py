"""Checks and votes in the label buffer, and what learns from them."""

import lightning as L
import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from blobs import ROWS, TupleOracle, blob_data, blobs, trainer
from evidence_cases import Network, habit, habit_data
from lightning.pytorch.callbacks import ModelCheckpoint

from plc_lightning import Classifier, DataRecord, LabelCorrection, NoisyLabelDataModule, PlusCorrection, Split
from plc_lightning.correction.model.evidence import Evidence
from plc_lightning.errors import InputError
from plc_lightning.methods.lrt import LikelihoodRatioCorrection
from plc_lightning.models.losses import CrossEntropy
from plc_lightning.optim.schedules import Cosine


def right(data, true):
    return float((data.labels.current == true)[~data.labels.checked].float().mean())


def test_checks_reach_the_loss_of_an_unchanged_module_from_the_first_step():
    _, true, given = blobs()
    wrong = (true != given).nonzero().flatten()
    data, module = blob_data(trusted={int(row): int(true[row]) for row in wrong}), TupleOracle()
    trainer(max_epochs=1).fit(module, datamodule=data)
    assert module.right[0] == [True] * ROWS
    assert torch.equal(data.labels.given, given)
    assert data.labels.changes[:, :2].tolist() == [[-1, row] for row in wrong.tolist()]


@pytest.mark.parametrize("correction", [LabelCorrection, PlusCorrection, LikelihoodRatioCorrection])
def test_a_checked_row_keeps_a_label_that_every_network_disputes(correction):
    data = blob_data(trusted={1: 0})
    trainer(correction(1), max_epochs=5).fit(TupleOracle(), datamodule=data)
    assert data.labels.current[1] == 0 != blobs()[1][1]
    assert (data.labels.current == blobs()[1]).sum() >= ROWS - 3


@pytest.mark.parametrize("flat", [True, False])
def test_checks_mend_a_consistent_mistake_that_no_network_can_see(flat):
    _, true, _ = habit()
    without, with_checks = habit_data(flat, checks=0), habit_data(flat, checks=40)
    for data in (without, with_checks):
        trainer(PlusCorrection(0), max_epochs=3).fit(Network(flat), datamodule=data)
    assert right(without, true) < 0.8 < 0.95 < right(with_checks, true)


def test_votes_tell_the_careful_annotators_from_the_careless():
    random, true = np.random.default_rng(0), np.arange(300) % 3
    votes = np.where(
        random.random((300, 7)) < [0.95, 0.95, *[0.1] * 5], true[:, None], random.integers(3, size=(300, 7))
    )
    majority = np.array([np.bincount(each).argmax() for each in votes])
    items = torch.utils.data.TensorDataset(torch.randn(300, 8, generator=torch.manual_seed(0)))
    data = NoisyLabelDataModule.from_dataset(items, majority, 3, votes=votes)
    trainer(PlusCorrection(0), max_epochs=2).fit(Network(True, 3), datamodule=data)
    assert right(data, torch.tensor(true)) > 0.93 > (majority == true).mean()


def test_every_form_of_votes_is_the_same_evidence():
    table = np.full((ROWS, 2), -1)
    table[[0, 5], 0], table[5, 1] = [2, 1], 0
    lines = pd.DataFrame({"row": [5, 0, 5], "annotator": ["ann", "ann", "bo"], "label": [1, 2, 0]})
    for votes in (table, torch.tensor(table), pd.DataFrame(table).replace(-1, np.nan), lines):
        assert blob_data(votes=votes).labels.evidence.votes.tolist() == [[0, 0, 2], [5, 0, 1], [5, 1, 0]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trusted": {ROWS: 0}}, r"lacks: \[101\]"),
        ({"trusted": {-1: 0}}, "lacks"),
        ({"trusted": {"r3": 0}}, "lacks"),
        ({"trusted": {3: 3}}, "must lie in 0 to 2"),
        ({"trusted": {3: "cat"}}, "whole numbers"),
        ({"trusted": [3]}, "maps a row's index"),
        ({"trusted": pd.Series([0, 1], index=[3, 3])}, "row 3 two labels"),
        ({"votes": np.zeros((5, 2))}, "101 rows"),
        ({"votes": np.full((ROWS, 2), -1)}, "no vote"),
        ({"votes": np.full((ROWS, 2), "cat")}, "class indices"),
    ],
)
def test_bad_evidence_is_refused_at_once(options, message):
    with pytest.raises(InputError, match=message):
        blob_data(**options)


@pytest.mark.slow
def test_a_resumed_fit_ends_with_the_same_labels_and_needs_the_same_checks():
    def fit(data, path=None):
        saver = ModelCheckpoint("saved", "{epoch}", save_top_k=-1, save_on_train_epoch_end=True)
        run = trainer(PlusCorrection(1), saver, enable_checkpointing=True)
        run.fit(Network(False), datamodule=data, ckpt_path=path, weights_only=True)
        return data.labels

    whole = fit(habit_data(False))
    for epoch in (0, 2):
        resumed = fit(habit_data(False), f"saved/epoch={epoch}.ckpt")
        assert torch.equal(resumed.changes, whole.changes) and torch.equal(
            resumed.soft.probs, whole.soft.probs
        )
    with pytest.raises(InputError, match="other checks or votes"):
        fit(habit_data(False, checks=39), "saved/epoch=0.ckpt")


def classify(loss, *callbacks):
    inputs, true, given = habit()
    evidence = Evidence(checked=torch.where(torch.arange(len(true)) < 40, true, -1).numpy())
    data = NoisyLabelDataModule(DataRecord(tuple("abcd"), Split(inputs, given), evidence=evidence), 64)
    L.seed_everything(0)
    module = Classifier(
        lambda: torch.nn.Linear(8, 4), loss, lambda weights: torch.optim.SGD(weights, 0.1), Cosine()
    )
    trainer(*callbacks, max_epochs=2).fit(module, datamodule=data)
    return module, data


@pytest.mark.slow
def test_a_loss_can_ask_for_the_checked_rows_and_for_soft_labels():
    seen = []

    def loss(logits, labels, indices, checked, soft_labels):
        seen.append((labels, soft_labels))
        assert torch.equal(checked, indices < 40)
        torch.testing.assert_close(soft_labels[checked], F.one_hot(labels[checked], 4).float())
        torch.testing.assert_close(soft_labels.sum(1), torch.ones(len(labels)))
        return F.cross_entropy(logits, soft_labels, reduction="none")

    module, _ = classify(loss, PlusCorrection(0))
    (first_labels, first), (_, last) = seen[0], seen[-1]
    assert torch.equal(first, F.one_hot(first_labels, 4).float()) and last.amax(1).min() < 0.99
    plain, _ = classify(CrossEntropy(), PlusCorrection(0))
    assert torch.equal(plain.network.weight, module.network.weight)
