"""Find the columns that give a row's label away."""

import re

import numpy as np
import pyarrow as pa

from plc_lightning.data.files.cells import name_key
from plc_lightning.data.files.classes import loose_spelling

#: How far above chance a column must agree with the labels (Cohen's kappa) to be called a near copy. A
#: column that is named or spelt like the labels may be the true labels, of which noise has changed many.
KAPPA, KAPPA_IF_ALIKE = 0.8, 0.2
LABEL_WORDS = r"label|class|target|truth|true|gold|annotat|pred|^y(_|$)"


def copies_labels(codes: np.ndarray, labels: np.ndarray) -> bool:
    """Whether values and classes pair off one to one, as a class's name and its number do."""
    classes = int(labels.max()) + 1
    if codes.max() > classes or not classes:
        return False
    codes, labels = codes[labels >= 0], labels[labels >= 0]
    return len(np.unique(codes * classes + labels)) == len(np.unique(codes)) == classes


def near_copy_share(name: str, text: pa.Array, labels: np.ndarray, label_text: pa.Array) -> float | None:
    """The share of the column's filled rows in which it repeats the label, if that is suspiciously high."""
    encoded, classes = text.dictionary_encode(), int(labels.max()) + 1
    if len(encoded.dictionary) > 2 * classes + 1:
        return None
    values = [loose_spelling(value) for value in encoded.dictionary.to_pylist()]
    codes = encoded.indices.to_numpy().astype(np.int64)
    rows = np.array([bool(value) for value in values])[codes] & (labels >= 0)
    codes, labels = codes[rows], labels[rows]
    if len(labels) < max(10, 3 * len(values)):
        return None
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
    kappa = KAPPA_IF_ALIKE if spelt_alike or named_alike else KAPPA
    return share if chance < 1 and share - chance >= kappa * (1 - chance) else None


def _pairs_off(implied: np.ndarray, codes: np.ndarray) -> bool:
    """Whether most values stand for a class of their own. A ticket's `class` beside `survived` does not."""
    return len(np.unique(implied)) >= 0.8 * len(np.unique(codes))
