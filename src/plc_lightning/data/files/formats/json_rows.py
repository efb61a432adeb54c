"""JSON Lines, and JSON arrays of objects. The content says which, whatever the suffix."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from plc_lightning.data.files.cells import check_size, from_records, matching
from plc_lightning.data.files.formats import argilla, label_studio
from plc_lightning.data.files.formats.rows import Edits, FileRows, Request
from plc_lightning.data.files.formats.text_files import MAX_JSON_BYTES, reading, write_text
from plc_lightning.errors import InputError, require

FORMS = 'Give an array of objects, or one object a line (in pandas, to_json(orient="records")).'


@dataclass(frozen=True)
class _Document:
    text: str
    records: list[dict[str, Any]]
    #: Each record's line, from 1. None for an array.
    lines: list[int] | None

    def place(self, row: int) -> str:
        return f"line {self.lines[row]}" if self.lines else f"item {row} (from 0)"


def read(path: Path, request: Request) -> FileRows:
    document = _load(path, request)
    if label_studio.is_export(document.records):
        return label_studio.read(document.records, path, request)
    records = argilla.flattened(document.records, path)
    cells = from_records(records, path)
    for name in matching(cells.column_names, request.label_names[0]):
        for row, record in enumerate(records):
            label = record.get(name)
            if any(isinstance(each, dict | list) for each in (label if isinstance(label, list) else [label])):
                raise InputError(
                    f"{path}, {document.place(row)}, has {json.dumps(label)[:60]} in {name!r}. "
                    "Give each row one label, or a list of tags."
                )
    return FileRows(cells, None if document.lines is None else np.array(document.lines))


def write(path: Path, request: Request, edits: Sequence[Edits], target: Path, name: str) -> None:
    document = _load(path, request)
    records, dropped, changed = document.records, edits[0].dropped, set[int]()
    for each in edits:
        if label_studio.is_export(records):
            changed.update(label_studio.add_predictions(records, path, request, each))
            continue
        labels = each.typed([record.get(each.column) for record in records])
        for row, label in labels.items():
            records[row][each.column] = label
        changed.update(labels)
    escaped = document.text.isascii()
    if document.lines is None:
        kept = [record for record, is_gone in zip(records, dropped, strict=True) if not is_gone]
        indent = re.match(r"\W*?\[\r?\n([ \t]+)", document.text)
        text = json.dumps(kept, ensure_ascii=escaped, indent=indent[1] if indent else None) + "\n"
    else:
        lines = _lines(document.text)
        for row in changed:
            old = lines[document.lines[row] - 1]
            end = old[len(old.rstrip("\r\n")) :]
            lines[document.lines[row] - 1] = json.dumps(records[row], ensure_ascii=escaped) + end
        for row in np.flatnonzero(dropped).tolist():
            lines[document.lines[row] - 1] = ""
        text = "".join(lines)
    # Half of a surrogate pair can only be written as JSON's own escape.
    write_text(target, name, text.encode(errors="backslashreplace").decode(), request.encoding)


def _load(path: Path, request: Request) -> _Document:
    with reading(path, request, MAX_JSON_BYTES) as file:
        text = file.read().removeprefix("\ufeff")
    start = re.search(r"\S", text)
    if start is None:
        raise InputError(f"{path} is empty. {FORMS}")
    if start[0] == "[":
        document = _Document(text, _parse(text, path, 1), None)
    elif (whole := _only_object(text)) is not None and not label_studio.is_export([whole]):
        is_coco = {"images", "annotations"} <= whole.keys()
        raise InputError(
            f"{path} is in COCO's format, which is not read. Give a table with each image's path and label."
            if is_coco
            else f"{path} holds a single object. {FORMS}"
        )
    else:
        check_size(text.count("\n") // 2, 0, path)
        lines = {number: line for number, line in enumerate(_lines(text), 1) if line.strip()}
        document = _Document(
            text, [_parse(line.rstrip(), path, number) for number, line in lines.items()], [*lines]
        )
    require(document.records, f"{path} has no rows. {FORMS}")
    for row, record in enumerate(document.records):
        if not isinstance(record, dict):
            place = document.place(row)
            raise InputError(f"{path}, {place}, is not an object but {json.dumps(record)[:60]}. {FORMS}")
    return document


def _only_object(text: str) -> dict[str, Any] | None:
    with suppress(RecursionError, ValueError):
        return whole if isinstance(whole := json.loads(text), dict) else None
    return None


def _lines(text: str) -> list[str]:
    # Not `splitlines`: a JSON string may hold Unicode's other line separators as they are.
    return re.findall(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+", text)


def _parse(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, character {error.colno}"
        raise InputError(f"{path}, {place}, is not JSON ({error.msg}). {FORMS}") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}, from line {first_line}, cannot be read ({error}). {FORMS}") from error
