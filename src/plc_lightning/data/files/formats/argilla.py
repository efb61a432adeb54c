"""Argilla's nested records, in the flat layout that it also exports: `text`, `topic.responses`, and so on."""

from pathlib import Path
from typing import Any

from plc_lightning.data.files.formats.labelling_tools import RESPONSES
from plc_lightning.errors import InputError

Record = dict[str, Any]
_NESTED = {"fields", "metadata", "responses", "suggestions", "vectors"}


def flattened(records: list[Record], path: Path) -> list[Record]:
    """The records with their fields, metadata and responses as keys. Other tools' stay as they are."""
    if not all(isinstance(each.get("fields"), dict) and "responses" in each for each in records):
        return records
    try:
        return [*map(_flat, records)]
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} has `fields` and `responses`, but not as Argilla writes them ({error!r}). Export the "
            "records again, or give each row its label under a key of its own."
        ) from error


def _flat(record: Record) -> Record:
    own = {key: cell for key, cell in record.items() if key not in _NESTED}
    flat = own | (record.get("metadata") or {}) | record["fields"]
    responses = record["responses"] or {}
    if isinstance(responses, dict):
        answers = [(question, each) for question, given in responses.items() for each in given]
    else:  # Argilla 1 has an entry for each person.
        answers = [
            (question, each | value) for each in responses for question, value in each["values"].items()
        ]
    for question, answer in answers:
        cells = {"": answer["value"], ".users": answer.get("user_id"), ".status": answer.get("status")}
        for suffix, cell in cells.items():
            flat.setdefault(question + RESPONSES + suffix, []).append(cell)
    return flat
