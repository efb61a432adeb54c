"""Which rows the page holds, and how much of their cells."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from plc_lightning.cleaning.rows.audit import audit_order
from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.data.files.cells import as_text

MAX_AUDITED = 1_000
MAX_COLUMNS = 40
#: Characters of one cell: of the text that was judged, and of any other column.
LONGEST_TEXT, LONGEST_CELL = 10_000, 300
#: Past so many characters in all, cells are cut shorter, except in the UNCUT_ROWS most needed rows.
CHARACTER_BUDGET = 40_000_000
UNCUT_ROWS = 2_000


def audit_rows(findings: Findings) -> np.ndarray:
    """The audit's order with the dropped rows in their places, because the page can take a drop back."""
    return audit_order(findings.table.row_ids, findings.labels.is_labelled, findings.account.seed)


def rows_by_need(findings: Findings) -> np.ndarray:
    """All rows, first those that a reviewer is likeliest to look at."""
    labels, suspects = findings.labels, findings.labels.most_suspect()
    lists = [suspects[:500], audit_rows(findings)[:MAX_AUDITED]]
    lists += [np.flatnonzero(labels.is_checked), np.flatnonzero(labels.dropped)]
    lists += [np.array([each.row for each in findings.decisions]), np.argsort(labels.confidence)[:500]]
    lists += [np.flatnonzero(findings.faults.outlier if findings.faults else [])[:250], suspects]
    return pd.unique(np.concatenate(lists).astype(np.int64))


def page_columns(findings: Findings, rows: np.ndarray, needed: np.ndarray) -> list[dict[str, Any]]:
    """The cells of `rows` as text. A role says how the page shows a column; "other" ones come last."""
    display, cells = findings.display, findings.table.cells
    roles = dict.fromkeys(display.shown_columns, {"columns": "value"}.get(display.shows, display.shows))
    roles |= dict.fromkeys(display.text_columns, "text") | dict.fromkeys(display.image_columns, "image")
    roles |= {name: "other" for name in cells.column_names if name not in roles}
    names = [
        name for name in roles if name != findings.table.label_column and not _holds_bytes(cells[name].type)
    ]
    texts = {}
    for name in names[:MAX_COLUMNS]:
        longest = LONGEST_TEXT if roles[name] == "text" else LONGEST_CELL
        texts[name] = _cut(as_text(cells[name].take(rows)), longest)
    lengths = [pc.utf8_length(text).to_numpy() for text in texts.values()]
    longest = LONGEST_TEXT
    while longest > 20 and sum(np.minimum(each, longest).sum() for each in lengths) > CHARACTER_BUDGET:
        longest = longest * 3 // 4
    uncut = pa.array(np.isin(rows, needed[:UNCUT_ROWS]) | (longest == LONGEST_TEXT))
    return [
        {"name": name, "role": roles[name], "cells": pc.if_else(uncut, text, _cut(text, longest)).to_pylist()}
        for name, text in texts.items()
    ]


def _cut(text: pa.Array, longest: int) -> pa.Array:
    shortened = pc.utf8_replace_slice(text, longest, 2**31 - 1, "…")
    return pc.if_else(pc.greater(pc.utf8_length(text), longest), shortened, text)


def _holds_bytes(kind: pa.DataType) -> bool:
    """An embedded file, which would read as noise."""
    binary = pa.types.is_binary(kind) or pa.types.is_large_binary(kind)
    return binary or any(_holds_bytes(kind.field(place).type) for place in range(kind.num_fields))
