"""Multi-label rows for training: each set of tags that occurs becomes one label, which a buffer can hold."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from plc_lightning.correction.labels import MAX_CLASSES
from plc_lightning.data.files.evidence.checks import number_checks
from plc_lightning.data.files.evidence.matching import number_labels
from plc_lightning.data.files.formulas import escape
from plc_lightning.data.intake.record import Intake
from plc_lightning.errors import require


def as_tag_sets(parts: Sequence[Intake]) -> tuple[list[Intake], list[str]]:
    """The parts with sets of tags as their classes, each written as a JSON list; and all the tags."""
    first, sets = parts[0], dict[tuple[int, ...], int]()
    require(
        first.evidence.votes is None or first.evidence.cleaned is not None,
        "Training takes no votes of tags. Give them to plc-clean, and train on its folder.",
    )
    tags, checks = number_checks(first.checks, first.classes, first.notes)

    def numbered(rows: Iterable[Iterable[int]]) -> np.ndarray:
        return np.array([sets.setdefault(tuple(sorted({*row})), len(sets)) for row in rows], np.int64)

    given = []
    for part in parts:
        # A file in which no row has two tags is read as single labels.
        rows = part.table.tags or [[*filter(None, [each])] for each in part.table.labels.to_pylist()]
        typed = dict.fromkeys(escape(tag) for row in rows for tag in row)
        tags, numbers = number_labels(typed, tags, f"The tags of {part.table.source}", first.notes)
        given.append(numbered([numbers[escape(tag)] for tag in row] for row in rows))
    checked, cleaned = np.full(len(given[0]), -1), first.evidence.cleaned
    checked[[*checks]] = numbered(checks.values())
    if cleaned is not None:
        cleaned = numbered(map(np.flatnonzero, cleaned))
        cleaned[cleaned == given[0]] = -1
    require(
        len(sets) <= MAX_CLASSES,
        f"The rows have {len(sets):,} different sets of tags, and the limit is {MAX_CLASSES:,}. Leave out "
        "rare tags.",
    )
    classes = [json.dumps([tags[each] for each in numbers], ensure_ascii=False) for numbers in sets]
    known: list[dict[str, Any]] = [
        {"checked": checked if checks else None, "cleaned": cleaned},
        *[{}] * len(parts),
    ]
    return [
        replace(
            part,
            classes=classes,
            given=own,
            evidence=replace(part.evidence, num_classes=len(classes), given=own, votes=None, **more),
        )
        for part, own, more in zip(parts, given, known, strict=False)
    ], tags
