"""The one record of what is known of N rows in C classes, and the estimate that is made from it.

A class is its number, and -1 is none.
"""

import hashlib
import json
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

#: Under a half: of several classes, the likeliest is worth taking before it outweighs all the rest.
DEFAULT_MIN_CONFIDENCE = 0.4
MIN_CLASS_ROWS = 5
#: The version of an estimate's `reusable`. Raise it whenever the same evidence would give other arrays.
TERMS_VERSION = 4


@dataclass(frozen=True)
class Evidence:
    """All that is known of the rows, from the reader to the label buffer. Any part may be absent."""

    num_classes: int = 0
    #: (N,) the labels as the input has them, whatever a check said. All -1 where there are only votes.
    given: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    #: (N,) the labels that a person has checked. For tags (N, C), with -1 throughout an unchecked row.
    checked: np.ndarray | None = None
    #: Each (N, D): an encoder's features of one text or image column, or the user's own features.
    embeddings: tuple[np.ndarray, ...] = ()
    #: (N, D) a table's other columns, as numbers.
    columns: np.ndarray | None = None
    #: (N, C) out-of-fold probabilities from the user's own model.
    probs: np.ndarray | None = None
    #: (N, C) the cosine of each row with each class's name or description. NaN for a class without one.
    name_scores: np.ndarray | None = None
    #: (V, 3) one vote a line: row, annotator (from 0), class. Each tag has a line, and -1 is none at all.
    votes: np.ndarray | None = None
    #: (N,) copies of a row share a number. Rows with equal features count as copies in any case.
    copies: np.ndarray | None = None
    #: (N,) a hash of the spans that each row names in its text. Copies that name others are other cases.
    spans: np.ndarray | None = None
    #: (N,) rows that belong together, such as one patient's, share a number. None vouches for another.
    groups: np.ndarray | None = None
    #: (N,) bool: validation, test and dropped rows. They are judged, but teach nothing.
    held_out: np.ndarray | None = None
    #: (N, K) each row's nearest rows, with all kinds of features weighing the same. It spares a search.
    neighbours: np.ndarray | None = None
    #: (N, C) bool: the given tags of multi-label data.
    tags: np.ndarray | None = None
    #: The names of the annotators in `votes`, and the user's words for the classes, if there are any.
    annotators: tuple[str, ...] = ()
    descriptions: tuple[str, ...] = ()
    #: The annotators, by number, that are known to have seen neither the labels nor the features.
    outsiders: tuple[int, ...] = ()
    #: The rows of earlier batches, which teach but are not judged. Their classes and annotators come first.
    earlier: "Evidence | None" = None
    #: (N,) the labels that the cleaner has changed. Training starts on them. For tags, (N, C) all of them.
    cleaned: np.ndarray | None = None
    #: (N,) bool: the rows of a cleaning folder's audit, whose checks are a random sample.
    audited: np.ndarray | None = None
    #: (N, K) each: the classes that the cleaner weighed for a row, and their posterior.
    candidates: np.ndarray | None = None
    beliefs: np.ndarray | None = None

    @property
    def blocks(self) -> list[np.ndarray]:
        return [*self.embeddings, *([] if self.columns is None else [self.columns])]

    @property
    def same_cases(self) -> np.ndarray | None:
        """`copies`, but only of rows that ask the same question. A split still keeps all copies together."""
        if self.copies is None or self.spans is None:
            return self.copies
        pairs = np.column_stack([self.copies, self.spans])
        _, numbers, sizes = np.unique(pairs, axis=0, return_inverse=True, return_counts=True)
        return np.where((self.copies >= 0) & (sizes[numbers] > 1), numbers, -1)

    @property
    def has_checks_or_votes(self) -> bool:
        is_checked = self.checked is not None and bool((self.checked >= 0).any())
        return is_checked or self.votes is not None or bool(self.earlier and self.earlier.has_checks_or_votes)

    def take(self, rows: np.ndarray) -> Self:
        """The evidence of these rows alone, which are in order. Nothing of the others may teach."""
        if len(self.given) in (0, len(rows)):
            return self
        parts: dict[str, Any] = {
            name: each[rows]
            for name, each in vars(self).items()
            if isinstance(each, np.ndarray) and name not in ("votes", "neighbours")
        }
        if self.votes is not None:
            votes = self.votes[np.isin(self.votes[:, 0], rows)]
            votes[:, 0] = np.searchsorted(rows, votes[:, 0])
            parts["votes"] = votes if len(votes) else None
        return replace(
            self, embeddings=tuple(each[rows] for each in self.embeddings), neighbours=None, **parts
        )

    def with_classes(self, count: int) -> Self:
        """The evidence among more classes, of which neither the user's model nor the encoder has heard."""

        def widened(array: np.ndarray | None, blank: float) -> np.ndarray | None:
            return None if array is None else np.pad(array, [(0, 0), (0, added)], constant_values=blank)

        if not (added := count - self.num_classes):
            return self
        probs, scores = widened(self.probs, 0), widened(self.name_scores, np.nan)
        checked = self.checked
        if checked is not None and checked.ndim == 2:
            checked = np.hstack([checked, checked[:, :1].clip(max=0).repeat(added, 1)])
        return replace(
            self,
            num_classes=count,
            probs=probs,
            name_scores=scores,
            tags=widened(self.tags, 0),
            checked=checked,
        )

    def sha256(self) -> str | None:
        """A hash of the labels and words that people or the cleaner gave. None if there are none."""
        parts = [
            each if each is not None and (each >= 0).any() else None
            for each in (self.checked, self.votes, self.cleaned)
        ]
        if all(each is None for each in parts) and not self.descriptions:
            return None
        digest = hashlib.sha256(json.dumps(self.descriptions).encode())
        for part in parts:
            digest.update(hashlib.sha256(b"" if part is None else part.astype("<i8").tobytes()).digest())
        return digest.hexdigest()


def spread(values: np.ndarray, rows: np.ndarray, count: int, blank: Any) -> np.ndarray:
    """The `values` of some `rows`, among `count` rows of which the others are `blank`."""
    result = np.full((count, *values.shape[1:]), blank, values.dtype)
    result[rows] = values
    return result


@dataclass(frozen=True)
class Estimate:
    """What the model makes of the evidence. The arrays have one value a row, unless they say otherwise."""

    #: The likeliest true class. For a checked row, the checked one.
    suggested: np.ndarray
    #: The probability that `suggested` is right.
    confidence: np.ndarray
    #: float64, the probability that the given label is right. NaN with neither label nor vote.
    #: With votes alone, that their majority is.
    label_quality: np.ndarray
    #: False for the rows of a class with fewer than MIN_CLASS_ROWS rows, unless the label seems a slip.
    judged: np.ndarray
    #: `suggested` and `confidence` as they would be without the row's own check. An audit scores these.
    held_out_suggested: np.ndarray
    held_out_confidence: np.ndarray
    #: (N, K) each row's nearest rows, nearest first. K is 0 without features.
    neighbours: np.ndarray
    #: (A, C, C) for each annotator, the expected number of votes by true class and vote.
    annotator_counts: np.ndarray | None = None
    #: Classes that are large enough, but that the features say nothing about.
    unrecognised: list[int] = field(default_factory=list)
    #: Classes that only checks name, and that no other row was given, as their checks do not lie together.
    scattered: list[int] = field(default_factory=list)
    #: Where the second opinions differ from the labels, as the features alone would mend those.
    disputed: np.ndarray | None = None
    #: (N, K) each: a row's candidate classes, and their probabilities.
    candidates: np.ndarray | None = None
    probs: np.ndarray | None = None
    #: `label_quality` as it would be with no check at all. An audit may lean on it, being independent of it.
    unchecked_quality: np.ndarray | None = None
    #: Slow results that no check changes. Passed back as `earlier`, they spare a further round the training.
    reusable: dict[str, np.ndarray] = field(default_factory=dict)
