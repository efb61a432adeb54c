import shutil

import pytest
import torch
from image_trees import write_class_folders, write_image
from PIL import Image
from tiny_encoders import write_dinov2, write_text_encoder, write_timm_resnet

from plc_lightning.data.datasets.folder import read_folder
from plc_lightning.data.datasets.frozen_features import with_encoded_images
from plc_lightning.data.embeddings import feature_cache
from plc_lightning.data.embeddings.encoders import ImageEncoder
from plc_lightning.data.embeddings.encoding import encode_images, encode_pixels, encode_texts
from plc_lightning.data.record import DataRecord, Split
from plc_lightning.errors import InputError

pytestmark = pytest.mark.slow  # transformers takes ten seconds to import.


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return write_dinov2(tmp_path_factory.mktemp("dinov2"))


@pytest.fixture
def paths(tmp_path):
    for label in range(10):
        write_image(tmp_path / f"{label}.png", label)
    return [tmp_path / f"{label}.png" for label in range(10)]


@pytest.fixture(autouse=True)
def batches(own_folders, tmp_path, monkeypatch):
    """Starts from an empty cache, and records the size of each batch that reaches an image encoder."""
    monkeypatch.setenv("PLC_CACHE", str(tmp_path / ".cache"))
    sizes, encode = [], ImageEncoder.__call__
    monkeypatch.setattr(ImageEncoder, "__call__", lambda self, x: sizes.append(len(x)) or encode(self, x))
    return sizes


def test_cached_rows_are_found_by_content_without_loading_the_model(tmp_path, paths, encoder, monkeypatch):
    first, _ = encode_images(paths, encoder)
    assert (first.shape, first.dtype, len(first.unique(dim=0))) == ((10, 16), torch.float32, 10)
    monkeypatch.delattr(ImageEncoder, "network")
    moved = paths[3].rename(tmp_path / "moved.png")
    again, _ = encode_images([paths[7], moved, paths[7]], shutil.copytree(encoder, tmp_path / "copy"))
    assert torch.equal(again, first[[7, 3, 7]])


def test_new_content_or_another_encoder_is_encoded_anew(tmp_path, paths, encoder, batches):
    encode_images(paths, encoder)
    write_image(paths[0], 11)
    encode_images(paths, encoder)
    assert sum(batches) == 11
    encode_images(paths, write_timm_resnet(tmp_path / "resnet"))
    assert sum(batches) == 21


def test_an_interrupted_pass_continues_and_a_damaged_chunk_is_redone(tmp_path, monkeypatch):
    monkeypatch.setattr(feature_cache, "CHUNK_ROWS", 4)
    keys, seen = [bytes([row] + [0] * 15) for row in range(10)], []

    def encode(rows):
        seen.append(rows)
        if len(seen) == 2:
            raise KeyboardInterrupt
        return {row: torch.tensor([float(row)]) for row in rows}

    with pytest.raises(KeyboardInterrupt):
        feature_cache.cached_features("test", keys, encode, "row")
    (first_chunk,) = tmp_path.rglob("chunk-*")
    feature_cache.cached_features("test", keys, encode, "row")
    first_chunk.write_bytes(first_chunk.read_bytes()[:100])
    assert feature_cache.cached_features("test", keys, encode, "row").flatten().tolist() == list(range(10))
    assert seen[2:] == [[4, 5, 6, 7], [8, 9], [0, 1, 2, 3]]


def test_each_unreadable_image_is_named_and_the_rest_are_encoded(paths, encoder):
    paths[0].write_bytes(b"")
    paths[4].write_bytes(b"")
    paths[5].unlink()
    features, unreadable = encode_images(paths, encoder)
    assert list(unreadable) == [0, 4, 5] == (features == 0).all(1).nonzero().flatten().tolist()
    assert all(f"{row}.png" in message for row, message in unreadable.items())
    with pytest.raises(InputError, match="None of the 1 images"):
        encode_images(paths[:1], encoder)


def test_grey_tensors_and_files_of_the_same_pictures_agree(paths, encoder):
    grey = (20 * torch.arange(10) + 10).byte().view(10, 1, 1, 1).expand(10, 1, 28, 28)
    for path, pixels in zip(paths, grey, strict=True):
        Image.fromarray(pixels[0].contiguous().numpy()).save(path)
    split = Split(grey, torch.zeros(10))
    record = with_encoded_images(DataRecord(("a",), split, test=split), str(encoder))
    assert record.val is None
    torch.testing.assert_close(encode_pixels(grey, encoder), encode_images(paths, encoder)[0])
    with pytest.raises(InputError, match="needs images"):
        with_encoded_images(record, encoder)


def test_a_record_of_files_keeps_all_but_its_pixels(tmp_path, encoder):
    images = read_folder(write_class_folders(tmp_path / "set"))
    record = with_encoded_images(images, str(encoder))
    assert [split.inputs.shape for split in (record.train, record.val)] == [(24, 16), (3, 16)]
    assert (record.transform, record.train_names) == (None, images.train_names)
    assert torch.equal(record.val.rows, images.val.rows)


def test_texts_come_back_in_their_order(tmp_path):
    encoder = write_text_encoder(tmp_path / "text")
    texts = ["the dog " * 2000, "cat", "", "the dog", "cat"]
    features = encode_texts(texts, encoder)
    assert len(features.unique(dim=0)) == 4
    assert torch.equal(features, torch.cat([encode_texts([text], encoder) for text in texts]))
