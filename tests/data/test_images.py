import pickle
import struct
import zlib

import numpy as np
import pytest
import torch
from image_trees import write_image
from PIL import Image
from torch.utils.data import DataLoader

from plc_lightning.data.images import ImageFiles, open_image
from plc_lightning.errors import InputError


def transparent_palette():
    image = Image.new("P", (4, 4), 0)
    image.info["transparency"] = 0
    return image


@pytest.mark.parametrize(
    ("name", "image", "colour"),
    [
        ("grey.png", Image.new("L", (4, 4), 70), (70, 70, 70)),
        ("bits.png", Image.new("1", (4, 4), 1), (255, 255, 255)),
        ("deep.png", Image.new("I;16", (4, 4), 70 * 257), (70, 70, 70)),
        ("deep.pgm", Image.new("I;16", (4, 4), 70 * 257), (70, 70, 70)),
        ("deep.tif", Image.new("I;16B", (4, 4), 70 * 257), (70, 70, 70)),
        ("float.tif", Image.fromarray(np.array([[0.5, 0, 1]], np.float32)), (127, 127, 127)),
        ("palette.gif", Image.new("RGB", (4, 4), (255, 0, 0)).convert("P"), (255, 0, 0)),
        ("clear_palette.png", transparent_palette(), (255, 255, 255)),
        ("clear.png", Image.new("RGBA", (4, 4), (9, 9, 9, 0)), (255, 255, 255)),
        ("half.png", Image.new("LA", (4, 4), (0, 128)), (127, 127, 127)),
        ("print.tif", Image.new("CMYK", (4, 4), (255, 0, 0, 0)), (0, 255, 255)),
    ],
)
def test_every_kind_of_pixel_becomes_the_colour_a_viewer_shows(name, image, colour):
    image.save(name)
    assert open_image(name).getpixel((0, 0)) == colour


def test_exif_rotation_is_applied():
    image, exif = Image.new("RGB", (32, 16)), Image.Exif()
    image.paste("white", (0, 0, 16, 16))
    exif[0x0112] = 6  # Turn a quarter clockwise: the left half ends on top.
    image.save("photo.jpg", exif=exif)
    upright = open_image("photo.jpg")
    assert upright.size == (16, 32)
    assert upright.getpixel((8, 4))[0] > 240 > 15 > upright.getpixel((8, 28))[0]


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "bmp", "gif", "tif"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.6])
def test_a_truncated_file_is_named(tmp_path, suffix, kept):
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(InputError, match=f"cut.{suffix}"):
        open_image(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [12_500, 100_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    path = tmp_path / "huge.png"
    write_image(path, 0)
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"huge\.png has more than 150,000,000 pixels"):
        open_image(path)


def test_postscript_in_disguise_is_not_handed_to_an_interpreter():
    Image.new("RGB", (4, 4)).save("trick.jpg", format="EPS")
    with pytest.raises(InputError, match="not an image in a readable format"):
        open_image("trick.jpg")


def test_files_stream_through_workers_from_any_working_folder(tmp_path, monkeypatch):
    names = ["ab/1.png", "ac/猫.jpg", "ab/3.png"]
    for label, name in enumerate(names):
        write_image(tmp_path / name, label, size=(20 + 90 * label, 50))
    files = pickle.loads(pickle.dumps(ImageFiles(names, 16)))
    monkeypatch.chdir(tmp_path / "ab")
    (batch,) = DataLoader(files, batch_size=3, num_workers=1)
    assert (batch.shape, batch.dtype) == ((3, 3, 16, 16), torch.uint8)
    assert (batch.float().mean((1, 2, 3)) // 20).tolist() == [0, 1, 2]


def test_the_fingerprint_follows_names_and_sizes_but_not_the_root(tmp_path):
    def fingerprint(root):
        return ImageFiles(sorted((tmp_path / root).rglob("*.png")), 8).fingerprint()

    write_image(tmp_path / "old/cat/1.png", 0)
    write_image(tmp_path / "old/cow/1.png", 1)
    first = fingerprint("old")
    (tmp_path / "old").rename(tmp_path / "new")
    assert fingerprint("new") == first
    (tmp_path / "new/cow/1.png").rename(tmp_path / "new/cow/2.png")
    renamed = fingerprint("new")
    write_image(tmp_path / "new/cow/2.png", 1, size=(200, 200))
    assert len({first, renamed, fingerprint("new")}) == 3


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
def test_a_16_bit_file_shows_the_bits_that_it_uses(bits):
    Image.fromarray(np.linspace(0, 2**bits - 1, 1024).reshape(32, 32).astype(np.uint16)).save("a.png")
    assert len(np.unique(open_image("a.png"))) == 256


@pytest.mark.parametrize("ink", ["white", "black"])
def test_a_drawing_on_transparency_and_at_the_edge_is_seen(ink):
    image = Image.new("RGBA", (160, 40))
    image.paste(ink, (0, 0, 40, 40))
    image.save("a.png")
    pixels = ImageFiles(["a.png"], 16, whole=True)[0].int()
    assert (pixels[:, :, 1] - pixels[:, :, -1]).abs().min() == 255
