"""Which pairs of rows are copies, going by their features, their text or their pictures."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist

from plc_lightning.correction.equal_rows import as_pairs, equal_features, first_equal
from plc_lightning.correction.graph import Graph
from plc_lightning.data.images import open_image
from plc_lightning.errors import InputError

#: (2, P) row numbers.
Pairs = np.ndarray

#: A copy's distance is measured against that of the row's neighbour of this rank.
REFERENCE_RANK = 8
#: The most that a copy's distance may be, as a share of that reference.
FEATURE_RATIO, TEXT_RATIO, IMAGE_RATIO = 0.33, 0.4, 0.4
#: The most that it may be at all: a share of the characters, and a distance between unit vectors.
MAX_TEXT_DISTANCE, MAX_IMAGE_DISTANCE = 0.15, 0.3
#: Of a longer text, the start and the end are compared.
COMPARED_CHARACTERS = 2_000
#: In a text of up to this many words, one other word makes another text.
SHORT_TEXT_WORDS = 12
THUMBNAIL_SIDE = 12


def feature_pairs(near: Graph, blocks: Sequence[np.ndarray]) -> Pairs:
    """Equal rows, and rows closer than chance would put any two in the whole data set."""
    rows, first = len(near.indices), equal_features(blocks)
    if first is None:
        return np.empty((2, 0), np.int64)
    # The search cannot tell smaller distances apart.
    distances = _distinct_distances(near.indices, near.distances.clip(min=5e-4), first)
    # Points of d dimensions fall within a share r of the reference distance with a chance of about r^d.
    nearest = np.sort(distances, axis=1)[:, :REFERENCE_RANK]
    nearest = nearest[np.isfinite(nearest).all(1)]
    if nearest.shape[1] < REFERENCE_RANK or not len(nearest):
        return as_pairs(first)
    inverse_dimension = np.quantile(np.log(nearest[:, -1:] / nearest[:, 1:-1]).mean(1), 0.9)
    ratio = min(FEATURE_RATIO, (0.1 / (rows * REFERENCE_RANK)) ** inverse_dimension)
    return np.hstack([as_pairs(first), _close_pairs(near.indices, distances, ratio, np.inf)])


def text_pairs(near: Graph, texts: Sequence[str]) -> Pairs:
    """Texts that differ in case, spacing, accents, punctuation, or a few slips of the keys."""
    plain = [_plain(text) for text in texts]
    first = first_equal(plain)
    half = COMPARED_CHARACTERS // 2
    compared = np.array([text[:half] + text[half:][-half:] for text in plain], dtype=object)
    indices = near.indices[:, : 2 * REFERENCE_RANK]
    edits = [cpdist(compared, compared[other], scorer=Indel.normalized_distance) for other in indices.T]
    distances = _distinct_distances(indices, np.stack(edits, 1), first)
    pairs = _close_pairs(indices, distances, TEXT_RATIO, MAX_TEXT_DISTANCE)
    uses = Counter(word for row in np.unique(first) for word in set(plain[row].split()))
    kept = [not _swaps_a_word(plain[one], plain[other], uses) for one, other in pairs.T]
    return np.hstack([as_pairs(first), pairs[:, np.array(kept, bool)]])


def image_pairs(paths: Sequence[str | Path]) -> Pairs:
    """Pictures that differ in size, compression, brightness or contrast."""
    with ThreadPoolExecutor() as threads:
        thumbnails = list(threads.map(_thumbnail, paths))
    readable = np.flatnonzero([thumbnail is not None for thumbnail in thumbnails])
    if len(readable) < 2:
        return np.empty((2, 0), np.int64)
    pixels = np.stack([thumbnail for thumbnail in thumbnails if thumbnail is not None])
    first = first_equal(thumbnail.tobytes() for thumbnail in pixels)
    points = pixels - pixels.mean(1, keepdims=True, dtype=np.float32)
    points /= np.linalg.norm(points, axis=1, keepdims=True).clip(min=1)
    near = Graph.of(points, 2 * REFERENCE_RANK)
    distances = _distinct_distances(near.indices, near.distances, first)
    pairs = _close_pairs(near.indices, distances, IMAGE_RATIO, MAX_IMAGE_DISTANCE)
    return readable[np.hstack([as_pairs(first), pairs])]


def _distinct_distances(indices: np.ndarray, distances: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Infinite for a neighbour that equals the row or another neighbour, so that each counts once."""
    order = first[indices].argsort(axis=1, kind="stable")
    in_order = np.take_along_axis(first[indices], order, 1)
    repeated = np.empty(indices.shape, bool)
    np.put_along_axis(repeated, order, np.diff(in_order, prepend=-1) == 0, 1)
    return np.where(repeated | (first[indices] == first[:, None]), np.inf, distances)


def _close_pairs(indices: np.ndarray, distances: np.ndarray, ratio: float, limit: float) -> Pairs:
    reference = np.sort(distances, axis=1)[:, min(REFERENCE_RANK, distances.shape[1]) - 1]
    known = np.isfinite(reference)
    reference = np.where(known, reference, np.median(reference[known]) if known.any() else limit / ratio)
    # The smaller of the two: a remote row is not a copy of the crowd that is nearest to it.
    allowed = np.minimum(ratio * np.minimum(reference[:, None], reference[indices]), limit)
    rows, places = np.nonzero(distances < allowed)
    return np.stack([rows, indices[rows, places]])


def _plain(text: str) -> str:
    """Lower case, without Latin accents or punctuation. Symbols, such as emoji, stay."""
    letters = re.sub(r"[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", text).casefold())
    return " ".join(re.sub(r"[!\"(),./:;?\[\\\]_\-\u2010-\u2027、。]", " ", letters).split()) or text.strip()


def _swaps_a_word(one: str, other: str, uses: Counter[str]) -> bool:
    """Iran for Iraq is no slip of the keys: both words occur elsewhere too. Nor is another number."""
    words, others = set(one.split()), set(other.split())
    return len(words) <= SHORT_TEXT_WORDS and all(
        any(uses[word] > 1 or word.isdigit() for word in own) for own in (words - others, others - words)
    )


def _thumbnail(path: str | Path) -> np.ndarray | None:
    try:
        image = open_image(path, at_least=8 * THUMBNAIL_SIDE)
    except InputError:
        return None
    return np.asarray(image.resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BILINEAR)).ravel()
