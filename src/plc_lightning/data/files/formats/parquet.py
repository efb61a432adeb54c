"""A Parquet file, or a folder of them as on the Hugging Face Hub: data/train-00000-of-00002.parquet."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from plc_lightning.data.files.cells import check_size, listed
from plc_lightning.data.files.formats.arrow_columns import (
    Features,
    check_bytes,
    decode,
    relabel,
)
from plc_lightning.data.files.formats.rows import Edits, FileRows, Request
from plc_lightning.data.files.image_folders import SPLITS, split_named
from plc_lightning.errors import InputError, require

SUFFIXES = (".parquet", ".pq")
FEATURES_KEY = b"huggingface"


def list_files(path: Path) -> dict[Path, str | None]:
    """Each file with the split that its name or its folder's name gives, training rows first."""
    if not path.is_dir():
        return {path: None}
    found = [file for pattern in ("*", "*/*", "*/*/*") for file in path.glob(f"{pattern}.parquet")]
    files = {}
    for file in sorted(found):
        parts = file.relative_to(path).with_suffix("").parts
        if file.is_file() and not any(part.startswith(".") for part in parts):
            shard = re.fullmatch(r"(.+?)-\d{5}-of-\d{5}.*", parts[-1])
            known = filter(None, (split_named(part, loosely=True) for part in parts[::-1]))
            files[file] = next(known, shard[1] if shard else None)
    return dict(sorted(files.items(), key=lambda item: SPLITS.index(item[1]) if item[1] in SPLITS else 0))


def read(path: Path, request: Request) -> FileRows:
    _refuse_several_configs(path)
    rows = decode([(split, table, _features(table)) for _, split, table in _load(path)], path)
    # pandas stores an unnamed index under such names; they are not among the user's columns.
    names = rows.cells.column_names
    own = [place for place, name in enumerate(names) if not name.startswith("__index_level_")]
    return replace(rows, cells=rows.cells.select(own))


def write(path: Path, request: Request, edits: Sequence[Edits], target: Path, name: str) -> None:
    start = 0
    for file, _, table in _load(path):
        features = _features(table)
        new = relabel(table, features, edits, start)
        start += len(table)
        if features != _features(table):
            described = json.loads(table.schema.metadata[FEATURES_KEY])
            described["info"]["features"] = features
            new = new.replace_schema_metadata({**table.schema.metadata, FEATURES_KEY: json.dumps(described)})
        out = target / file.relative_to(path) if path.is_dir() else target
        out.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(new, out)


def _refuse_several_configs(path: Path) -> None:
    """A repository on the Hub may hold several data sets, each in a folder with its own splits."""
    configs = {
        next((part for part in file.relative_to(path).parent.parts if not _is_plain_folder(part)), "")
        for file, split in list_files(path).items()
        if split in SPLITS
    }
    require(
        len(configs) < 2,
        f"{path} holds several data sets, each with its own splits: {listed(sorted(configs))}. Give the "
        "folder of one.",
    )


def _is_plain_folder(name: str) -> bool:
    return name == "data" or "=" in name or split_named(name, loosely=True) is not None


def _load(path: Path) -> list[tuple[Path, str | None, pa.Table]]:
    tables, rows, size = [], 0, 0
    for file, split in list_files(path).items():
        try:
            with pq.ParquetFile(file) as opened:
                about = opened.metadata
                rows += about.num_rows
                size += sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
                check_size(rows, len(opened.schema_arrow), path)
                check_bytes(size, path)
                tables.append((file, split, opened.read()))
        except (pa.ArrowException, OSError) as error:
            raise InputError(
                f"{file} is not a whole Parquet file ({error}). Save or copy it again."
            ) from error
    return tables


def _features(table: pa.Table) -> Features:
    with suppress(KeyError, TypeError, ValueError):
        return dict(json.loads(table.schema.metadata[FEATURES_KEY])["info"]["features"])
    return {}
