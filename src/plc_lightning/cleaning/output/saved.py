"""Findings as one Parquet file, from which another confidence is applied without the input."""

import json
from dataclasses import asdict
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from plc_lightning.cleaning.findings import About, Findings
from plc_lightning.errors import InputError, require

FORMAT_VERSION = 1
METADATA_KEY = b"plc_lightning"
ARRAYS = ("given", "checked", "suggested", "confidence", "label_quality", "judged")
# Keeps the user's column names apart from ours.
CELL_PREFIX = "input:"


def save_findings(findings: Findings, path: Path) -> None:
    columns = {CELL_PREFIX + name: findings.cells[name] for name in findings.cells.column_names}
    columns |= {name: getattr(findings, name) for name in ARRAYS}
    columns["thumbnail"] = pa.array(map(findings.thumbnails.get, range(len(findings.given))), pa.binary())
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
        return Findings(
            about=About(**metadata["about"]),
            cells=pa.table({name.removeprefix(CELL_PREFIX): table[name] for name in names}),
            thumbnails={
                row: picture for row, picture in enumerate(table["thumbnail"].to_pylist()) if picture
            },
            **{name: table[name].to_numpy() for name in ARRAYS},
        )
    except InputError:
        raise
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged, or not from plc-clean ({error}). Clean the input again."
        ) from error
