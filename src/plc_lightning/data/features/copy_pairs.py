"""Which pairs of rows are copies, going by their features, their text or their pictures.

With `whole_sets=False`, each function gives the pairs by which earlier runs drew their splits.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist

from plc_lightning.correction.equal_rows import as_pairs, equal_features, first_equal, linked_groups
from plc_lightning.correction.graph import Graph
from plc_lightning.correction.neighbours import nearest_rows
from plc_lightning.data.images import open_image
from plc_lightning.errors import InputError

#: (2, P) row numbers.
Pairs = np.ndarray
#: The distances between two lists of rows, place by place.
Measure = Callable[[np.ndarray, np.ndarray], np.ndarray]

#: A copy's distance is measured against that of the row's neighbour of this rank.
REFERENCE_RANK = 8
#: The most that a copy's distance may be, as a share of that reference.
FEATURE_RATIO, TEXT_RATIO, IMAGE_RATIO = 0.33, 0.4, 0.4
#: The most that it may be at all: a share of the characters, and a distance between unit vectors.
MAX_TEXT_DISTANCE, MAX_IMAGE_DISTANCE = 0.15, 0.3
#: A set of more rows may be a class or a template, and must be tighter in proportion to its size.
FEATURE_SET_ROWS, SET_ROWS = 4, 8
#: A set ends where the next neighbour is farther by the first factor. By the second, it surely does.
LEAST_JUMP, SURE_JUMP = 2.0, 10.0
#: The search cannot tell smaller distances apart.
LEAST_DISTANCE = 5e-4
#: The data's dimension is measured on about so many rows beside the sets.
SAMPLE_ROWS = 500
#: Of a longer text, the start and the end are compared.
COMPARED_CHARACTERS = 2_000
#: In a text of up to this many words, one other word makes another text.
SHORT_TEXT_WORDS = 12
THUMBNAIL_SIDE = 12


def feature_pairs(near: Graph, blocks: Sequence[np.ndarray], whole_sets: bool = True) -> Pairs:
    """Equal rows, and rows closer than chance would put any two in the whole data set."""
    rows, first = len(near.indices), equal_features(blocks)
    if first is None:
        return np.empty((2, 0), np.int64)
    distances = _distinct_distances(near.indices, near.distances.clip(min=LEAST_DISTANCE), first)
    ratio = _ratio_beyond_chance(np.sort(distances, axis=1)[:, :REFERENCE_RANK], rows, np.array(2))
    pairs = [as_pairs(first)]
    if ratio > 0:
        pairs.append(_close_pairs(near.indices, distances, float(ratio), np.inf))
    if whole_sets:
        # The points have a mean squared length of 1, so two rows are about √2 apart.
        sets = _Sets(near, distances, first, _euclidean(near.points), FEATURE_RATIO * 2**0.5)
        ratios = _ratio_beyond_chance(sets.apart, sets.cases, sets.sizes)
        pairs.append(sets.pairs(np.minimum(ratios, FEATURE_RATIO * FEATURE_SET_ROWS / sets.sizes)))
    return np.hstack(pairs)


def text_pairs(near: Graph, texts: Sequence[str], whole_sets: bool = True) -> Pairs:
    """Texts that differ in case, spacing, accents, punctuation, or a few slips of the keys."""
    plain = [_plain(text) for text in texts]
    first = first_equal(plain)
    half = COMPARED_CHARACTERS // 2
    compared = np.array([text[:half] + text[half:][-half:] for text in plain], dtype=object)

    def edits(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        return cpdist(compared[rows], compared[others], scorer=Indel.normalized_distance)

    indices, every = near.indices[:, : 2 * REFERENCE_RANK], np.arange(len(plain))
    distances = _distinct_distances(indices, np.stack([edits(every, other) for other in indices.T], 1), first)
    pairs = _close_pairs(indices, distances, TEXT_RATIO, MAX_TEXT_DISTANCE)
    if whole_sets:
        # Two slips are twice as far as one, and that jump ends no set.
        sets = _Sets(near, distances.clip(min=MAX_TEXT_DISTANCE / 4), first, edits, MAX_TEXT_DISTANCE)
        pairs = np.hstack([pairs, sets.pairs(TEXT_RATIO * np.minimum(1, SET_ROWS / sets.sizes))])
    uses = Counter(word for row in np.unique(first) for word in set(plain[row].split()))
    kept = [not _swaps_a_word(plain[one], plain[other], uses, whole_sets) for one, other in pairs.T]
    return np.hstack([as_pairs(first), pairs[:, np.array(kept, bool)]])


def image_pairs(paths: Sequence[str | Path], whole_sets: bool = True) -> Pairs:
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
    if whole_sets:
        sets = _Sets(near, distances, first, _euclidean(points), MAX_IMAGE_DISTANCE)
        pairs = np.hstack([pairs, sets.pairs(IMAGE_RATIO * np.minimum(1, SET_ROWS / sets.sizes))])
    return readable[np.hstack([as_pairs(first), pairs])]


class _Sets:
    """Sets of rows that may be copies. They are each other's neighbours, so those make no yardstick.

    Each set, no wider than `limit`, is taken as one case, and its nearest other cases are sought anew.

    Attributes:
        sizes: (sets,) the distinct rows in each.
        cases: The number of sets and of distinct rows in none.
        apart: The sorted distances to the nearest other cases: of each set, and then of a sample of cases.
    """

    def __init__(
        self, near: Graph, distances: np.ndarray, first: np.ndarray, measure: Measure, limit: float
    ) -> None:
        every, indices = np.arange(len(first)), near.indices[:, : distances.shape[1]]
        reach = np.minimum(_reach(distances), limit)
        rows, places = np.nonzero(distances < np.minimum(reach[:, None], reach[indices]))
        self._links = np.stack([rows, indices[rows, places]])
        self._group = linked_groups(len(first), self._links, as_pairs(first))
        heads = np.unique(self._group, return_index=True)[1]
        sizes = np.bincount(self._group[first == every])
        members, widths = np.flatnonzero(sizes[self._group] > 1), np.zeros(len(heads))
        np.maximum.at(widths, self._group[members], measure(members, heads[self._group[members]]))
        is_set = (sizes > 1) & (widths < limit)
        cases = np.unique(np.where(is_set[self._group], heads[self._group], first))
        # Pairs alone need no second search, and a few cases may be a few classes.
        is_set &= (sizes[is_set] > 2).any() and len(cases) > REFERENCE_RANK
        self._sets, self._widths = np.flatnonzero(is_set), widths[is_set]
        self.sizes, self.cases, self.apart = sizes[is_set], len(cases), np.empty((0, REFERENCE_RANK))
        if is_set.any():
            sample = np.arange(0, len(cases), len(cases) // SAMPLE_ROWS + 1)
            asking = np.r_[np.searchsorted(cases, heads[is_set]), sample]
            points = torch.from_numpy(near.points[cases])
            found = cases[nearest_rows(points, REFERENCE_RANK, rows=torch.from_numpy(asking)).numpy()]
            self.apart = np.sort(np.stack([measure(cases[asking], each) for each in found.T], 1), axis=1)

    def pairs(self, ratios: np.ndarray) -> Pairs:
        """The links of each set that is narrower than its share, in `ratios`, of its reference distance."""
        is_tight = self._widths < ratios * self.apart[: len(self._sets), -1]
        return self._links[:, np.isin(self._group[self._links[0]], self._sets[is_tight])]


def _reach(distances: np.ndarray) -> np.ndarray:
    """(rows,) a distance within the jump that ends each row's set. Without one, past all neighbours."""
    nearest = np.sort(distances, axis=1).clip(min=LEAST_DISTANCE)
    farthest = np.where(np.isfinite(nearest), nearest, 0).max(1, keepdims=True)
    nearest = np.hstack([np.minimum(nearest, farthest), farthest])[:, ::-1].clip(min=LEAST_DISTANCE)
    jumps = np.minimum(nearest[:, :-1] / nearest[:, 1:], SURE_JUMP)
    before = np.take_along_axis(nearest[:, 1:], jumps.argmax(1)[:, None], 1)
    return LEAST_JUMP * np.where(jumps.max(1) >= LEAST_JUMP, before[:, 0], farthest[:, 0])


def _ratio_beyond_chance(nearest: np.ndarray, rows: int, sizes: np.ndarray) -> np.ndarray:
    """The share of the reference distance within which chance seldom puts sets of these `sizes`.

    `nearest` holds rows' sorted distances, up to the reference.
    """
    nearest = nearest[np.isfinite(nearest).all(1)]
    if nearest.shape[1] < REFERENCE_RANK or not len(nearest):
        return np.zeros(sizes.shape)
    # Points of d dimensions fall within a share r of the reference distance with a chance of about r^d.
    inverse_dimension = np.quantile(np.log(nearest[:, -1:] / nearest[:, 1:-1]).mean(1), 0.9)
    chance = (0.1 / rows) ** (1 / (sizes - 1)) / REFERENCE_RANK
    return np.minimum(FEATURE_RATIO, chance**inverse_dimension)


def _euclidean(points: np.ndarray) -> Measure:
    def measure(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        parts = zip(*(np.array_split(each, len(rows) // 4096 + 1) for each in (rows, others)), strict=True)
        lengths = [np.linalg.norm(points[some] - points[more], axis=1) for some, more in parts]
        return np.concatenate(lengths).clip(min=LEAST_DISTANCE)

    return measure


def _distinct_distances(indices: np.ndarray, distances: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The distances, but infinite for a neighbour that equals the row or an earlier neighbour."""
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
    """The text in lower case, without Latin accents or punctuation. Symbols, such as emoji, stay."""
    letters = re.sub(r"[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", text).casefold())
    return " ".join(re.sub(r"[!\"(),./:;?\[\\\]_\-\u2010-\u2027、。]", " ", letters).split()) or text.strip()


def _swaps_a_word(one: str, other: str, uses: Counter[str], both_may_slip: bool) -> bool:
    """Whether short texts differ in a real word, as Iran and Iraq do, or in a number, and not by a slip.

    Where `both_may_slip`, each unknown word in one text accounts for a known word in the other.
    """
    words, others = set(one.split()), set(other.split())
    ours, theirs = (
        [uses[word] > 1 or word.isdigit() for word in own] for own in (words - others, others - words)
    )
    return len(words) <= SHORT_TEXT_WORDS and all(
        known.count(True) > both_may_slip * opposite.count(False)
        for known, opposite in ((ours, theirs), (theirs, ours))
    )


def _thumbnail(path: str | Path) -> np.ndarray | None:
    try:
        image = open_image(path, at_least=8 * THUMBNAIL_SIDE)
    except InputError:
        return None
    return np.asarray(image.resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BILINEAR)).ravel()
