"""Small pictures for the review page, sized so that the page stays small enough to open."""

import io
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from tqdm import tqdm

from plc_lightning.cores import usable_cores
from plc_lightning.errors import InputError

THUMBNAIL_SIDE, SMALLEST_SIDE = 160, 48
#: So many rows get the full size. The others share PIXEL_BUDGET.
FULL_SIZE_ROWS = 2_500
PIXEL_BUDGET = 200_000_000
MAX_THUMBNAILS = 100_000
#: The mean difference of two thumbnails, of 255, that compression alone may make.
SAME_PICTURE = 4


def make_thumbnails(paths: Sequence[str], rows: list[int]) -> dict[int, bytes]:
    """WebP pictures of `rows`, by row. Give the rows as `rows_by_need` orders them: the first are larger."""
    rows = rows[:MAX_THUMBNAILS]
    with ThreadPoolExecutor(usable_cores()) as threads:
        made = threads.map(thumbnail, [paths[row] for row in rows], thumbnail_sides(len(rows)))
        pictures = tqdm(made, "Thumbnails", len(rows), unit="image", delay=2, leave=False, disable=None)
        return {row: picture for row, picture in zip(rows, pictures, strict=True) if picture}


def thumbnail_sides(count: int) -> list[int]:
    small = min(THUMBNAIL_SIDE, max(SMALLEST_SIDE, math.isqrt(PIXEL_BUDGET // max(1, count))))
    return [THUMBNAIL_SIDE if place < FULL_SIZE_ROWS else small for place in range(count)]


def thumbnail(path: str, side: int) -> bytes:
    from plc_lightning.data.images import open_image  # Only a first round on images needs it.

    try:
        image = open_image(path, at_least=side)
    except InputError:
        return b""  # The row was judged by stored features, or its file has gone since.
    image.thumbnail((side, side))
    file = io.BytesIO()
    # A tiny picture is shown enlarged, and so are the flaws of its compression.
    image.save(file, "WEBP", quality=88 if max(image.size) < SMALLEST_SIDE else 65, method=1)
    return file.getvalue()


def shows_file(picture: bytes, path: str) -> bool | None:
    """Whether a thumbnail was made from this image. None if the image cannot be read."""
    from PIL import Image

    with Image.open(io.BytesIO(picture)) as old:
        if not (new := thumbnail(path, max(old.size))):
            return None
        pixels = [
            np.asarray(each.convert("RGB").resize((16, 16)), float)
            for each in (old, Image.open(io.BytesIO(new)))
        ]
    return bool(np.abs(pixels[0] - pixels[1]).mean() < SAME_PICTURE)
