"""From labels as they were typed to class numbers."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np
import pyarrow as pa

from plc_lightning.data.files.cells import listed, visible
from plc_lightning.data.files.options import FLAGS, OptionNames
from plc_lightning.errors import require

MAX_CLASSES = 10_000
UNLABELLED = -1


def number_classes(
    labels: pa.Array,
    tell: Callable[[str], None],
    option: OptionNames = FLAGS,
    apart: Collection[str] | None = None,
) -> tuple[list[str], np.ndarray]:
    """The classes, each under its commonest spelling, and every row's class number.

    `Cat`, `cat` and `cat.` are one class, unless they are among the spellings in `apart`. By default those
    are the single letters: `a` and `A` may well be two classes of handwriting.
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
    stands_for = main_spellings({key: counts.total() for key, counts in spellings.items()}, apart)
    keys = sorted(set(stands_for.values()), key=_natural_order)
    sizes_of_keys = Counter(stands_for[visible(label)] for label in typed if visible(label))
    merged = [label for label in typed if sizes_of_keys[stands_for.get(visible(label), "")] > 1]
    if merged := sorted(merged, key=loose_spelling):
        tell(
            "Labels that differ only by letter case, spaces or a full stop count as one class: "
            f"{listed(merged)}."
        )
    if alike := [key for group in alike_spellings(dict.fromkeys(keys, 1)) for key in group]:
        tell(f"These labels look alike but count as different classes: {listed(alike)}.")
    numbers = {key: number for number, key in enumerate(keys)}
    by_code = np.array(
        [numbers.get(stands_for.get(visible(label), ""), UNLABELLED) for label in typed], np.int64
    )
    return [spellings[key].most_common(1)[0][0] for key in keys], by_code[codes]


def alike_spellings(counts: Mapping[str, int]) -> list[list[str]]:
    """The groups of labels that are probably meant to be one, each with its commonest first."""
    groups = defaultdict(list)
    for label in sorted(counts, key=lambda label: (-counts[label], len(label), label)):
        groups[loose_spelling(label)].append(label)
    return [group for group in groups.values() if len(group) > 1]


def main_spellings(counts: Mapping[str, int], apart: Collection[str] | None = None) -> dict[str, str]:
    """For each label, the spelling that names its class."""
    own = {label for label in counts if is_letter(label)} if apart is None else set(map(visible, apart))
    main = {label: label for label in counts}
    for group in alike_spellings(counts):
        names = [label for label in group if label in own] or group[:1]
        for label in group:
            main[label] = next((each for each in (label, label.rstrip(".")) if each in names), names[0])
    return main


def is_letter(label: str) -> bool:
    return len(label) == 1 and label.isalpha()


def class_names(classes: Sequence[str], numbers: np.ndarray) -> pa.Array:
    """The name of each class number, with "" for none."""
    names = pa.array([*classes, ""], pa.large_string())
    return names.take(numbers % len(names))


def loose_spelling(label: str) -> str:
    """A spelling shared by labels that are probably meant to be one: `Cat` and `cat`, `1.0` and `1`."""
    return re.sub(r"(?<=\d)[.,]0+$|\.$", "", unicodedata.normalize("NFKC", label).strip().casefold())


def _check_count(count: int, limit: int, option: OptionNames) -> None:
    require(
        count <= limit,
        f"There are more than {MAX_CLASSES:,} different labels, the limit. If the labels are in another "
        f"column, name it with {option('label_column')}; else merge rare classes.",
    )


def _natural_order(label: str) -> list[tuple[int, str]]:
    """A sort key by which `2` comes before `10`."""
    parts = re.split(r"([0-9]+)", label)
    return [(len(part) if place % 2 else 0, part) for place, part in enumerate(parts)]
