"""Turn a table's own columns into features: standardised numbers and one-hot categories."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from plc_lightning.data.tabular.cells import Column, as_text, listed, name_key
from plc_lightning.data.tabular.numerals import as_numbers
from plc_lightning.errors import require

#: A column's rarer values share one category.
MAX_CATEGORIES = 50
#: Rows × dimensions: 8 GB of float32.
MAX_FEATURE_VALUES = 2_000_000_000
#: In standard deviations, so that one wild value cannot swamp its row.
CLIP = 10


@dataclass
class ColumnFeatures:
    #: float32, NaN where missing.
    numbers: dict[str, np.ndarray] = field(default_factory=dict)
    #: Category numbers from 0.
    categories: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [*self.numbers, *self.categories]

    def tensor(self) -> Tensor:
        """A column with gaps gets the mean in them, and one more feature that marks them."""
        gappy = [values for values in self.numbers.values() if np.isnan(values).any()]
        sizes = [int(codes.max()) + 1 for codes in self.categories.values()]
        rows = len(next(iter((self.numbers | self.categories).values())))
        width = len(self.numbers) + len(gappy) + sum(sizes)
        check_feature_size(rows, width)
        features = np.zeros((rows, width), np.float32)
        for place, values in enumerate([*map(np.nan_to_num, self.numbers.values()), *map(np.isnan, gappy)]):
            features[:, place] = values
        start = len(self.numbers) + len(gappy)
        for codes, size in zip(self.categories.values(), sizes, strict=True):
            features[np.arange(rows), start + codes] = 1
            start += size
        return torch.from_numpy(features)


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
    cells: pa.Table, names: Sequence[str], labels: np.ndarray, tell: Callable[[str], None]
) -> ColumnFeatures:
    """The columns among `names` that can say something about a row's class. `tell` hears of the others."""
    features, left_out = ColumnFeatures(), defaultdict(list)
    for name in names:
        column = cells[name]
        if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
            left_out["hold neither numbers nor text"].append(name)
            continue
        numbers = as_numbers(column, name, tell)
        values = _category_codes(column) if numbers is None else numbers
        distinct, codes = np.unique(values, return_inverse=True)
        if len(distinct) == 1:
            left_out["are constant"].append(name)
        elif len(distinct) > len(codes) / 2 and _identifies_rows(name, numbers):
            left_out["identify rows"].append(name)
        elif _copies_labels(codes, labels) and len(names) > 1:
            left_out["repeat the label, mistakes included"].append(name)
        elif numbers is None:
            features.categories[name] = np.minimum(codes, MAX_CATEGORIES)
        else:
            features.numbers[name] = _standardised(numbers)
    for reason, columns in left_out.items():
        tell(f"Left out columns that {reason}: {listed(columns)}.")
    return features


def _category_codes(column: Column) -> np.ndarray:
    """0 is the commonest value. Slips of spelling do not count; an empty cell is a value of its own."""
    text = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(as_text(column), "NFKD")))
    encoded = pc.utf8_rtrim(text, ".").dictionary_encode()
    codes = encoded.indices.to_numpy()
    return np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes]


def _identifies_rows(name: str, numbers: np.ndarray | None) -> bool:
    if numbers is None or is_identifier_name(name):
        return True
    # A running number, perhaps with a few rows deleted.
    steps = np.diff(np.sort(numbers))
    return bool((steps >= 1).all() and (steps == 1).mean() > 0.9)


def _copies_labels(codes: np.ndarray, labels: np.ndarray) -> bool:
    """Whether values and classes pair off one to one, as a class's name and its number do."""
    classes = int(labels.max()) + 1
    if codes.max() > classes:
        return False
    codes, labels = codes[labels >= 0], labels[labels >= 0]
    return len(np.unique(codes * classes + labels)) == len(np.unique(codes)) == classes


def _standardised(numbers: np.ndarray) -> np.ndarray:
    numbers = numbers.clip(-1e150, 1e150)  # Their squares must not overflow.
    # A wild value, such as 999999 for "unknown", must not set the scale of the rest.
    usual = numbers[~np.isnan(numbers)]
    low, high = np.quantile(usual, [0.05, 0.95], method="nearest")
    if low < high:
        usual = usual[np.abs(usual - (low + high) / 2) <= CLIP * (high - low)]
    return ((numbers - usual.mean()) / (usual.std() or 1)).clip(-CLIP, CLIP).astype(np.float32)
