"""The names under which a browser keeps decisions. They must outlast a rerun, and not fit other data."""

import hashlib
import json

import numpy as np
import pyarrow as pa

from plc_lightning import migrations
from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.data.files.cells import as_text
from plc_lightning.data.files.evidence.row_numbers import row_codes
from plc_lightning.data.files.keys import hash_rows

#: Beside a key such as `id`, which any table may have, so many columns tell that a row is the same one.
IDENTIFYING_COLUMNS = 3


def storage_keys(findings: Findings, rows: np.ndarray) -> dict[str, object]:
    """The names of a browser's stored decisions. No label enters them, so editing labels loses none."""
    table, labels = findings.table, findings.labels
    named = (table.label_column, table.key_column, "split")
    others = [
        column.name
        for column in table.cells.schema
        if column.name not in named and not pa.types.is_nested(column.type)
    ]
    ids = table.row_ids
    if table.key_column:
        ids = hash_rows(table.cells, [table.key_column, *others[:IDENTIFYING_COLUMNS]])
    # Rows that have only a number could be any data's. The page then adds its own folder to the name.
    anonymous = not others and (findings.display.shows == "columns" or not table.key_column)
    size = len(ids) if anonymous and table.key_column in (None, "row") else None
    checks = [
        labels.as_classes(labels.checked),
        *[labels.checked] * (labels.checked.ndim > 1),
        np.flatnonzero(labels.dropped),
    ]

    def cells_at(rows: np.ndarray) -> tuple[list[str], list[list[str]]]:
        shown = findings.display.shown_columns[:IDENTIFYING_COLUMNS]
        return table.keys(rows), [as_text(table.cells[name].take(rows)).to_pylist() for name in shown]

    return {
        "data": _digest(json.dumps([table.name, table.label_column, size]).encode()),
        "folder": findings.account.folder_id,
        "wasShared": findings.account.had_shared_store,
        "byFolder": anonymous,
        "round": _digest(b"".join(each.tobytes() for each in checks)),
        "firstFormat": migrations.first_storage_key(
            table.name, table.key_column, labels.as_classes(labels.given), cells_at
        ),
        # 53 bits are what a number in JavaScript holds.
        "rows": (ids[rows] >> np.uint64(11)).tolist(),
    }


def content_codes(findings: Findings) -> list[str] | None:
    """What a download says of each row, to be known again by. None where nothing but the key is known."""
    table, display = findings.table, findings.display
    if table.key_column is None:
        return row_codes(table.row_ids)
    if display.shows == "image":
        return None if display.checksums is None else [f"i{each:x}" for each in display.checksums.tolist()]
    if not (shown := [name for name in display.shown_columns if name != table.key_column][:1]):
        return None
    return [f"c{each >> 32:x}" for each in hash_rows(table.cells, [table.key_column, *shown]).tolist()]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
