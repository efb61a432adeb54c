"""Turn a table's own columns into features: standardised numbers and one-hot categories."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.tabular.cells import Column, as_text, listed, name_key
from plc_lightning.data.tabular.label_copies import copies_labels
from plc_lightning.data.tabular.numerals import numbers_as, read_numbers
from plc_lightning.errors import require

if TYPE_CHECKING:
    from torch import Tensor

#: A column's rarer values share one category.
MAX_CATEGORIES = 50
#: Rows × dimensions: 8 GB of float32.
MAX_FEATURE_VALUES = 2_000_000_000
#: In standard deviations, so that one wild value cannot swamp its row.
CLIP = 10

#: What was learnt of one column, as plain data. Numbers: `notation`, `mean`, `std`, `has_gaps`.
#: Categories: `values`, `has_others`, `folded`.
Fitted = dict[str, Any]


@dataclass
class ColumnFeatures:
    #: float32, NaN where missing.
    numbers: dict[str, np.ndarray] = field(default_factory=dict)
    #: Category numbers from 0. A value that the fitted rows did not have is one past the last.
    categories: dict[str, np.ndarray] = field(default_factory=dict)
    fitted: dict[str, Fitted] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [*self.numbers, *self.categories]

    def add(self, name: str, column: Column, fitted: Fitted, numbers: np.ndarray | None = None) -> None:
        """Any rows of a column, in the terms that were fitted. `numbers` spares reading them again."""
        self.fitted[name] = fitted
        if "values" in fitted:
            known = pa.array(fitted["values"], pa.large_string())
            codes = pc.index_in(_categories(column, fitted["folded"]), known)
            self.categories[name] = codes.fill_null(len(known)).to_numpy()
        else:
            numbers = _bounded(numbers_as(column, fitted["notation"]) if numbers is None else numbers)
            self.numbers[name] = ((numbers - fitted["mean"]) / fitted["std"]).clip(-CLIP, CLIP).astype("f4")

    def array(self) -> np.ndarray:
        """float32 (rows, dimensions). Gaps get the column's mean, and one more feature marks them."""
        gappy = [values for name, values in self.numbers.items() if self.fitted[name]["has_gaps"]]
        sizes = [
            len(self.fitted[name]["values"]) + self.fitted[name]["has_others"] for name in self.categories
        ]
        rows = len(next(iter((self.numbers | self.categories).values())))
        width = len(self.numbers) + len(gappy) + sum(sizes)
        check_feature_size(rows, width)
        features = np.zeros((rows, width), np.float32)
        for place, values in enumerate([*map(np.nan_to_num, self.numbers.values()), *map(np.isnan, gappy)]):
            features[:, place] = values
        start = len(self.numbers) + len(gappy)
        for codes, size in zip(self.categories.values(), sizes, strict=True):
            features[codes < size, start + codes[codes < size]] = 1
            start += size
        return features

    def tensor(self) -> "Tensor":
        import torch  # Late, so that refusing an input does not wait for it.

        return torch.from_numpy(self.array())


def check_feature_size(rows: int, dimensions: int) -> None:
    require(
        rows * dimensions <= MAX_FEATURE_VALUES,
        f"{rows:,} rows × {dimensions:,} features is past the limit of {MAX_FEATURE_VALUES:,} values. "
        "Use fewer features, or split the rows into parts.",
    )


def is_identifier_name(name: str) -> bool:
    """`id`, `Image ID`, `PassengerId`, and the unnamed index column that pandas writes."""
    words = name_key(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))
    return bool(re.search(r"^$|^unnamed|^row$|(^|_)(id|idx|uuid|key)$|^index$", words))


def read_columns(
    cells: pa.Table, names: Sequence[str], labels: np.ndarray, tell: Callable[[str], None], alone: bool = True
) -> ColumnFeatures:
    """The columns among `names` that can say something about a row's class. `tell` hears of the others.

    `alone` says that there are no images or text to judge by as well.
    """
    features, left_out = ColumnFeatures(), defaultdict(list)
    for name in names:
        column = cells[name]
        if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
            left_out["hold neither numbers nor text"].append(name)
            continue
        numbers, notation = read_numbers(column, name, tell) or (None, "")
        if numbers is not None and len(np.unique(numbers)) == 1:
            numbers = None  # As text it may still vary: $5 and €5.
        values = _category_codes(column) if numbers is None else numbers
        distinct, codes = np.unique(values, return_inverse=True)
        if len(distinct) == 1:
            left_out["are constant"].append(name)
        elif len(distinct) > len(codes) / 2 and _identifies_rows(name, numbers):
            left_out["identify rows"].append(name)
        elif copies_labels(codes, labels) and (len(names) > 1 or not alone):
            left_out["repeat the label, mistakes included"].append(name)
        else:
            fitted = _fit_categories(column) if numbers is None else _fit_numbers(numbers, notation)
            features.add(name, column, fitted, numbers)
    for reason, columns in left_out.items():
        tell(f"Left out columns that {reason}: {listed(columns)}.")
    return features


def refit_columns(features: ColumnFeatures, cells: pa.Table, rows: np.ndarray) -> ColumnFeatures:
    """The same columns, with means, deviations and categories taken from `rows` alone."""
    refitted = ColumnFeatures()
    for name, old in features.fitted.items():
        if "values" in old:
            refitted.add(name, cells[name], _fit_categories(cells[name].take(rows)))
        else:
            numbers = numbers_as(cells[name], old["notation"])
            refitted.add(name, cells[name], _fit_numbers(numbers[rows], old["notation"]), numbers)
    return refitted


def _categories(column: Column, folded: bool) -> pa.Array:
    """Folded, slips of spelling do not count. An empty cell is a value of its own."""
    text = pc.utf8_trim_whitespace(pc.utf8_normalize(as_text(column), "NFKD"))
    return pc.utf8_rtrim(pc.utf8_lower(text), ".") if folded else text


def _varied_categories(column: Column) -> tuple[pa.DictionaryArray, bool]:
    """Folded, unless only case or a full stop tells the values apart, as in a column of `A` and `a`."""
    encoded = _categories(column, folded=True).dictionary_encode()
    if len(encoded.dictionary) > 1:
        return encoded, True
    return _categories(column, folded=False).dictionary_encode(), False


def _category_codes(column: Column) -> np.ndarray:
    return _varied_categories(column)[0].indices.to_numpy()


def _fit_categories(column: Column) -> Fitted:
    encoded, folded = _varied_categories(column)
    commonest = np.argsort(-np.bincount(encoded.indices.to_numpy()), kind="stable")
    values = encoded.dictionary.take(commonest[:MAX_CATEGORIES]).to_pylist()
    return {"values": values, "has_others": len(commonest) > MAX_CATEGORIES, "folded": folded}


def _identifies_rows(name: str, numbers: np.ndarray | None) -> bool:
    if numbers is None or is_identifier_name(name):
        return True
    # A running number, perhaps with a few rows deleted.
    steps = np.diff(np.sort(numbers))
    return bool((steps >= 1).all() and (steps == 1).mean() > 0.9)


def _bounded(numbers: np.ndarray) -> np.ndarray:
    return numbers.clip(-1e150, 1e150)  # Their squares must not overflow.


def _fit_numbers(numbers: np.ndarray, notation: str) -> Fitted:
    gaps = np.isnan(numbers)
    usual = np.zeros(1) if gaps.all() else _bounded(numbers[~gaps])
    # A wild value, such as 999999 for "unknown", must not set the scale of the rest.
    low, high = np.quantile(usual, [0.05, 0.95], method="nearest")
    if low < high:
        usual = usual[np.abs(usual - (low + high) / 2) <= CLIP * (high - low)]
    mean, std = float(usual.mean()), float(usual.std() or 1)
    return {"notation": notation, "mean": mean, "std": std, "has_gaps": bool(gaps.any())}
