"""The rows of earlier batches. They teach a new batch's model, and are not judged again."""

from dataclasses import replace

import numpy as np

from plc_lightning.correction.model.evidence import Estimate, Evidence

#: The parts that have a value for each row, and what stands in where one batch lacks them.
_BLANKS = {
    "given": -1,
    "checked": -1,
    "tags": False,
    "held_out": False,
    "audited": False,
    "columns": 0,
    "probs": 0,
    "name_scores": np.nan,
}
_OF_EACH_ROW = (
    "suggested",
    "confidence",
    "label_quality",
    "judged",
    "held_out_suggested",
    "held_out_confidence",
)


def joined(new: Evidence) -> Evidence:
    """The evidence with its earlier rows among its own. New rows come first, and keep their numbers."""
    if new.earlier is None:
        return new
    old = new.earlier.with_classes(new.num_classes)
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
        spans=both("spans", 0),
        outsiders=(*old.outsiders, *new.outsiders),
        annotators=new.annotators or old.annotators,
        groups=None if new.groups is None or old.groups is None else both("groups", 0),
        **{name: both(name, blank) for name, blank in _BLANKS.items()},  # type: ignore[arg-type]
    )


def of_new_rows(found: Estimate, count: int) -> Estimate:
    """The estimate of the first `count` rows. It has no neighbours, since most of those are earlier rows."""
    names = (*_OF_EACH_ROW, "candidates", "probs", "unchecked_quality", "disputed")
    arrays = {name: getattr(found, name)[:count] for name in names}
    return replace(found, neighbours=np.empty((count, 0), int), **arrays)
