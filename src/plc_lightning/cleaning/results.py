"""The columns that corrected.csv adds to the user's own."""

import json
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from plc_lightning.data.tabular.cells import as_text

if TYPE_CHECKING:
    from plc_lightning.cleaning.findings import About, Findings
    from plc_lightning.cleaning.outcome import Outcome

RESULT_COLUMNS = (
    "given_label",
    "corrected_label",
    "changed",
    "suggested_label",
    "confidence",
    "label_quality",
    "status",
)
FAULT_COLUMNS = ("duplicate_group", "outlier_score", "overlaps_with")
#: Only for multi-label data.
TAG_COLUMNS = ("missing_tags", "wrong_tags")


def result_columns(outcome: "Outcome", status: pa.Array) -> dict[str, pa.Array]:
    findings, about = outcome.findings, outcome.findings.about
    tags, of_tags = findings.tags, {}
    if tags is None or outcome.corrected_tags is None:
        typed = about.label_column in findings.cells.column_names
        given = as_text(findings.cells[about.label_column]) if typed else class_names(about, findings.given)
        corrected, suggested = class_names(about, outcome.corrected), class_names(about, findings.suggested)
    else:
        likely = tags.probability > 0.5
        given, corrected, suggested, *changes = (
            _tag_cells(about, each)
            for each in (tags.given, outcome.corrected_tags, likely, likely & ~tags.given)
        )
        changes.append(_tag_cells(about, tags.given & (tags.probability < 0.5)))
        of_tags = dict(zip(TAG_COLUMNS, changes, strict=True))
    columns = [
        given,
        corrected,
        pa.array(outcome.changed),
        suggested,
        pa.array(outcome.confidence, from_pandas=True),
        # In full: rounding would tie the rows that it ranks.
        pa.array(findings.label_quality.astype(np.float64), from_pandas=True),
        status,
        *_fault_columns(findings),
    ]
    return dict(zip(RESULT_COLUMNS + FAULT_COLUMNS, columns, strict=True)) | of_tags


def class_names(about: "About", classes: np.ndarray) -> pa.Array:
    """Each class under its commonest spelling, and "" for none."""
    names = pa.array([*about.classes, ""], pa.large_string())
    return names.take(classes % len(names))


def tag_names(about: "About", tags: np.ndarray) -> list[list[str]]:
    return [[about.classes[tag] for tag in np.flatnonzero(row)] for row in tags]


def _tag_cells(about: "About", tags: np.ndarray) -> pa.Array:
    separator = about.tag_separator
    cells = [
        separator.join(names) if separator else json.dumps(names, ensure_ascii=False)
        for names in tag_names(about, tags)
    ]
    return pa.array(cells, pa.large_string())


def _fault_columns(findings: "Findings") -> list[pa.Array]:
    rows, groups, scores = len(findings.given), findings.duplicate_group, findings.outlier_score
    partner = np.full(len(findings.about.classes) + 1, -1)
    for first, second, _ in reversed(findings.about.overlaps):
        partner[[first, second]] = second, first
    return [
        pa.nulls(rows, pa.int64()) if groups is None else pa.array(groups, pa.int64(), mask=groups < 0),
        pa.nulls(rows, pa.float64()) if scores is None else pa.array(scores.astype(float), from_pandas=True),
        class_names(findings.about, partner[findings.given]),
    ]
