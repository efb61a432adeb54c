"""The readers of Clothing1M, Food-101N and ANIMAL-10N, on generated trees."""

import numpy as np
import pytest
import torch
from image_trees import pictured_labels, write_animal10n, write_clothing1m, write_food101n, write_image
from PIL import Image
from torchvision.transforms import functional

from plc_lightning.data.datasets.animal10n import read_animal10n
from plc_lightning.data.datasets.clothing1m import read_clothing1m
from plc_lightning.data.datasets.food101n import read_food101n
from plc_lightning.errors import InputError


def check(record, sizes, side):
    splits = (record.train, record.val, record.test)
    assert [len(split.labels) for split in splits] == sizes
    for split in splits:
        assert pictured_labels(split) == split.labels.tolist()
    assert all(record.train.inputs.path(row).endswith(name) for row, name in enumerate(record.train_names))
    assert record.transform(record.train.inputs[0][None]).shape == (1, 3, side, side)
    assert record.test_is_clean and not record.train_is_clean


@pytest.mark.parametrize("lists_in", ["", "annotations"])
def test_clothing1m(tmp_path, lists_in):
    folder = write_clothing1m(tmp_path, lists_in).rename(tmp_path / "Clothing1M")
    for root in (tmp_path, folder):
        record = read_clothing1m(root)
        check(record, [12, 3, 6], 224)
        assert (record.classes, record.rows_per_class) == (("T-Shirt", "Shirt", "Knitwear"), 18_976)


def test_food101n_validates_on_verified_images_and_matches_classes_by_name(tmp_path):
    write_food101n(tmp_path)
    record = read_food101n(tmp_path)
    check(record, [13, 2, 3], 224)
    assert "apple_pie/k2.jpg" in record.train_names
    assert "apple_pie/k1.jpg" not in record.train_names


def test_animal10n_validates_on_noisy_training_rows(tmp_path):
    write_animal10n(tmp_path).rename(tmp_path / "ANIMAL-10N")
    record = read_animal10n(tmp_path, val_fraction=0.2)
    check(record, [40, 10, 10], 64)
    assert not record.val_is_clean
    assert all("/training/" in record.val.inputs.path(row) for row in range(10))


def test_lists_saved_on_windows_read_the_same(tmp_path):
    for path in write_clothing1m(tmp_path).glob("*.txt"):
        path.write_text(path.read_text() + "\n\n", encoding="utf-8-sig", newline="\r\n")
    check(read_clothing1m(tmp_path), [12, 3, 6], 224)


@pytest.mark.parametrize(
    ("read", "missing"),
    [
        (read_clothing1m, "noisy_label_kv.txt.*clean_test_key_list.txt"),
        (read_food101n, "imagelist.tsv.*test.txt"),
        (read_animal10n, "training.*testing"),
    ],
)
def test_missing_files_come_with_the_tree_and_the_source(tmp_path, read, missing):
    with pytest.raises(InputError, match=f"(?s)Missing:.*{missing}.*Expected in .*https://"):
        read(tmp_path / "nowhere")


def test_a_missing_image_is_named_before_training(tmp_path):
    (write_clothing1m(tmp_path) / "images/1/07/noisy_train7,77.jpg").unlink()
    with pytest.raises(InputError, match=r"Missing:\n.*noisy_train7,77\.jpg\nExpected"):
        read_clothing1m(tmp_path)


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("clothing1m/noisy_label_kv.txt", "images/a.jpg 3", "class number from 0 to 2"),
        ("clothing1m/clean_label_kv.txt", "images/a.jpg", "has the line 'images/a.jpg'"),
        ("clothing1m/noisy_train_key_list.txt", "images/a.jpg", "1 images that have no label"),
        ("food-101/meta/test.txt", "sushi/1", r"such as \['sushi'\]"),
        ("Food-101N_release/meta/verified_val.tsv", "apple_pie/k3.jpg\tyes", "1 or 0"),
        ("Food-101N_release/meta/verified_val.tsv", "apple_pie/k3.jpg\tabout 1", "1 or 0"),
    ],
)
def test_a_bad_line_is_quoted(tmp_path, name, line, message):
    write_clothing1m(tmp_path)
    write_food101n(tmp_path)
    with (tmp_path / name).open("a") as file:
        file.write(line)
    with pytest.raises(InputError, match=message):
        (read_clothing1m if name.startswith("clothing") else read_food101n)(tmp_path)


def test_an_animal_without_a_class_number_is_named(tmp_path):
    write_image(write_animal10n(tmp_path) / "training/10_a.jpg", 0)
    with pytest.raises(InputError, match=r"training/10_a\.jpg"):
        read_animal10n(tmp_path)


def test_clothing1m_keeps_the_subset_that_numpy_s_global_generator_draws(tmp_path):
    write_clothing1m(tmp_path)
    names = read_clothing1m(tmp_path).train_names
    np.random.seed(123)
    expected = {names[row] for label in range(3) for row in np.random.permutation(range(label, 12, 3))[:2]}
    record = read_clothing1m(tmp_path, rows_per_class=2, subset_seed=123, squash=True)
    check(record, [6, 3, 6], 224)
    assert set(record.train_names) == expected and record.rows_per_class is None


def test_clothing1m_squashes_as_torchvision_would_and_only_flips(tmp_path):
    folder = write_clothing1m(tmp_path)
    record = read_clothing1m(tmp_path, squash=True)
    path = folder / record.train_names[0]
    Image.fromarray(np.random.default_rng(0).integers(256, size=(600, 900, 3), dtype=np.uint8)).save(path)
    expected = functional.center_crop(Image.open(path).resize((256, 256), Image.Resampling.BICUBIC), 224)
    pixels = record.train.inputs[0]
    assert pixels.equal(functional.pil_to_tensor(expected))
    augmented = record.transform.augment(pixels.expand(8, -1, -1, -1), torch.manual_seed(0))
    assert all(each.equal(pixels) or each.equal(pixels.flip(2)) for each in augmented)
