import random
from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import Dataset

from plc_lightning.data.fingerprint import fingerprint
from plc_lightning.data.images import ImageFiles
from plc_lightning.data.record import DataRecord, Split
from plc_lightning.migrations import fingerprint_of_format_1


class Items(Dataset):
    def __init__(self, values, wrap):
        self.values, self.wrap = values, wrap

    def __len__(self):
        return len(self.values)

    def __getitem__(self, row):
        return self.wrap(self.values[row])


def hashed(values, wrap, how=fingerprint):
    labels = torch.zeros(len(values), dtype=torch.long)
    return how(DataRecord(("a", "b"), Split(Items(values, wrap), labels)))


@pytest.mark.parametrize(
    "wrap",
    [
        torch.tensor,
        str,
        lambda value: {"ids": np.array([value]), "pair": (1, value)},
        lambda value: value + torch.rand(2) + random.random() + np.random.rand(),
    ],
    ids=["tensor", "text", "nested", "augmented"],
)
def test_one_changed_item_of_a_custom_dataset_changes_the_fingerprint(wrap):
    values, changed = list(range(50)), [*range(37), -1, *range(38, 50)]
    assert hashed(values, wrap) == hashed(values, wrap) != hashed(changed, wrap)
    first_fingerprint = partial(fingerprint_of_format_1, reads_items=False)
    assert hashed(values, wrap, first_fingerprint) == hashed(changed, wrap, first_fingerprint)


def test_a_dataset_with_its_own_randomness_is_stable_and_says_so(caplog):
    generator = np.random.default_rng()
    assert hashed([1, 2], lambda _: generator.random(2)) == hashed([1, 2], lambda _: generator.random(2))
    assert "fingerprint()" in caplog.text


def test_an_edited_image_of_the_same_size_is_other_data():
    def hashes(level):
        Image.new("L", (8, 8), level).save("a.bmp")
        record = DataRecord(("a", "b"), Split(ImageFiles(["a.bmp"], 8), torch.zeros(1)))
        return fingerprint(record), fingerprint_of_format_1(record)

    (first, by_size), (second, again) = hashes(1), hashes(2)
    assert first != second and by_size == again
