"""From an opened image to pixels. It imports nothing of this package: `plc-export` ships it with a model."""

import numpy as np
from PIL import Image, ImageOps

# Pillow goes by content, not suffix, and hands some other formats (EPS) to an outside program.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")


def readable_formats() -> list[str]:
    Image.init()
    return [name for name in FORMATS if name in Image.OPEN]


def as_shown(image: Image.Image, at_least: int | None = None) -> Image.Image:
    """The picture as a viewer shows it, in RGB: upright, on white where transparent, first frame only.

    With `at_least`, a large JPEG is decoded several times faster, to no less than that many pixels a side.
    """
    if at_least:
        image.draft("RGB", (at_least, at_least))
    return _to_rgb(ImageOps.exif_transpose(image))


def central_square(image: Image.Image, size: int) -> np.ndarray:
    """Of an RGB image, resized (bicubic) to uint8 (3, size, size)."""
    return np.array(ImageOps.fit(image, (size, size), Image.Resampling.BICUBIC)).transpose(2, 0, 1).copy()


def squashed_square(image: Image.Image, size: int) -> np.ndarray:
    """uint8 (3, size, size): the centre of an RGB image, once it is squashed to a square 8/7 that size."""
    side = size * 8 // 7
    centre = slice((side - size) // 2, (side + size) // 2)
    square = np.array(image.resize((side, side), Image.Resampling.BICUBIC))
    return square[centre, centre].transpose(2, 0, 1).copy()


def _to_rgb(image: Image.Image) -> Image.Image:
    # Pillow's own conversion clips deep greys at 255, which turns most of them white.
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    elif image.mode == "F":
        values = np.nan_to_num(np.asarray(image), posinf=0, neginf=0)
        image = Image.fromarray(((values - values.min()) / (np.ptp(values) or 1) * 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
