"""Findings as one Parquet file, from which another confidence is applied without the input.

Its columns are the user's cells and the thumbnails. The fields of the findings' parts are JSON in its
metadata, or if they are arrays, an .npz file in the first cell of one more column.
"""

import io
import json
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from plc_lightning import migrations
from plc_lightning.cleaning.rows.classes import Classes
from plc_lightning.cleaning.rows.findings import Account, Crowd, Display, Faults, Findings, Table
from plc_lightning.cleaning.rows.tag_labels import Tags
from plc_lightning.data.files.evidence.decisions import Action, Decision
from plc_lightning.data.files.origin import Origin
from plc_lightning.errors import InputError, require

FORMAT_VERSION = 4
METADATA_KEY = b"plc_lightning"
#: Under these names the parts are stored.
PARTS: dict[str, Any] = {
    **{"table": Table, "classes": Classes, "tags": Tags, "display": Display},
    **{"account": Account, "origin": Origin, "faults": Faults, "crowd": Crowd},
}
# Keeps the user's column names apart from ours.
CELL_PREFIX = "input:"
THUMBNAILS, ARRAYS, DECISIONS = "thumbnail", "other_arrays", "decisions"


def save_findings(findings: Findings, path: Path) -> None:
    plain: dict[str, dict[str, Any]] = {}
    arrays: dict[str, Any] = {}
    for name, part in ((name, part) for name in PARTS for part in vars(findings).values()):
        if type(part) is PARTS[name]:
            values = {
                each.name: getattr(part, each.name)
                for each in fields(part)
                if each.name not in ("cells", "thumbnails")
            }
            arrays |= {f"{name}.{key}": each for key, each in values.items() if isinstance(each, np.ndarray)}
            plain[name] = {key: each for key, each in values.items() if not isinstance(each, np.ndarray)}
    # Rows that were decided alike, as a whole list may be, share one entry.
    kinds: dict[Decision, int] = {}
    numbered = [(each.row, kinds.setdefault(each._replace(row=0), len(kinds))) for each in findings.decisions]
    arrays[DECISIONS] = np.array(numbered, np.int64).reshape(-1, 2)
    packed, cells = io.BytesIO(), findings.table.cells
    np.savez(packed, allow_pickle=False, **arrays)
    columns = {CELL_PREFIX + name: cells[name] for name in cells.column_names}
    columns[THUMBNAILS] = pa.array(map(findings.display.thumbnails.get, range(len(cells))), pa.large_binary())
    columns[ARRAYS] = pa.array([packed.getvalue(), *[None] * (len(cells) - 1)], pa.large_binary())
    metadata = json.dumps(
        {"format_version": FORMAT_VERSION, "parts": plain, DECISIONS: [*map(plain_decision, kinds)]}
    )
    pq.write_table(pa.table(columns, metadata={METADATA_KEY: metadata}), path, write_page_checksum=True)


def plain_decision(decision: Decision) -> list[Any]:
    """All but its row, for JSON."""
    _, check, *others = decision
    return [check.value if isinstance(check, Action) else check, *others]


def decision_of(row: int, check: Any, blind: Any, reviewer: str, time: str, replaces: list[str]) -> Decision:
    return Decision(
        row, Action(check) if isinstance(check, str) else tuple(check), blind, reviewer, time, tuple(replaces)
    )


def load_findings(path: Path) -> Findings:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            header = json.loads(file.schema_arrow.metadata[METADATA_KEY])
            require(
                header["format_version"] <= FORMAT_VERSION,
                f"{path} is in format {header['format_version']}, from a later plc-lightning. Upgrade.",
            )
            return _findings(header, file.read())
    except InputError:
        raise
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged, or not from plc-clean ({error}). Clean the input again."
        ) from error


def _findings(header: dict[str, Any], table: pa.Table) -> Findings:
    columns = dict(zip(table.column_names, table.columns, strict=True))
    cells = {
        name.removeprefix(CELL_PREFIX): columns.pop(name)
        for name in table.column_names
        if name.startswith(CELL_PREFIX)
    }
    pictures, arrays = columns.pop(THUMBNAILS).to_pylist(), {}
    if ARRAYS in columns:
        with np.load(io.BytesIO(columns.pop(ARRAYS)[0].as_py()), allow_pickle=False) as file:
            arrays = dict(file)
    numbered = arrays.pop(DECISIONS, None)
    if header["format_version"] < 3:
        stored = migrations.findings(
            header, arrays | {name: each.to_numpy() for name, each in columns.items()}
        )
    else:
        stored = header["parts"]
        for name, array in arrays.items():
            part, _, key = name.partition(".")
            stored[part][key] = array
    stored["table"]["cells"] = pa.table(cells)
    stored["display"]["thumbnails"] = {row: picture for row, picture in enumerate(pictures) if picture}
    parts = {name: PARTS[name](**values) for name, values in stored.items()}
    findings = Findings(labels=parts.pop("classes", None) or parts.pop("tags"), **parts)
    if numbered is None:
        return replace(findings, decisions=findings.labels.as_log())
    log = (decision_of(row, *header[DECISIONS][kind]) for row, kind in numbered.tolist())
    return replace(findings, decisions=tuple(log))
