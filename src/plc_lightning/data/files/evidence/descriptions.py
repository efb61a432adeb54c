"""Better words for the classes than their labels."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from plc_lightning.data.files.cells import as_text, listed, matching, visible
from plc_lightning.data.files.evidence.matching import class_finder, source_name
from plc_lightning.data.files.formats.tables import read_table
from plc_lightning.errors import require

FORMAT = "A file of classes has the header `label,description`, and a line for each class."


def read_descriptions(
    source: Path | pd.DataFrame | Mapping[Any, str],
    label_column: str,
    classes: list[str],
    encoding: str,
    tell: Callable[[str], None],
) -> list[str]:
    """For each class its description, or else its label."""
    if isinstance(source, Mapping):
        source = pd.DataFrame(source.items(), columns=["label", "description"], dtype=object)
    name = source_name(source, "classes")
    file = read_table(source, ["label", label_column, "class"], encoding, FORMAT)
    others = [column for column in file.cells.column_names if column != file.label_column and column.strip()]
    columns = matching(others, "description") or others
    require(len(columns) == 1, f"{name} has no column 'description'. {FORMAT}")
    find, described, unknown = class_finder(classes), dict[int, str](), []
    lines = zip(file.labels.to_pylist(), as_text(file.cells[columns[0]]).to_pylist(), strict=True)
    for place, (label, text) in enumerate(lines):
        if (number := find(label)) is None:
            unknown.append(label)
        elif words := " ".join(visible(text).split()):
            require(
                described.setdefault(number, words) == words,
                f"{name}, {file.place(place)}, describes {label!r} a second time. Keep one description.",
            )
    require(described, f"{name} describes none of the input's classes, which are {listed(classes)}. {FORMAT}")
    if unknown:
        tell(f"{name} describes labels that no row has, which are left out: {listed(unknown)}.")
    return [described.get(number, label) for number, label in enumerate(classes)]
