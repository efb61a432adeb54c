"""Read image files as people have them, and stream many of them from disk."""

import hashlib
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median_low
from typing import Self

import numpy as np
import torch
from PIL import Image, UnidentifiedImageError
from torch import Tensor
from torch.utils.data import Dataset

from plc_lightning.data.pictures import FORMATS, as_shown, readable_formats, square, squashed_square
from plc_lightning.errors import InputError, require

#: Larger images are refused from their header, before any pixel is decoded.
MAX_PIXELS = 150_000_000


def open_image(path: str | Path, at_least: int | None = None, whole: bool = True) -> Image.Image:
    """The picture in a file, as `as_shown` gives it."""
    with _opened(path) as image:
        return as_shown(image, at_least, whole)


def shorter_side(path: str | Path) -> int:
    """An image's shorter side in pixels, from its header alone."""
    with _opened(path) as image:
        return min(image.size)


def typical_side(paths: Sequence[str | Path]) -> int:
    """The median shorter side of about a hundred of the images. 0 if none can be read."""
    sides = []
    for path in paths[:: max(1, len(paths) // 100)]:
        with suppress(InputError):
            sides.append(shorter_side(path))
    return median_low(sides or [0])


def unreadable_headers(paths: Sequence[str | Path]) -> dict[int, str]:
    """By row, why a file is no image. Much faster than decoding, which may still find damage."""
    faults = {}
    for row, path in enumerate(paths):
        try:
            shorter_side(path)
        except InputError as error:
            faults[row] = str(error)
    return faults


def square_pixels(image: Image.Image, size: int, whole: bool = True) -> Tensor:
    """A file's pixels, as `square` gives them."""
    return torch.from_numpy(square(image, size, whole))


@contextmanager
def _opened(path: str | Path) -> Iterator[Image.Image]:
    too_large = f"{path} has more than {MAX_PIXELS:,} pixels, the limit. Scale it down."
    try:
        with Image.open(path, formats=readable_formats()) as image:
            require(image.width * image.height <= MAX_PIXELS, too_large)
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(too_large) from error
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check the path.") from error
    except UnidentifiedImageError as error:
        raise InputError(
            f"{path} is not an image in a readable format ({', '.join(FORMATS)}). Convert or remove it."
        ) from error
    except Exception as error:  # Pillow's decoders raise many kinds for a damaged file.
        raise InputError(f"{path} cannot be read ({error}). Replace or remove it.") from error


class ImageFiles(Dataset):
    """Item i is file i as uint8 (3, size, size): its central square, or the `whole` of it."""

    def __init__(self, paths: Iterable[str | Path], size: int, whole: bool = False) -> None:
        here = f"{Path.cwd()}{os.sep}"
        names = [os.fsencode(os.path.join(here, path)) for path in paths]  # noqa: PTH118 (Path is 5× slower)
        shared = os.path.commonprefix(names) or b""  # noqa: RUF071 (cut back to a whole folder below)
        self.size, self.whole = size, whole
        self._root = shared[: shared.rfind(os.fsencode(os.sep)) + 1]
        # One buffer: each forked worker would end up with its own copy of a list of a million strings.
        self._names = b"".join(name[len(self._root) :] for name in names)
        self._bounds = np.cumsum([0, *(len(name) - len(self._root) for name in names)])

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, index: int) -> Tensor:
        return square_pixels(open_image(self.path(index), self.size, self.whole), self.size, self.whole)

    def path(self, index: int) -> str:
        index = range(len(self))[index]
        return os.fsdecode(self._root + self._names[self._bounds[index] : self._bounds[index + 1]])

    @property
    def paths(self) -> list[str]:
        return [*map(self.path, range(len(self)))]

    def take(self, rows: Iterable[int]) -> Self:
        return type(self)(map(self.path, rows), self.size, self.whole)

    def fingerprint(self, of_files: Callable[[list[str]], bytes] | None = None) -> str:
        """A hash that changes with the files' names, order or content, but not when their common folder
        moves.
        """
        content = (of_files or checksums)(self.paths)
        return hashlib.sha256(self._names + self._bounds.tobytes() + content).hexdigest()


def checksums(paths: list[str]) -> bytes:
    def of_part(part: list[str]) -> bytes:
        return np.array([zlib.crc32(Path(path).read_bytes()) for path in part], "<u4").tobytes()

    with ThreadPoolExecutor() as threads:
        return b"".join(
            threads.map(of_part, (paths[start : start + 256] for start in range(0, len(paths), 256)))
        )


class SquashedImages(ImageFiles):
    """Item i is uint8 (3, size, size): the centre of file i, once squashed to a square 8/7 that size.

    The authors of PLC prepare the images of Clothing1M so.
    For a size of 224 the square is 256 × 256, whatever the picture's own proportions.
    """

    def __getitem__(self, index: int) -> Tensor:
        return torch.from_numpy(squashed_square(open_image(self.path(index)), self.size))
