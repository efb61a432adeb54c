"""Find the columns that give a row's label away."""

import re

import numpy as np
import pyarrow as pa

from plc_lightning.data.files.cells import as_text, name_key
from plc_lightning.data.files.classes import loose_spelling

#: How far above chance a column that is named or spelt like the labels must agree with them (Cohen's kappa)
#: to count as labels itself. It may be the true labels, of which noise has changed many.
KAPPA = 0.2
LABEL_WORDS = r"label|class|target|truth|true|gold|annotat|pred|^y(_|$)"
#: A column that was derived from the label may have been edited since: in one row, or in this share of the
#: rows that it could get wrong. Real wrong labels are commoner.
EDITED_SHARE = 0.015
#: If more columns than this follow the label exactly, the labels are right and the columns honest.
MAX_DERIVED = 3
#: Those that `plc-clean` and `plc-predict` write. The first few tell that a table has them.
_OWN_RESULTS = "given_label|corrected_label|suggested_label|label_quality|predicted_label"
_RESULTS = (
    f"({_OWN_RESULTS}|changed|confidence|status|duplicate_group|outlier_score|overlaps_with|missing_tags|"
    r"wrong_tags|probability_.+|problem)(_\d+)?"
)


def earlier_results(cells: pa.Table) -> list[str]:
    """The columns that this package wrote, and the labels that they were made from."""
    names = cells.column_names
    if not any(re.fullmatch(_OWN_RESULTS, name) for name in names):
        return []
    given = as_text(cells["given_label"]) if "given_label" in names else None
    return [
        name
        for name in names
        if re.fullmatch(_RESULTS, name) or (given is not None and as_text(cells[name]).equals(given))
    ]


def is_derived(codes: np.ndarray, labels: np.ndarray, may_be_coarser: bool) -> bool:
    """Whether the values give the label, as a subcategory's do, or else follow from it, as a family's do.

    -1 is an empty cell, or no label.
    """
    known = (codes >= 0) & (labels >= 0)
    if known.sum() < (labels >= 0).sum() / 2:
        return False
    codes, labels = codes[known], labels[known]
    return _decides(codes, labels) or (may_be_coarser and _decides(labels, codes))


def _decides(causes: np.ndarray, effects: np.ndarray) -> bool:
    # A value that stands once says nothing.
    repeated = np.bincount(causes)[causes] > 1
    if repeated.sum() < max(20, 0.8 * len(causes)):
        return False
    causes, effects = causes[repeated], effects[repeated]
    pairs, counts = np.unique(causes * (effects.max() + 1) + effects, return_counts=True)
    commonest = np.zeros(causes.max() + 1, np.int64)
    np.maximum.at(commonest, pairs // (effects.max() + 1), counts)
    by_chance = len(effects) - np.bincount(effects).max()
    return by_chance >= 10 and len(effects) - commonest.sum() <= max(
        by_chance >= 30, EDITED_SHARE * by_chance
    )


def copies_labels(codes: np.ndarray, labels: np.ndarray) -> bool:
    """Whether values and classes pair off one to one, as a class's name and its number do."""
    classes = int(labels.max()) + 1
    if codes.max() > classes or not classes:
        return False
    codes, labels = codes[labels >= 0], labels[labels >= 0]
    return len(np.unique(codes * classes + labels)) == len(np.unique(codes)) == classes


def marks_a_class(name: str, codes: np.ndarray, labels: np.ndarray, label_text: pa.Array) -> bool:
    """Whether the column is named after a class and says which rows have it, as `is_cat` does."""
    known = labels >= 0
    if codes.max() != 1 or not known.any():
        return False
    for value in (0, 1):
        marked = known & (codes == value)
        if marked.any() and np.array_equal(marked, labels == labels[first := marked.argmax()]):
            return f"_{name_key(label_text[first].as_py())}_" in f"_{name_key(name)}_"
    return False


def holds_labels(name: str, text: pa.Array, labels: np.ndarray, label_text: pa.Array) -> bool:
    """Whether the column is named or spelt like the labels, and agrees with them."""
    encoded, classes = text.dictionary_encode(), int(labels.max()) + 1
    if len(encoded.dictionary) > 2 * classes + 1:
        return False
    values = [loose_spelling(value) for value in encoded.dictionary.to_pylist()]
    codes = encoded.indices.to_numpy().astype(np.int64)
    rows = np.array([bool(value) for value in values])[codes] & (labels >= 0)
    codes, labels = codes[rows], labels[rows]
    if len(labels) < max(10, 3 * len(values)):
        return False
    # Each value stands for the class that it most often goes with.
    pairs, counts = np.unique(codes * classes + labels, return_counts=True)
    meaning = np.zeros(len(values), np.int64)
    for pair in pairs[counts.argsort(kind="stable")].tolist():
        meaning[pair // classes] = pair % classes
    implied = meaning[codes]
    share = float((implied == labels).mean())
    chance = (
        np.bincount(implied, minlength=classes) @ np.bincount(labels, minlength=classes) / len(labels) ** 2
    )
    words = {loose_spelling(label) for label in label_text.unique().to_pylist()} - {
        "",
        "yes",
        "no",
        "true",
        "false",
    }
    # Any column of small numbers, or of yes and no, is spelt like labels of that kind.
    spelt_alike = (
        sum(value in words and not value.lstrip("+-").isdecimal() for value in values) > len(values) / 2
    )
    named_alike = re.search(LABEL_WORDS, name_key(name)) and _pairs_off(implied, codes)
    return bool((spelt_alike or named_alike) and chance < 1 and share - chance >= KAPPA * (1 - chance))


def _pairs_off(implied: np.ndarray, codes: np.ndarray) -> bool:
    """Whether most values stand for a class of their own. A ticket's `class` beside `survived` does not."""
    return len(np.unique(implied)) >= 0.8 * len(np.unique(codes))
