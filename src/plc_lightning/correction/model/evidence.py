"""What the estimator takes and gives, for N rows and C classes. A class is its number; -1 is none."""

from dataclasses import dataclass, field

import numpy as np

#: Under a half: of several classes, the likeliest is worth taking before it outweighs all the rest.
DEFAULT_MIN_CONFIDENCE = 0.4
MIN_CLASS_ROWS = 5
#: Of an estimate's `reusable`. Raise it whenever the same evidence would give other arrays, or another order.
TERMS_VERSION = 2


@dataclass(frozen=True)
class Evidence:
    """All that is known of the rows. Any part but `given` may be absent."""

    num_classes: int
    #: (N,) the labels as the input has them, whatever a check said. All -1 where there are only votes.
    given: np.ndarray
    #: (N,) the labels that a person has checked.
    checked: np.ndarray | None = None
    #: Each (N, D): an encoder's features of one text or image column, or the user's own features.
    embeddings: tuple[np.ndarray, ...] = ()
    #: (N, D) a table's other columns, as numbers.
    columns: np.ndarray | None = None
    #: (N, C) out-of-fold probabilities from the user's own model.
    probs: np.ndarray | None = None
    #: (N, C) the cosine of each row with each class's name or description. NaN for a class without one.
    name_scores: np.ndarray | None = None
    #: (V, 3) one vote a line: row, annotator (from 0), class.
    votes: np.ndarray | None = None
    #: (N,) copies of a row share a number. Rows with equal features count as copies in any case.
    copies: np.ndarray | None = None
    #: (N,) rows that belong together, such as one patient's, share a number. None vouches for another.
    groups: np.ndarray | None = None
    #: (N,) bool: validation and test rows. They are judged, but their labels and checks teach nothing.
    held_out: np.ndarray | None = None
    #: (N, K) each row's nearest rows, with all kinds of features weighing the same. It spares a search.
    neighbours: np.ndarray | None = None

    @property
    def blocks(self) -> list[np.ndarray]:
        return [*self.embeddings, *([] if self.columns is None else [self.columns])]


@dataclass(frozen=True)
class Estimate:
    """The arrays have one value a row, unless they say otherwise."""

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
    #: (N, K) each: a row's candidate classes, and their probabilities.
    candidates: np.ndarray | None = None
    probs: np.ndarray | None = None
    #: Slow results that no check changes. Passed back as `earlier`, they spare a further round the training.
    reusable: dict[str, np.ndarray] = field(default_factory=dict)
