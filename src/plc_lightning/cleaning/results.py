"""The columns that corrected.csv adds to the user's own."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.data.tabular.cells import as_text, is_text
from plc_lightning.data.tabular.tags import tags_as_text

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
        given = class_names(about, findings.given)
        if about.label_column in findings.cells.column_names:
            typed = as_text(findings.cells[about.label_column])
            # An empty column of labels gives way to the majority of the votes.
            given = pc.if_else(pc.equal(typed, ""), given, typed)
        corrected, suggested = class_names(about, outcome.corrected), class_names(about, findings.suggested)
    else:
        likely = tags.probability > 0.5
        typed = findings.cells[about.label_column]
        given = as_text(typed) if is_text(typed) else _tag_cells(about, tags.given)
        corrected = pc.if_else(outcome.changed, _tag_cells(about, outcome.corrected_tags), given)
        suggested = _tag_cells(about, likely)
        changes = (likely & ~tags.given, tags.given & (tags.probability < 0.5))
        of_tags = {name: _tag_cells(about, each) for name, each in zip(TAG_COLUMNS, changes, strict=True)}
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
    cells = [tags_as_text(names, about.tag_separator) for names in tag_names(about, tags)]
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
