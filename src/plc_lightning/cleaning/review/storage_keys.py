"""The names under which a browser keeps decisions. They must outlast a rerun, and not fit other data."""

import hashlib
import json

import numpy as np
import pyarrow as pa

from plc_lightning.cleaning.findings import Findings
from plc_lightning.cleaning.row_keys import hash_rows
from plc_lightning.data.tabular.cells import as_text
from plc_lightning.data.tabular.formulas import escape

#: Beside a key such as `id`, which any table may have, so many columns tell that a row is the same one.
IDENTIFYING_COLUMNS = 3


def storage_keys(findings: Findings, rows: np.ndarray) -> dict[str, object]:
    """No label enters a name, so editing labels or adding rows loses no decision."""
    about = findings.about
    named = (about.label_column, about.key_column, "split")
    others = [
        column.name
        for column in findings.cells.schema
        if column.name not in named and not pa.types.is_nested(column.type)
    ]
    ids = findings.row_ids
    if about.key_column:
        ids = hash_rows(findings.cells, [about.key_column, *others[:IDENTIFYING_COLUMNS]])
    # Rows that have only a number could be any data's. The page then adds its own folder to the name.
    anonymous = not others and (about.shows == "columns" or not about.key_column)
    size = len(ids) if anonymous and about.key_column in (None, "row") else None
    tags = b"" if findings.tags is None else findings.tags.checked.tobytes()
    dropped = b"" if findings.dropped is None else np.flatnonzero(findings.dropped).tobytes()
    return {
        "data": _digest(json.dumps([about.name, about.label_column, size]).encode()),
        "byFolder": anonymous,
        "round": _digest(findings.checked.tobytes() + tags + dropped),
        "firstFormat": _first_format_key(findings),
        # 53 bits are what a number in JavaScript holds.
        "rows": (ids[rows] >> np.uint64(11)).tolist(),
    }


def _first_format_key(findings: Findings) -> str:
    """Where the page of version 0.1.0 kept its decisions on the same data."""
    about = findings.about
    sample = np.arange(0, len(findings.given), max(1, len(findings.given) // 100))
    shown = [as_text(findings.cells[name].take(sample)).to_pylist() for name in about.shown_columns[:3]]
    text = json.dumps([about.name, about.key_column, [escape(key) for key in findings.keys(sample)], shown])
    return _digest(text.encode() + findings.given.tobytes())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
