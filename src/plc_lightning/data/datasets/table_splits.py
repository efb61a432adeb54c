"""Which rows of a user's data are used, with which label, and in which split."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np
import torch

from plc_lightning.correction.equal_rows import as_pairs, first_equal, linked_groups
from plc_lightning.correction.model.evidence import Evidence
from plc_lightning.correction.votes import majority
from plc_lightning.data.datasets.holdout import draw_splits
from plc_lightning.data.datasets.table_parts import SPLIT_RULES, BegunRun
from plc_lightning.data.files.classes import UNLABELLED
from plc_lightning.data.intake.encoding import copies_among
from plc_lightning.data.intake.groups import group_codes
from plc_lightning.data.intake.record import Intake
from plc_lightning.errors import require

log = logging.getLogger(__name__)


def starting_labels(parts: Sequence[Intake], splits: np.ndarray) -> np.ndarray:
    """Each row's given label. A row without one takes its votes' majority, its check or the cleaner's."""
    labels = []
    for part in parts:
        given, evidence = part.given, part.evidence
        if part.table.refuted is not None:
            given = np.where(part.table.refuted, UNLABELLED, given)
        voted = None if evidence.votes is None else majority(evidence.votes, len(given))
        for known in (voted, evidence.checked, evidence.cleaned):
            given = given if known is None else np.where(given == UNLABELLED, known, given)
        if evidence.checked is not None:
            # In a held-out split, a check only puts right the label that scores.
            is_scored = (splits[: len(given)] != "train") & (evidence.checked != UNLABELLED)
            given = np.where(is_scored, evidence.checked, given)
        labels.append(given)
    return np.concatenate(labels)


def find_copies(
    parts: Sequence[Intake], given: np.ndarray, begun: BegunRun, is_raw: bool, is_cleaned: bool
) -> np.ndarray:
    """For the rows of all parts, a number that copies share, or -1."""
    copies, rows = np.full(len(given), -1), np.delete(np.arange(len(given)), list(_unreadable(parts)))
    if begun.split_rules == 1:
        return copies
    if begun.split_rules == 2:
        rows = np.setdiff1d(rows[given[rows] != UNLABELLED], np.flatnonzero(parts[0].dropped))
    elif is_cleaned and len(parts) == 1 and parts[0].evidence.copies is not None:
        return parts[0].evidence.copies
    if is_raw:
        parts = [replace(part, evidence=Evidence()) for part in parts]
    elif len(parts) > 1:
        # All on the scale of the first.
        form = parts[0].fitted(np.arange(len(parts[0].given))).form
        parts = [replace(part, form=form).fitted(rows) for part in parts]
    if len(rows) > 1:
        copies[rows] = copies_among(parts, rows, whole_sets=begun.split_rules == SPLIT_RULES)[0]
    return copies


def choose_splits(
    parts: Sequence[Intake],
    given: np.ndarray,
    true: np.ndarray,
    own: np.ndarray,
    copies: np.ndarray,
    scored: set[str],
    fractions: tuple[float, float],
    begun: BegunRun,
) -> np.ndarray:
    """Each row's split, or "" for one that is left out. Those that `own` lacks are drawn by `fractions`.

    The `scored` splits use the `true` labels.
    """
    first, unreadable, splits = parts[0], _unreadable(parts), np.full(len(given), "", "U5")
    usable = (given != UNLABELLED) | (np.isin(own, [*scored]) & (true != UNLABELLED))
    usable[[*unreadable, *np.flatnonzero(first.dropped)]] = False
    kept, stored = np.flatnonzero(usable), np.array(begun.splits or [], "U5")
    if len(stored) == len(given) and usable[stored != ""].all():
        return stored
    links = {"repeat": np.where(copies >= 0, copies, -1 - np.arange(len(given)))}
    if column := first.group_column:
        links[f"share a value of {column!r} with"] = np.concatenate(
            [group_codes(each.table, column) for each in parts]
        )
    together = linked_groups(
        len(kept), *(as_pairs(first_equal(each[kept].tolist())) for each in links.values())
    )
    # A check teaches, so its row is never drawn to score.
    is_checked = np.isin(kept, [row for row, check in first.checks.items() if isinstance(check, tuple)])
    # Drawn by set, the many sets of tags that occur only once would never score.
    strata = given[kept] * (first.table.tags is None)
    splits[kept] = draw_splits(torch.from_numpy(strata), *fractions, own[kept], together, is_checked)
    for split in scored:
        splits[(splits == split) & (true == UNLABELLED)] = ""
        require(
            split in splits,
            f"No {split} row has a true label. Fill some in, or take it out of data.score_on_true_labels.",
        )
    if left_out := int((splits == "").sum()):
        reasons = [f"Left out {left_out:,} rows that are unlabelled, unreadable or dropped."]
        log.warning("\n  ".join([*reasons, *dict.fromkeys(unreadable.values())][:21]))
    # A row that was drawn to validate steers the model too.
    is_new = begun.split_rules == SPLIT_RULES
    steers = (own == "train") & (splits != "") if is_new else splits == "train"
    for relation, numbers in [*links.items()][: None if is_new else 1]:
        _leave_out_of_the_score(splits, np.isin(numbers, numbers[steers]) & ~steers, relation)
    return splits


def _leave_out_of_the_score(splits: np.ndarray, is_linked: np.ndarray, relation: str) -> None:
    for name, kind in (("val", "validation"), ("test", "test")):
        if count := int(is_linked[splits == name].sum()):
            fix = (
                "" if relation == "repeat" else " If such rows are independent, give data.group_column=false."
            )
            require(
                count < (splits == name).sum(),
                f"Every {kind} row {relation.replace(' ', 's ', 1) if fix else 'repeats'} a training "
                f"row, so a score on them would mean nothing. Give other rows.{fix}",
            )
            log.warning(f"Left out of the score: {count:,} {kind} rows that {relation} training rows.{fix}")
            splits[is_linked & (splits == name)] = ""


def _unreadable(parts: Sequence[Intake]) -> dict[int, str]:
    starts = accumulate((len(part.given) for part in parts), initial=0)
    return {
        start + row: f"{part.table.source}: {fault}"
        for part, start in zip(parts, starts, strict=False)
        for row, fault in part.unreadable.items()
    }
