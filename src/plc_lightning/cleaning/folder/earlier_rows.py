"""The rows of earlier batches. They teach a new batch's model, and are not judged again."""

from dataclasses import dataclass, replace

import numpy as np

from plc_lightning.correction.model.evidence import Estimate, Evidence

#: The parts that have a value for each row, and what stands in where one batch lacks them.
_BLANKS = {"given": -1, "checked": -1, "held_out": False, "columns": 0, "probs": 0, "name_scores": np.nan}
_OF_EACH_ROW = (
    "suggested",
    "confidence",
    "label_quality",
    "judged",
    "held_out_suggested",
    "held_out_confidence",
)


@dataclass(frozen=True)
class EarlierRows:
    #: With their checks and splits. Their classes and annotators are the first of the new batch's.
    evidence: Evidence
    annotators: list[str]


def with_classes(evidence: Evidence, classes: int) -> Evidence:
    """Neither the user's model nor the encoder has heard of a class that only a check names."""

    def widened(array: np.ndarray | None, blank: float) -> np.ndarray | None:
        return None if array is None else np.pad(array, [(0, 0), (0, added)], constant_values=blank)

    if not (added := classes - evidence.num_classes):
        return evidence
    probs, scores = widened(evidence.probs, 0), widened(evidence.name_scores, np.nan)
    return replace(evidence, num_classes=classes, probs=probs, name_scores=scores)


def joined(new: Evidence, earlier: EarlierRows | None) -> Evidence:
    """The `new` rows come first, so they keep their numbers."""
    if earlier is None:
        return new
    old = with_classes(earlier.evidence, new.num_classes)
    count = len(new.given)

    def both(name: str, blank: float) -> np.ndarray | None:
        parts = [getattr(each, name) for each in (new, old)]
        if (known := parts[1] if parts[0] is None else parts[0]) is None:
            return None
        return np.concatenate(
            [
                np.full((len(each.given), *known.shape[1:]), blank, known.dtype) if part is None else part
                for each, part in zip((new, old), parts, strict=True)
            ]
        )

    copies = both("copies", -1)
    if copies is not None:
        copies[count:] += count * (copies[count:] >= 0)
    votes = [
        each
        for each in (new.votes, None if old.votes is None else np.add(old.votes, [count, 0, 0]))
        if each is not None
    ]
    return Evidence(
        new.num_classes,
        embeddings=tuple(map(np.concatenate, zip(new.embeddings, old.embeddings, strict=True))),
        votes=np.concatenate(votes) if votes else None,
        copies=copies,
        groups=None if new.groups is None or old.groups is None else both("groups", 0),
        **{name: both(name, blank) for name, blank in _BLANKS.items()},  # type: ignore[arg-type]
    )


def of_new_rows(found: Estimate, count: int) -> Estimate:
    """Without neighbours, most of which are earlier rows."""
    if len(found.suggested) == count:
        return found
    arrays = {name: getattr(found, name)[:count] for name in (*_OF_EACH_ROW, "candidates", "probs")}
    return replace(found, neighbours=np.empty((count, 0), int), **arrays)
