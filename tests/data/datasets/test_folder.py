import re

import pytest
from image_trees import pictured_labels, write_class_folders, write_image

from plc_lightning.data.datasets.folder import read_folder
from plc_lightning.data.files.image_folders import ImageTree, list_image_tree
from plc_lightning.errors import InputError


def tree(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def test_images_are_found_at_any_depth_and_litter_is_not(tmp_path):
    images = ["007/a.JPG", "7/2020/b.png", "NA/c.Jpeg", "train/d.webp"]
    litter = [
        ".DS_Store",
        "7/Thumbs.db",
        "7/._b.png",
        "__MACOSX/7/b.png",
        ".cache/x.png",
        "notes.txt",
        "7/png",
    ]
    assert list_image_tree(tree(tmp_path, images + litter)) == ImageTree(
        images, ["007", "7", "NA", "train"], None
    )


def test_links_are_followed_but_not_in_circles(tmp_path):
    root = tree(tmp_path, ["set/cat/1.png", "elsewhere/1.png"]) / "set"
    (root / "dog").symlink_to(tmp_path / "elsewhere")
    (root / "cat/loop").symlink_to(root)
    assert list_image_tree(root).paths == ["cat/1.png", "dog/1.png"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["Train/cat/1.png", "val/cat/1.png"], "only one class folder, cat.*Train/cat"),
        (["train/1.png", "val/1.png"], "have no class folders"),
        (["train/cat/1.png", "testing/1.png", "unlabelled/1.png"], "splits, not classes"),
        (["cat/notes.txt"], "holds no images"),
        (["cat/1.png", "dog/1.png", "stray.png"], r"outside any class folder \(stray.png\)"),
        (["photos/cat/1.png", "photos/dog/1.png"], "only one class folder, photos"),
        ([], "is not a folder"),
    ],
)
def test_other_layouts_are_explained(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        list_image_tree(tree(tmp_path / "set", names))


def test_labels_and_names_stay_with_their_images(tmp_path):
    record = read_folder(write_class_folders(tmp_path), size=16)
    assert record.classes == ("cat", "dog", "猫")
    for split, rows in [(record.train, 24), (record.val, 3), (record.test, 3)]:
        assert pictured_labels(split) == split.labels.tolist()
        assert len(split.labels) == rows
    assert [str(tmp_path / name) for name in record.train_names] == [
        *map(record.train.inputs.path, range(24))
    ]
    assert record.transform(record.train.inputs[0][None]).shape == (1, 3, 16, 16)


def test_all_files_that_are_no_images_are_named_before_training(tmp_path, caplog):
    record = read_folder(tree(write_class_folders(tmp_path), ["cat/empty.png", "dog/phone.HEIC"]))
    assert re.search(r"(?s)Left out 2 rows.*empty\.png.*phone\.HEIC", caplog.text)
    assert sum(len(split.labels) for split in record.splits.values()) == 30


def test_images_are_mirrored_only_when_asked(tmp_path):
    root = write_class_folders(tmp_path)
    assert not read_folder(root).transform.flip and read_folder(root, flip=True).transform.flip


def test_two_folders_that_differ_by_letter_case_are_two_classes(tmp_path):
    root = write_class_folders(tmp_path)
    (root / "dog").rename(root / "Cat")
    assert set(read_folder(root).classes) == {"cat", "Cat", "猫"}


def test_split_folders_are_the_splits_and_a_missing_one_is_drawn(tmp_path):
    for split in ("Train", "test"):
        write_class_folders(tmp_path / split)
    write_image(tmp_path / "test/unlabelled.png", 0)
    record = read_folder(tmp_path, size=16, clean="test")
    assert [len(split.labels) for split in record.splits.values()] == [27, 3, 30]
    assert all("/test/" in record.test.inputs.path(row) for row in range(30))
    assert pictured_labels(record.test) == record.test.labels.tolist()
    assert (record.train_is_clean, record.val_is_clean, record.test_is_clean) == (False, False, True)
