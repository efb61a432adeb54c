"""Findings as one Parquet file, from which another confidence is applied without the input.

Format 2 adds the parts of `Findings` and `About` that have defaults. Format 1 reads as a file without them.
"""

import io
import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from plc_lightning.cleaning.findings import About, Findings, Tags
from plc_lightning.errors import InputError, require

FORMAT_VERSION = 2
METADATA_KEY = b"plc_lightning"
ARRAYS = ("given", "checked", "suggested", "confidence", "label_quality", "judged")
OPTIONAL_ARRAYS = (
    "dropped",
    "held_out_suggested",
    "held_out_confidence",
    "split",
    "duplicate_group",
    "outlier_score",
    "outlier",
)
#: These do not have one value a row. They are stored together, as an .npz file in the column's first cell.
OTHER_ARRAYS = ("most_informative", "neighbours", "votes", "annotator_counts")
# Keeps the user's column names apart from ours.
CELL_PREFIX = "input:"


def save_findings(findings: Findings, path: Path) -> None:
    rows = len(findings.given)
    columns = {CELL_PREFIX + name: findings.cells[name] for name in findings.cells.column_names}
    columns |= _present(findings, ARRAYS + OPTIONAL_ARRAYS)
    columns["thumbnail"] = pa.array(map(findings.thumbnails.get, range(rows)), pa.large_binary())
    others = _present(findings, OTHER_ARRAYS)
    if findings.tags is not None:
        others |= {f"tags_{name}": array for name, array in vars(findings.tags).items()}
    packed = io.BytesIO()
    np.savez(packed, allow_pickle=False, **others)
    columns["other_arrays"] = pa.array([packed.getvalue(), *[None] * (rows - 1)], pa.large_binary())
    metadata = json.dumps({"format_version": FORMAT_VERSION, "about": asdict(findings.about)})
    pq.write_table(pa.table(columns, metadata={METADATA_KEY: metadata}), path, write_page_checksum=True)


def load_findings(path: Path) -> Findings:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            metadata = json.loads(file.schema_arrow.metadata[METADATA_KEY])
            require(
                metadata["format_version"] <= FORMAT_VERSION,
                f"{path} is in format {metadata['format_version']}, from a later plc-lightning. Upgrade.",
            )
            table = file.read()
        names = [name for name in table.column_names if name.startswith(CELL_PREFIX)]
        present = [*ARRAYS, *(name for name in OPTIONAL_ARRAYS if name in table.column_names)]
        return Findings(
            about=About(**metadata["about"]),
            cells=pa.table({name.removeprefix(CELL_PREFIX): table[name] for name in names}),
            thumbnails={
                row: picture for row, picture in enumerate(table["thumbnail"].to_pylist()) if picture
            },
            **{name: table[name].to_numpy() for name in present},
            **(_unpack(table["other_arrays"][0].as_py()) if metadata["format_version"] > 1 else {}),
        )
    except InputError:
        raise
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged, or not from plc-clean ({error}). Clean the input again."
        ) from error


def _present(findings: Findings, names: tuple[str, ...]) -> dict[str, np.ndarray]:
    return {name: array for name in names if (array := getattr(findings, name)) is not None}


def _unpack(packed: bytes) -> dict[str, Any]:
    with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:
        parts: dict[str, Any] = {name: arrays[name] for name in OTHER_ARRAYS if name in arrays}
        if "tags_given" in arrays:
            parts["tags"] = Tags(*(arrays[f"tags_{field.name}"] for field in fields(Tags)))
    return parts
