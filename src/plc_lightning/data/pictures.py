"""From an opened image to pixels. It imports nothing of this package: `plc-export` ships it with a model."""

import numpy as np
from PIL import Image, ImageOps, ImageStat

# Pillow goes by content, not suffix, and hands some other formats (EPS) to an outside program.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
#: The bits that cameras and scanners fill of a 16-bit file.
DEPTHS = (8, 10, 12, 14, 16)
#: Of 255: a drawing this light would hardly show on white.
LIGHT = 200


def readable_formats() -> list[str]:
    Image.init()
    return [name for name in FORMATS if name in Image.OPEN]


def as_shown(image: Image.Image, at_least: int | None = None, whole: bool = True) -> Image.Image:
    """The picture as a viewer shows it, in RGB: upright, first frame only.

    With `at_least`, a large JPEG is decoded several times faster, to no less than that many pixels a side.
    With `whole`, no content is lost: a light drawing lies on black, and 12 bits are not taken for 16.
    """
    if at_least:
        image.draft("RGB", (at_least, at_least))
    return _to_rgb(ImageOps.exif_transpose(image), whole)


def square(image: Image.Image, size: int, whole: bool = True) -> np.ndarray:
    """An RGB image, or unless `whole` its central square, resized (bicubic) to uint8 (3, size, size)."""
    resize = Image.Image.resize if whole else ImageOps.fit
    return np.array(resize(image, (size, size), Image.Resampling.BICUBIC)).transpose(2, 0, 1).copy()


def squashed_square(image: Image.Image, size: int) -> np.ndarray:
    """uint8 (3, size, size): the centre of an RGB image, once it is squashed to a square 8/7 that size."""
    side = size * 8 // 7
    centre = slice((side - size) // 2, (side + size) // 2)
    return square(image, side)[:, centre, centre].copy()


def _to_rgb(image: Image.Image, whole: bool) -> Image.Image:
    # Pillow's own conversion clips deep greys at 255, which turns most of them white.
    if image.mode.startswith("I"):
        values = np.asarray(image).clip(0, 65535)
        bits = next(bits for bits in (DEPTHS if whole else DEPTHS[-1:]) if values.max() < 2**bits)
        image = Image.fromarray((values >> (bits - 8)).astype(np.uint8))
    elif image.mode == "F":
        values = np.nan_to_num(np.asarray(image), posinf=0, neginf=0)
        image = Image.fromarray(((values - values.min()) / (np.ptp(values) or 1) * 255).astype(np.uint8))
    if image.has_transparency_data:
        image = image.convert("RGBA")
        drawn = ImageStat.Stat(image.convert("L"), image.getchannel("A"))
        is_light = whole and drawn.count[0] and drawn.mean[0] > LIGHT
        image = Image.alpha_composite(Image.new("RGBA", image.size, "black" if is_light else "white"), image)
    return image.convert("RGB")
