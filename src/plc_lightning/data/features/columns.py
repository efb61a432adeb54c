"""A table's own columns as features: standardised numbers and one-hot categories."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.files.arrays import check_feature_size
from plc_lightning.data.files.cells import Column, as_text

#: A column's rarer values share one category.
MAX_CATEGORIES = 50
#: In standard deviations, so that one wild value cannot swamp its row.
CLIP = 10


@dataclass(frozen=True)
class NumberColumn:
    """One standardised feature. Gaps get the mean, and one more feature marks them."""

    column: str
    #: How the numbers or dates are written: a key of `numerals.READINGS`.
    notation: str
    mean: float = 0
    std: float = 1
    has_gaps: bool = False

    def fit(self, numbers: np.ndarray) -> Self:
        gaps = np.isnan(numbers)
        usual = np.zeros(1) if gaps.all() else _bounded(numbers[~gaps])
        # A wild value, such as 999999 for "unknown", must not set the scale of the rest.
        low, high = np.quantile(usual, [0.05, 0.95], method="nearest")
        if low < high:
            usual = usual[np.abs(usual - (low + high) / 2) <= CLIP * (high - low)]
        return replace(self, mean=float(usual.mean()), std=float(usual.std() or 1), has_gaps=bool(gaps.any()))

    def standardised(self, numbers: np.ndarray) -> np.ndarray:
        return np.nan_to_num(((_bounded(numbers) - self.mean) / self.std).clip(-CLIP, CLIP))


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
    """Folded, unless only case or a full stop tells the values apart, as in a column of `A` and `a`."""
    encoded = _spelt(cells, folded=True).dictionary_encode()
    if len(encoded.dictionary) > 1:
        return encoded, True
    return _spelt(cells, folded=False).dictionary_encode(), False


def _spelt(cells: Column, folded: bool) -> pa.Array:
    """An empty cell is a value of its own."""
    text = pc.utf8_trim_whitespace(pc.utf8_normalize(as_text(cells), "NFKD"))
    return pc.utf8_rtrim(pc.utf8_lower(text), ".") if folded else text


def _bounded(numbers: np.ndarray) -> np.ndarray:
    return numbers.clip(-1e150, 1e150)  # Their squares must not overflow.
