"""Copies as they come about: pictures resized and recompressed, and texts typed again."""

import string
from pathlib import Path

import numpy as np
from PIL import Image
from public_sets import images, real_noise

SHARE = 0.02


def image_files(name: str, rows: int, folder: Path, seed: int = 0) -> tuple[list[Path], np.ndarray]:
    """The first `rows` images and then their copies, with each file's original row."""
    random = np.random.default_rng(seed)
    originals = _originals(rows, random)
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{row}.{'png' if row < rows else 'jpg'}" for row in range(len(originals))]
    for path, original in zip(paths, originals, strict=True):
        picture = Image.fromarray(images(name)[0][original])
        if path.suffix == ".jpg":
            side = round(picture.width * random.uniform(0.75, 2))
            picture = picture.resize((side, side), random.choice([Image.BILINEAR, Image.LANCZOS]))
            picture.save(path, quality=int(random.integers(50, 91)))
        else:
            picture.save(path)
    return paths, originals


def texts(name: str, rows: int, seed: int = 0) -> tuple[list[str], np.ndarray]:
    random = np.random.default_rng(seed)
    originals, written = _originals(rows, random), real_noise(name).text.tolist()[:rows]
    return written + [retyped(written[row], random) for row in originals[rows:]], originals


def retyped(text: str, random: np.random.Generator) -> str:
    """A slip for each 50 characters, and perhaps another case, no punctuation, or a word left out."""
    letters = list(text)
    for place in sorted(random.integers(len(text) - 1, size=1 + len(text) // 50), reverse=True):
        pair, stray = letters[place : place + 2], random.choice(list(string.ascii_lowercase))
        slips = [pair[::-1], pair[1:], [stray, *pair], [stray, *pair[1:]]]
        letters[place : place + 2] = slips[random.integers(len(slips))]
    text = "".join(letters)
    text = text.lower() if random.random() < 0.5 else text
    words = (text.translate(str.maketrans("", "", ",.;:'\"")) if random.random() < 0.5 else text).split()
    if len(words) > 15 and random.random() < 0.5:
        del words[random.integers(len(words))]
    return " ".join(words)


def _originals(rows: int, random: np.random.Generator) -> np.ndarray:
    return np.r_[np.arange(rows), random.choice(rows, round(SHARE * rows), replace=False)]
