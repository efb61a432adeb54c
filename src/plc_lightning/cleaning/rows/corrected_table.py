"""The rows of corrected.csv: the user's columns, then the results."""

import numpy as np
import pandas as pd
import pyarrow as pa

from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.cleaning.rows.outcome import STATUSES, Outcome
from plc_lightning.data.files.cells import distinct_names
from plc_lightning.data.files.classes import class_names

RESULT_COLUMNS = (
    *("given_label", "corrected_label", "changed", "suggested_label"),
    *("confidence", "label_quality", "status"),
)
FAULT_COLUMNS = ("duplicate_group", "outlier_score", "overlaps_with")


def corrected_table(outcome: Outcome) -> pa.Table:
    """The table of corrected.csv. A user's column that has one of our names gets a number."""
    cells, results = outcome.findings.table.cells, _results(outcome)
    names = [*distinct_names(cells.column_names, results.column_names), *results.column_names]
    return pa.table([*cells.columns, *results.columns], names=names)


def corrected_frame(outcome: Outcome, own: pd.DataFrame | None = None) -> pd.DataFrame:
    """The results as a data frame. The user's `own` frame keeps its index and types."""
    if own is None:
        return _to_pandas(corrected_table(outcome))
    results = _to_pandas(_results(outcome)).set_axis(own.index)
    names = distinct_names([str(name) for name in own.columns], results.columns)
    renamed = [old if new == str(old) else new for old, new in zip(own.columns, names, strict=True)]
    return pd.concat([own.set_axis(renamed, axis=1), results], axis=1)


def _results(outcome: Outcome) -> pa.Table:
    table, labels = outcome.findings.table, outcome.findings.labels
    typed = table.cells[table.label_column] if table.label_column in table.cells.column_names else None
    columns = labels.result_cells(typed, outcome.corrected) | {
        "changed": pa.array(outcome.changed),
        "confidence": pa.array(outcome.confidence, from_pandas=True),
        # In full: rounding would tie the rows that it ranks.
        "label_quality": pa.array(labels.quality.astype(np.float64), from_pandas=True),
        "status": pa.array(STATUSES).take(outcome.status),
        **dict(zip(FAULT_COLUMNS, _fault_columns(outcome.findings), strict=True)),
    }
    return pa.table(dict.fromkeys(RESULT_COLUMNS + FAULT_COLUMNS) | columns)


def _fault_columns(findings: Findings) -> list[pa.Array]:
    labels, faults = findings.labels, findings.faults
    rows, partner = len(labels.given), np.full(len(labels.names) + 1, -1)
    for first, second, _ in reversed(faults.overlaps if faults else []):
        partner[[first, second]] = second, first
    groups, scores = (
        (faults.duplicate_group, faults.outlier_score)
        if faults
        else (np.full(rows, -1), np.full(rows, np.nan))
    )
    return [
        pa.array(groups, pa.int64(), mask=groups < 0),
        pa.array(scores.astype(float), from_pandas=True),
        class_names(labels.names, partner[labels.as_classes(labels.given)]),
    ]


def _to_pandas(table: pa.Table) -> pd.DataFrame:
    # By default, whole numbers with a gap among them would become floats.
    return table.to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None
    )
