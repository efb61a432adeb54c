"""From labels as they were typed to class numbers."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from plc_lightning.data.files.cells import listed, visible
from plc_lightning.data.files.options import FLAGS, OptionNames
from plc_lightning.errors import require

MAX_CLASSES = 10_000
UNLABELLED = -1


def number_classes(
    labels: pa.Array, tell: Callable[[str], None], option: OptionNames = FLAGS
) -> tuple[list[str], np.ndarray]:
    """The classes, each under its commonest spelling, and every row's class number.

    Spellings that look the same are one class. Letter case is a real difference: `a` and `A` may be two
    classes of handwriting.
    """
    encoded = labels.dictionary_encode()
    typed, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    _check_count(len(typed) - 1, 10 * MAX_CLASSES, option)
    for label, count in zip(typed, np.bincount(codes).tolist(), strict=True):
        if visible(label):
            spellings[visible(label)][label] = count
    _check_count(len(spellings), MAX_CLASSES, option)
    sizes = [counts.total() for counts in spellings.values()]
    require(
        sum(sizes) < 20 or sizes.count(1) <= 0.8 * sum(sizes),
        f"Nearly every label is unique ({listed(spellings, 3)}), so these are not classes. Name the right "
        f"column with {option('label_column')}.",
    )
    keys = sorted(spellings, key=_natural_order)
    if merged := [label for key in keys if len(spellings[key]) > 1 for label in spellings[key]]:
        tell(f"Labels that differ only by outer spaces or Unicode form count as one class: {listed(merged)}.")
    uses = Counter(loose_spelling(key) for key in keys)
    if alike := sorted((key for key in keys if uses[loose_spelling(key)] > 1), key=loose_spelling):
        tell(f"These labels look alike but count as different classes: {listed(alike)}. Respell any slips.")
    numbers = {key: number for number, key in enumerate(keys)}
    by_code = np.array([numbers.get(visible(label), UNLABELLED) for label in typed], dtype=np.int64)
    return [spellings[key].most_common(1)[0][0] for key in keys], by_code[codes]


def class_names(classes: Sequence[str], numbers: np.ndarray) -> pa.Array:
    """Back from numbers to text, with "" for none."""
    names = pa.array([*classes, ""], pa.large_string())
    return names.take(numbers % len(names))


def loose_spelling(label: str) -> str:
    """Equal for labels that are probably meant to be one: `Cat` and `cat`, `1.0` and `1`."""
    return re.sub(r"(?<=\d)[.,]0+$|\.$", "", unicodedata.normalize("NFKC", label).strip().casefold())


def _check_count(count: int, limit: int, option: OptionNames) -> None:
    require(
        count <= limit,
        f"There are more than {MAX_CLASSES:,} different labels, the limit. If the labels are in another "
        f"column, name it with {option('label_column')}; else merge rare classes.",
    )


def _natural_order(label: str) -> list[tuple[int, str]]:
    """`2` comes before `10`."""
    parts = re.split(r"([0-9]+)", label)
    return [(len(part) if place % 2 else 0, part) for place, part in enumerate(parts)]
