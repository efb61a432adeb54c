"""A table's own columns as features: standardised numbers and one-hot categories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.files.arrays import check_feature_size
from plc_lightning.data.files.cells import Column, as_text
from plc_lightning.data.files.numerals import DAY_SECONDS, NUMBER_FORMS, POINT

#: A column's rarer values share one category.
MAX_CATEGORIES = 50
#: In standard deviations, so that one wild value cannot swamp its row.
CLIP = 10
#: A far number passes an end of the training range by at least so many times its distance from the mean.
MIN_FAR_REACH = 5
#: Dates move on, so only one that is no date at all is far.
FAR_SECONDS = 200 * 365 * DAY_SECONDS


@dataclass(frozen=True)
class NumberColumn:
    """One standardised feature. Gaps get the mean, and one more feature marks them."""

    column: str
    #: How the numbers or dates are written: a key of `numerals.READINGS`.
    notation: str
    mean: float = 0
    std: float = 1
    has_gaps: bool = False
    #: The least and the greatest number that set the scale. None where a run did not store them.
    span: tuple[float, float] | None = None
    #: Of the other numbers, the largest of each power of ten.
    wild: tuple[float, ...] = ()

    def fit(self, numbers: np.ndarray) -> Self:
        gaps = np.isnan(numbers)
        known = np.zeros(1) if gaps.all() else _bounded(numbers[~gaps])
        # A wild value, such as 999999 for "unknown", must not set the scale of the rest.
        low, high = np.quantile(known, [0.05, 0.95], method="nearest")
        is_usual = (np.abs(known - (low + high) / 2) <= CLIP * (high - low)) | (low == high)
        usual = known[is_usual]
        return replace(
            self,
            mean=float(usual.mean()),
            std=float(usual.std() or 1),
            has_gaps=bool(gaps.any()),
            span=None if gaps.all() else (float(usual.min()), float(usual.max())),
            wild=_one_a_magnitude(known[~is_usual]),
        )

    @property
    def may_be_dates(self) -> bool:
        """Whether this may be a Parquet file's dates, which runs without a `span` stored as plain seconds."""
        return self.span is None and self.notation == POINT and abs(self.mean) > 100 * DAY_SECONDS

    def is_outside(self, numbers: np.ndarray) -> np.ndarray:
        """Which numbers pass the training rows' span, and are like none of the wild values."""
        return _in_none([self._ends, *self._like_wild], numbers)

    def is_far(self, numbers: np.ndarray) -> np.ndarray:
        """Which numbers lie so far outside the training rows' that they are not just the column's tail."""
        return _in_none(self.plausible, numbers)

    @property
    def plausible(self) -> list[tuple[float, float]]:
        """The ranges of the numbers that are not far."""
        if self.notation not in NUMBER_FORMS:
            return [(self.mean - FAR_SECONDS, self.mean + FAR_SECONDS)]
        low, high = self._ends
        ranges = [(low - self._margin(low), high + self._margin(high))]
        if low * high > 0:
            # Kilograms for grams are few deviations off, but several powers of ten.
            near, away = sorted((low, high), key=abs)
            (first, last), (below, above) = ranges[0], sorted((0, near / max(away / near, 10)))
            ranges = [(first, min(last, below)), (max(first, above), last)]
        return [each for each in ranges if each[0] <= each[1]] + self._like_wild

    @property
    def _ends(self) -> tuple[float, float]:
        if self.span is None and (self.mean, self.std) == (0, 1):  # Nothing was fitted.
            return -np.inf, np.inf
        return self.span or (self.mean - CLIP * self.std, self.mean + CLIP * self.std)

    def _margin(self, end: float) -> float:
        """How far past the span a number may lie: farther in a long tail, or for years, which move on."""
        reach = max(abs(end - self.mean), self.std)
        return max(reach * max(reach / self.std, MIN_FAR_REACH), abs(end) / 10)

    @property
    def _like_wild(self) -> list[tuple[float, float]]:
        return [(min(each / 10, each * 10), max(each / 10, each * 10)) for each in self.wild]

    @property
    def limits(self) -> tuple[float, float]:
        """The ends of the feature. Dates move on, and a later one counts as the last of the training rows."""
        if self.span is None or self.notation in NUMBER_FORMS:
            return -CLIP, CLIP
        return max((self.span[0] - self.mean) / self.std, -CLIP), min(
            (self.span[1] - self.mean) / self.std, CLIP
        )

    def standardised(self, numbers: np.ndarray) -> np.ndarray:
        return np.nan_to_num(((_bounded(numbers) - self.mean) / self.std).clip(*self.limits))


@dataclass(frozen=True)
class CategoryColumn:
    """A feature for each of the commonest values, and one for the others if there are any."""

    column: str
    values: tuple[str, ...] = ()
    has_others: bool = False
    #: Whether letter case and a last full stop are ignored.
    folded: bool = True

    def fit(self, cells: Column) -> Self:
        encoded, folded = encode_categories(cells)
        commonest = np.argsort(-np.bincount(encoded.indices.to_numpy()), kind="stable")
        values = tuple(encoded.dictionary.take(commonest[:MAX_CATEGORIES]).to_pylist())
        return replace(self, values=values, has_others=len(commonest) > MAX_CATEGORIES, folded=folded)

    def codes(self, cells: Column) -> np.ndarray:
        """Each cell's place in `values`, or one past the last."""
        known = pa.array(self.values, pa.large_string())
        return pc.index_in(_spelt(cells, self.folded), known).fill_null(len(known)).to_numpy()


def column_features(
    numbers: Sequence[tuple[NumberColumn, np.ndarray]], categories: Sequence[tuple[CategoryColumn, Column]]
) -> np.ndarray:
    """float32 (rows, dimensions): the numbers, then the marks of their gaps, then the categories."""
    gaps = [np.isnan(values) for fitted, values in numbers if fitted.has_gaps]
    sizes = [len(fitted.values) + fitted.has_others for fitted, _ in categories]
    rows, start = len((numbers or categories)[0][1]), len(numbers) + len(gaps)
    check_feature_size(rows, start + sum(sizes))
    features = np.zeros((rows, start + sum(sizes)), np.float32)
    for place, (fitted, values) in enumerate(numbers):
        features[:, place] = fitted.standardised(values)
    for place, marks in enumerate(gaps, len(numbers)):
        features[:, place] = marks
    for (category, cells), size in zip(categories, sizes, strict=True):
        codes = category.codes(cells)
        features[codes < size, start + codes[codes < size]] = 1
        start += size
    return features


def encode_categories(cells: Column) -> tuple[pa.DictionaryArray, bool]:
    """The cells as categories, and whether they are folded.

    They are, unless only case or a full stop tells the values apart, as in a column of `A` and `a`.
    """
    encoded = _spelt(cells, folded=True).dictionary_encode()
    if len(encoded.dictionary) > 1:
        return encoded, True
    return _spelt(cells, folded=False).dictionary_encode(), False


def _spelt(cells: Column, folded: bool) -> pa.Array:
    """The cells as they are compared. An empty one is a value of its own."""
    text = pc.utf8_trim_whitespace(pc.utf8_normalize(as_text(cells), "NFKD"))
    return pc.utf8_rtrim(pc.utf8_lower(text), ".") if folded else text


def _one_a_magnitude(numbers: np.ndarray) -> tuple[float, ...]:
    numbers = numbers[np.argsort(-np.abs(numbers))]
    kinds = np.column_stack([np.sign(numbers), np.floor(np.log10(np.abs(numbers) + 1e-300))])
    return tuple(numbers[np.unique(kinds, axis=0, return_index=True)[1]].tolist())


def _in_none(ranges: list[tuple[float, float]], numbers: np.ndarray) -> np.ndarray:
    return np.all([(numbers < low) | (numbers > high) for low, high in ranges], axis=0)


def _bounded(numbers: np.ndarray) -> np.ndarray:
    return numbers.clip(-1e150, 1e150)  # Their squares must not overflow.
