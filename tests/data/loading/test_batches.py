import copy
import pickle
from collections import UserDict, namedtuple
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from lightning.fabric.utilities.apply_func import move_data_to_device
from lightning.pytorch.plugins import DoublePrecision
from torch.distributed.utils import _recursive_to
from torch.utils.data import default_collate

from plc_lightning import NoisyLabelDataModule
from plc_lightning.errors import InputError

X = torch.arange(8.0).view(4, 2) + 0.5
GIVEN, CURRENT = [0, 1, 2, 1], [2, 1, 2, 0]
Item = namedtuple("Item", "image label")


def first_batch(make_item, **options):
    items = [make_item(x, y) for x, y in zip(X, GIVEN, strict=True)]
    before = repr(items)
    data = NoisyLabelDataModule.from_dataset(items, GIVEN, 3, shuffle=False, **options)
    data.labels.update(torch.tensor(CURRENT), 0)
    batch = next(iter(data.train_dataloader()))
    assert repr(items) == before
    assert batch.labels.tolist() == CURRENT and batch.indices.tolist() == [0, 1, 2, 3]
    return batch


@pytest.mark.parametrize("collate_fn", [None, default_collate])
@pytest.mark.parametrize(
    ("make_item", "key"),
    [
        (lambda x, y: (x, y), 1),
        (lambda x, y: [x, y], 1),
        (lambda x, y: (y, x), 0),
        (lambda x, y: (x, x > 3, np.int32(y)), 2),
        (lambda x, y: (x, 0, torch.tensor(y), "a.png"), 2),
        (lambda x, y: (x, torch.tensor([float(y)])), 1),
        (lambda x, y: (x, torch.eye(3)[y]), 1),
        (Item, 1),
        (lambda x, y: {"x": x, "label": y}, "label"),
        (lambda x, y: {"x": x, "labels": y}, "labels"),
        (lambda x, y: {"x": x, "site": 0, "target": y}, "target"),
    ],
)
def test_a_batch_is_what_a_dataloader_would_make_of_items_with_the_current_labels(make_item, key, collate_fn):
    batch = first_batch(make_item, collate_fn=collate_fn)
    expected = default_collate([make_item(x, y) for x, y in zip(X, CURRENT, strict=True)])
    assert len(batch) == len(expected) and isinstance(batch, dict if isinstance(key, str) else tuple)
    for part in expected if isinstance(key, str) else range(len(expected)):
        if isinstance(expected[part], torch.Tensor):
            torch.testing.assert_close(batch[part], expected[part])


@pytest.mark.parametrize("make_item", [lambda x, y: (x, y), lambda x, y: x, lambda x, y: (x, "cat"), Item])
def test_a_batch_unpacks_as_a_pair_however_it_is_asked(make_item):
    batch = first_batch(make_item)
    x, y = batch
    assert x is batch.inputs and y.tolist() == CURRENT
    x, y = [part.float() for part in batch]
    assert x.equal(X) and y.tolist() == CURRENT


@pytest.mark.parametrize(
    "copier",
    [
        copy.copy,
        lambda batch: pickle.loads(pickle.dumps(batch)),
        lambda batch: move_data_to_device(batch, "cpu"),
        DoublePrecision().convert_input,
        # What DDP does to its arguments on a GPU.
        lambda batch: _recursive_to(batch, torch.device("cpu"), False)[0],
    ],
)
@pytest.mark.parametrize(
    ("make_item", "collate_fn"),
    [
        (lambda x, y: (x, y), None),
        (lambda x, y: x, None),
        (lambda x, y: {"x": x, "label": y}, None),
        (lambda x, y: {"x": x, "label": y}, lambda items: UserDict(default_collate(items))),
    ],
)
def test_a_copy_keeps_its_shape_and_its_rows(copier, make_item, collate_fn):
    batch = first_batch(make_item, collate_fn=collate_fn)
    copied = copier(batch)
    assert type(copied) is type(batch) and len(copied) == len(batch)
    assert copied.indices.tolist() == [0, 1, 2, 3] and copied.labels.tolist() == CURRENT


def test_parts_can_be_named_and_assigned():
    batch = first_batch(Item)
    batch[0] = -X
    x, _ = batch
    assert x.equal(-X) and batch.image.equal(-X) and batch.label.tolist() == CURRENT


def test_a_dict_without_a_label_gains_one_that_is_no_input():
    batch = first_batch(lambda x, y: {"x": x})
    assert list(batch) == ["x", "labels"] and list(batch.inputs) == ["x"]


def test_a_collate_function_may_sort_translate_or_make_an_object():
    def sorting(items):
        return default_collate(sorted(items, key=lambda item: -item[0][0]))

    def translating(items):
        return torch.stack([x for x, _ in items]), torch.tensor(["abc".index(name) for _, name in items])

    def wrapping(items):
        return SimpleNamespace(y=[y for _, y in items])

    assert first_batch(lambda x, y: (x, y), collate_fn=sorting)[1].tolist() == CURRENT[::-1]
    assert first_batch(lambda x, y: (x, "abc"[y]), collate_fn=translating)[1].tolist() == CURRENT
    assert first_batch(lambda x, y: (x, y), collate_fn=wrapping).y == CURRENT


def test_two_parts_that_look_like_the_label_are_told_apart_by_label_key():
    with pytest.raises(InputError, match="label_key"):
        first_batch(lambda x, y: (x, y, y))
    _, kept, corrected = first_batch(lambda x, y: (x, y, y), label_key=-1)
    assert (kept.tolist(), corrected.tolist()) == (GIVEN, CURRENT)
    with pytest.raises(InputError, match="does not hold classes"):
        first_batch(lambda x, y: (x, y), label_key=0)
