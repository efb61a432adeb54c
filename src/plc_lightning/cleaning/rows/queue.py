"""Which rows to check next."""

import numpy as np
import pandas as pd

from plc_lightning.cleaning.rows.audit import SUGGESTED_SAMPLE, audit_order
from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.data.files.evidence.decisions import disagreements

BATCH = 100
#: So many checks of disputed rows tell which of two sources to believe.
DISPUTES = 20


def open_disputes(findings: Findings) -> tuple[np.ndarray, int]:
    """The training rows that second opinions dispute, and how many more of them are to be checked."""
    crowd = findings.crowd
    rows = np.empty(0, np.int64) if crowd is None or crowd.disputed is None else crowd.disputed
    rows = rows[findings.table.trains[rows]]
    return rows, max(0, min(DISPUTES, len(rows)) - int(findings.labels.is_checked[rows].sum()))


def rows_to_check(outcome: Outcome, count: int = BATCH) -> np.ndarray:
    """The unchecked rows whose label to use is likeliest to be wrong. Of copies, the second waits.

    A few rows that a second opinion disputes come before all others.
    Rows that the audit still wants are left out, since whoever has seen their labels cannot answer blind.
    """
    findings, labels = outcome.findings, outcome.findings.labels
    is_open = ~(labels.is_checked | labels.dropped | outcome.has("unreadable"))
    is_open[[*outcome.audit_order[:SUGGESTED_SAMPLE], *disagreements(findings.decisions)]] = False
    rows = np.flatnonzero(is_open)
    rows = rows[np.argsort(-outcome.doubts[rows], kind="stable")]
    disputed, wanted = open_disputes(findings)
    among = rows[np.isin(rows, disputed)]
    # From the surest to the least sure, since a whole source may be misjudged.
    first = among[np.linspace(0, len(among) - 1, min(wanted, len(among))).astype(int)]
    rows = pd.unique(np.concatenate([first, rows]))
    if findings.faults:
        groups = findings.faults.duplicate_group[rows]
        rows = rows[np.argsort((groups >= 0) & pd.Index(groups).duplicated(), kind="stable")]
    return rows[:count]


def rows_to_ask(outcome: Outcome, count: int) -> np.ndarray:
    """The training rows in the order in which `count` of them teach most, when put to a further annotator.

    A tenth are checked rows, which show how good the annotator is. The others are spread evenly: rows that
    were picked for their labels would make all labels look as bad as theirs.
    """
    findings, labels = outcome.findings, outcome.findings.labels
    is_open = findings.table.trains & ~labels.dropped & ~outcome.has("unreadable")
    # Another order than the audit's, whose rows must not be favoured.
    rows = audit_order(findings.table.row_ids, is_open, findings.account.seed + 1)
    first = rows[labels.is_checked[rows]][: count // 10]
    is_near = np.zeros(len(is_open) + 1, bool)
    waits = np.zeros(len(rows), bool)
    if (neighbours := findings.display.neighbours) is not None:
        near = neighbours[:, : len(rows) // count]
        for place, row in enumerate(rows.tolist()):
            waits[place] = is_near[row]
            is_near[near[row]] |= not waits[place]
    return pd.unique(np.concatenate([first, rows[np.argsort(waits, kind="stable")]]))
