"""Columns that hold the labels in another form. They need no trial: no honest feature is like them."""

import re
from collections.abc import Sequence
from functools import cache, partial

import numpy as np
import pandas as pd
import pyarrow as pa

from plc_lightning.correction.equal_rows import equal_features, first_equal
from plc_lightning.data.features.columns import encode_categories
from plc_lightning.data.features.row_inputs import RowInputs
from plc_lightning.data.files.cells import as_text, name_key
from plc_lightning.data.files.classes import loose_spelling
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.files.numerals import is_missing
from plc_lightning.data.intake import probing

#: How far above chance a column that is named or spelt like the labels must agree with them (Cohen's kappa)
#: to count as labels itself. It may be the true labels, of which noise has changed many.
KAPPA = 0.2
#: A name of labels has one of the first words, or only words of the second kind: not `ticket_class`.
_LABEL_NAME = re.compile(
    r"(^|_)(labels?|true|truth|annotat(or|ion)s?|pred(s|icted|ictions?)?)(\d|_|$)|"
    r"^((y|label|class|target|true|ground|truth|gold|standard|old|new|orig|original|id|idx|name|\d)_?)+$"
)
#: A column that was derived from the label may have been edited since: in one row, or in this share of the
#: rows that it could get wrong. Real wrong labels are commoner.
EDITED_SHARE = 0.015
_YES_OR_NO = {"yes", "no", "true", "false", "y", "n"}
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


def label_copies(
    table: LabelledTable,
    inputs: RowInputs,
    suspects: Sequence[str],
    labels: np.ndarray,
    groups: np.ndarray | None,
) -> list[str]:
    """The `suspects` that give the label, its family of classes, a second set of labels, or votes."""
    if not (labels >= 0).any():
        return []
    found, label_text = _vote_counts(inputs, labels), table.labels
    cases = cache(partial(_cases, inputs, groups))
    for name in suspects:
        if name in inputs.media:
            if _is_a_record_of_the_label(inputs.media[name].cells, labels):
                found.append(name)
        elif (codes := value_codes(inputs, name)).max() < len(codes) / 2:
            text = as_text(table.cells[name])
            filled = np.where(is_missing(text), -1, codes)
            # A count or a yes may well follow from the class, as feathers do from being a bird.
            is_words = name in inputs.categories and _spellings(text).isdisjoint(_YES_OR_NO)
            if (
                pairs_off(codes, labels)
                or (may_be_codes(inputs, name) and decides(filled, labels) and _recurs(filled, cases()))
                or (is_words and decides(labels, filled))
                or _holds_labels(name, text, labels, label_text)
            ):
                found.append(name)
    return [name for name in suspects if name in found]


def may_be_codes(inputs: RowInputs, name: str) -> bool:
    """Whether a column holds categories or whole numbers. Fractions are measured, and name nothing."""
    return name in inputs.categories or (
        name in inputs.numbers and not (inputs.numbers[name].values % 1 > 0).any()
    )


def value_codes(inputs: RowInputs, name: str) -> np.ndarray:
    """(rows,) a number from 0 for each distinct value of a plain column."""
    if name in inputs.numbers:
        return np.unique(inputs.numbers[name].values, return_inverse=True)[1]
    return encode_categories(inputs.categories[name])[0].indices.to_numpy().astype(np.int64)


def decides(causes: np.ndarray, effects: np.ndarray) -> bool:
    """Whether each cause always goes with one effect, but for a few edits. -1 is an empty cell."""
    known = (causes >= 0) & (effects >= 0)
    if known.sum() < max((causes >= 0).sum(), (effects >= 0).sum()) / 2:
        return False
    causes, effects = causes[known], effects[known]
    # A value that stands once says nothing.
    repeated = np.bincount(causes)[causes] > 1
    if repeated.sum() < max(20, 0.8 * len(causes)):
        return False
    causes, effects = causes[repeated], effects[repeated]
    by_chance, edits = len(effects) - np.bincount(effects).max(), (_implied(causes, effects) != effects).sum()
    return bool(by_chance >= 10 and edits <= max(by_chance >= 30, EDITED_SHARE * by_chance))


def pairs_off(codes: np.ndarray, labels: np.ndarray) -> bool:
    """Whether values and classes pair off one to one, as a class's name and its number do."""
    classes = int(labels.max()) + 1
    codes, labels = codes[labels >= 0], labels[labels >= 0]
    return len(np.unique(codes * classes + labels)) == len(np.unique(codes)) == classes


def telling_words(texts: Sequence[str], labels: np.ndarray) -> np.ndarray:
    """(rows, classes) whether each text has the word that goes most closely with each class."""
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(token_pattern=r"[^\W_]+", binary=True)
    words = counter.fit_transform(f"0 {text[:2000]}" for text in texts).tocsc()
    members = np.eye(labels.max() + 1)[labels]
    both = words.T @ members
    return words[:, (both / (both.sum(1, keepdims=True) + members.sum(0))).argmax(0)].toarray()


def _cases(inputs: RowInputs, groups: np.ndarray | None) -> np.ndarray:
    """(rows,) a number that the rows of one group share, or else rows that are copies."""
    if groups is not None:
        return groups
    columns = [value_codes(inputs, name) for name in inputs.plain_columns]
    equal = equal_features(
        [np.column_stack(columns + [first_equal(each.cells) for each in inputs.media.values()])]
    )
    return np.arange(len(columns[0])) if equal is None else equal


def _recurs(codes: np.ndarray, cases: np.ndarray) -> bool:
    """Whether most values stand in several cases, as a patient's weight does not."""
    return bool((pd.Series(cases).groupby(codes).transform("nunique") > 1)[codes >= 0].mean() >= 0.8)


def _implied(causes: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """(rows,) the effect that each row's cause most often goes with."""
    pairs, counts = np.unique(causes * (size := effects.max() + 1) + effects, return_counts=True)
    commonest = dict(zip(*np.divmod(pairs[counts.argsort(kind="stable")], size), strict=True))
    meaning = np.zeros(causes.max() + 1, np.int64)
    meaning[list(commonest)] = list(commonest.values())
    return meaning[causes]


def _holds_labels(name: str, text: pa.Array, labels: np.ndarray, label_text: pa.Array) -> bool:
    """Whether the column is named or spelt like the labels, and agrees with them."""
    encoded = text.dictionary_encode()
    if len(encoded.dictionary) > 2 * labels.max() + 3:
        return False
    values = [loose_spelling(value) for value in encoded.dictionary.to_pylist()]
    codes = encoded.indices.to_numpy().astype(np.int64)
    rows = np.array([bool(value) for value in values])[codes] & (labels >= 0)
    if rows.sum() < max(10, 3 * len(values)):
        return False
    # Any column of small numbers, or of yes and no, is spelt like labels of that kind.
    words = {
        each for each in _spellings(label_text) - _YES_OR_NO if each and not each.lstrip("+-").isdecimal()
    }
    implied = _implied(codes[rows], labels[rows])
    # Most values must stand for a class of their own. A ticket's `class` beside `survived` does not.
    is_named = _LABEL_NAME.search(name_key(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))) and len(
        {*implied}
    ) >= 0.8 * len({*codes[rows]})
    is_spelt = sum(value in words for value in values) > len(values) / 2
    return bool(is_named or is_spelt) and probing.skill(implied, labels[rows]) >= KAPPA


def _vote_counts(inputs: RowInputs, labels: np.ndarray) -> list[str]:
    """A column for each class, of counts or of shares of one whole, of which the label's is the highest."""
    rows = np.flatnonzero(labels >= 0)
    rows = rows[:: len(rows) // (5 * probing.SAMPLE_ROWS) + 1]
    columns = {name: np.nan_to_num(each.values[rows]) for name, each in inputs.numbers.items()}
    names = [name for name, each in columns.items() if 0 <= each.min() < each.max() < 1e6]
    classes = np.unique(labels[rows], return_inverse=True)[1]
    if not 1 <= classes.max() < len(names) or len(rows) < probing.MIN_ROWS:
        return []
    values = np.column_stack([columns[name] for name in names])
    leaning = np.zeros((classes.max() + 1, len(names)))
    np.add.at(leaning, classes, (values - values.mean(0)) / values.std(0))
    votes = values[:, chosen := leaning.argmax(1)]
    totals = votes.sum(1)
    wins = (votes[np.arange(len(rows)), classes] == votes.max(1)) & (totals > 0)
    are_counts = (votes == votes.round()).all() and (votes == 0).any(1).mean() > 0.25
    are_parts = np.ptp(totals) <= 0.05 * totals.mean() or (totals == values.T).all(1).any()
    # Counts that are parts of one whole stay votes though someone overruled a few. Others may be features.
    least = 0.8 if are_counts and are_parts else 0.95 if are_parts else 0.995 if are_counts else np.inf
    skill = probing.skill(np.where(wins, classes, votes.argmax(1)), classes)
    is_label = len({*chosen}) == len(chosen) and wins.mean() > least and skill > 2 * least - 1
    return [names[each] for each in chosen] if is_label else []


def _is_a_record_of_the_label(cells: list[str], labels: np.ndarray) -> bool:
    """Whether the cells are objects, as a labelling tool writes its metadata, with a word for each class."""
    rows = probing.sample_rows(labels)
    texts, classes = [cells[row] for row in rows], np.unique(labels[rows], return_inverse=True)[1]
    if not all(text.startswith("{") for text in texts if text):
        return False
    return decides(np.unique(telling_words(texts, classes), axis=0, return_inverse=True)[1], classes)


def _spellings(text: pa.Array) -> set[str]:
    return {loose_spelling(each) for each in text.unique().to_pylist()}
