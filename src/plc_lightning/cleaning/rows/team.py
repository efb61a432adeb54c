"""Several reviewers: who checks which rows, how often they disagree, and what needs a second look."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.cleaning.rows.labels import any_in_row
from plc_lightning.data.files.evidence.decisions import (
    Action,
    Check,
    disagreements,
    latest_by_row,
    standing,
)
from plc_lightning.data.files.formulas import unescape

#: One row in so many goes to two reviewers.
OVERLAP = 10
#: A check is contradicted if the model, without it, is this sure of the given label.
CONTRADICTING = 0.9


def shares(findings: Findings, audit_order: np.ndarray) -> np.ndarray:
    """(N, 2): each row's two reviewers, mostly the same one twice. No check changes them."""
    size = max(1, len(findings.account.reviewers))
    # Dealt in the audit's order, so that any sample from its top is shared evenly.
    places = pd.util.hash_array(findings.table.row_ids) % np.uint64(size * OVERLAP * size)
    places[audit_order] = np.arange(len(audit_order))
    first = (places + places // OVERLAP * (OVERLAP % size == 0)) % size
    return np.column_stack([first, (first + (places % OVERLAP == 0)) % size]).astype(int)


def contradicted(findings: Findings) -> np.ndarray:
    """The rows with one check, not yet looked at again, against both the given label and a sure model."""
    labels = findings.labels
    proposal, latest = labels.proposal(CONTRADICTING), latest_by_row(findings.decisions)
    is_sure = ~proposal.disputed & labels.is_sure(CONTRADICTING)
    rows = np.flatnonzero(labels.is_checked & any_in_row(labels.checked != labels.given) & is_sure)
    answers = [standing(latest.get(row, [])) for row in rows.tolist()]
    return rows[np.array([len(own) == 1 and not own[0].replaces for own in answers], bool)]


def team_summary(findings: Findings) -> dict[str, Any]:
    latest, table = latest_by_row(findings.decisions), findings.table
    answers = [[each for each in own if each.check is not Action.CLEAR] for own in latest.values()]
    counts = Counter(dict.fromkeys(findings.account.reviewers, 0))
    counts.update(each.reviewer for own in answers for each in own if each.reviewer)
    # The first answer of each, or settling a disagreement would hide it.
    independent: dict[int, dict[str, Check]] = {}
    for each in sorted(findings.decisions, key=lambda each: each.time):
        if not each.replaces and each.check is not Action.CLEAR:
            independent.setdefault(each.row, {}).setdefault(each.reviewer, each.check)
    twice = [set(own.values()) for own in independent.values() if len(own) > 1]
    disputes = disagreements(findings.decisions)
    return {
        "decisions": dict(sorted(counts.items())),
        "checked_twice": len(twice),
        "disagreed": sum(len(own) > 1 for own in twice),
        "to_settle": [
            {
                "key": key,
                "answers": {
                    each.reviewer: _spelt(each.check) for each in sorted(own, key=lambda each: each.reviewer)
                },
            }
            for key, own in zip(table.keys(list(disputes)), disputes.values(), strict=True)
        ],
        "contradicted": table.keys(contradicted(findings)),
    }


def _spelt(check: Check) -> str:
    return check.value if isinstance(check, Action) else ", ".join(map(unescape, check))
