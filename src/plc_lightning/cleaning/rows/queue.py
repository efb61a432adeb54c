"""Which rows to check next."""

import numpy as np
import pandas as pd

from plc_lightning.cleaning.rows.audit import SUGGESTED_SAMPLE
from plc_lightning.cleaning.rows.outcome import Outcome
from plc_lightning.data.files.evidence.decisions import disagreements

BATCH = 100


def rows_to_check(outcome: Outcome, count: int = BATCH) -> np.ndarray:
    """The unchecked rows whose label to use is likeliest to be wrong. Of copies, the second waits.

    Rows that the audit still wants are left out, since whoever has seen their labels cannot answer blind.
    """
    findings, labels = outcome.findings, outcome.findings.labels
    is_open = ~(labels.is_checked | labels.dropped | outcome.has("unreadable"))
    is_open[[*outcome.audit_order[:SUGGESTED_SAMPLE], *disagreements(findings.decisions)]] = False
    rows = np.flatnonzero(is_open)
    rows = rows[np.argsort(-outcome.doubts[rows], kind="stable")]
    if findings.faults:
        groups = findings.faults.duplicate_group[rows]
        rows = rows[np.argsort((groups >= 0) & pd.Index(groups).duplicated(), kind="stable")]
    return rows[:count]
