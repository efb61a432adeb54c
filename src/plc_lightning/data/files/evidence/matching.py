"""Match the keys and labels of another file with the input's rows and classes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from plc_lightning.data.files.cells import as_text, listed, matching, name_key, visible
from plc_lightning.data.files.classes import MAX_CLASSES, loose_spelling
from plc_lightning.data.files.formulas import unescape
from plc_lightning.data.files.keys import is_key
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.errors import InputError, require

ROW = "row"
KEYS = "The key is a column of the input whose values are unique, `path` for a folder, or `row` (from 0)."


def source_name(source: Path | pd.DataFrame, content: str) -> str:
    require(
        isinstance(source, Path | pd.DataFrame),
        f"`{content}` is a file or a data frame, not a {type(source).__name__}.",
    )
    return str(source) if isinstance(source, Path) else f"The {content} data frame"


def header_names(table: LabelledTable) -> list[str]:
    """Names by which the header line of a file about the table's rows is known."""
    return [*table.cells.column_names[:50], ROW]


def key_column(columns: Iterable[str], table: LabelledTable) -> str | None:
    """The first of another file's `columns` that can name the input's rows."""
    return next((name for name in columns if own_key(name, table) or name_key(name) == ROW), None)


def require_key(columns: Sequence[str], table: LabelledTable, name: str, advice: str) -> str:
    if (key := key_column(columns, table)) is not None:
        return key
    shared = [own for column in columns for own in _own_columns(column, table)]
    cause = f"the input's {listed(shared)} is not unique" if shared else "it shares none with the input"
    raise InputError(f"{name} has no key column among {listed(columns)}: {cause}. {advice}")


def find_rows(
    file: LabelledTable, key: str, places: Sequence[int] | np.ndarray, table: LabelledTable, name: str
) -> np.ndarray:
    """The input's row for each of the `places` in `file`, by its `key` column."""
    own = own_key(key, table)
    known = as_text(table.cells[own]).to_pylist() if own else [str(row) for row in range(len(table.cells))]
    index = {visible(cell): row for row, cell in enumerate(known)}
    # A spreadsheet drops the zeros of 007.
    padded = [
        (str(int(cell)), row)
        for cell, row in index.items()
        if cell.startswith("0") and cell.isdecimal() and len(cell) < 16
    ]
    uses = Counter(number for number, _ in padded)
    index = {number: row for number, row in padded if uses[number] == 1} | index
    cells = as_text(file.cells[key]).take(pa.array(places, pa.int64())).dictionary_encode()
    keys, codes = cells.dictionary.to_pylist(), cells.indices.to_numpy()
    rows = [look_up(cell, index) for cell in keys]
    if unknown := [cell for cell, row in zip(keys, rows, strict=True) if row is None]:
        first = places[int((codes == keys.index(unknown[0])).argmax())]
        raise InputError(
            f"{name} has {len(unknown):,} values of {key!r} that the input lacks: {listed(unknown, 5)}. The "
            f"first is in {file.place(first)}. The input's run from {known[0]!r} to {known[-1]!r}. "
            "Correct or remove those rows."
        )
    return np.array(rows, dtype=np.int64)[codes]


def look_up(cell: str, index: Mapping[str, int]) -> int | None:
    """A cell's number in `index`, also as the review page, Windows or pandas would respell the cell."""
    plain = visible(cell)
    spellings = (visible(unescape(cell)), plain, plain.replace("\\", "/"), plain.removesuffix(".0"))
    return next((index[spelling] for spelling in spellings if spelling in index), None)


def class_finder(classes: Sequence[str]) -> Callable[[str], int | None]:
    """A call that finds a label's class, also where the label only respells it, as `Cat` does `cat`."""
    index = {visible(label): number for number, label in enumerate(classes)}
    alike = defaultdict(list)
    for number, label in enumerate(classes):
        alike[loose_spelling(label)].append(number)

    def find(label: str) -> int | None:
        number, similar = look_up(label, index), alike.get(loose_spelling(label), [])
        return similar[0] if number is None and len(similar) == 1 else number

    return find


def require_shared(labels: Sequence[str], classes: list[str], kind: str) -> None:
    """Refuse labels of which none is a class: all would be new ones, and overrule the given labels."""
    find = class_finder(classes)
    require(
        len(labels) < 2 or any(find(label) is not None for label in labels),
        f"None of the {kind} ({listed(sorted(labels), 3)}) is one of the classes ({listed(classes, 3)}). "
        "Spell them alike.",
    )


def number_labels(
    labels: Iterable[str], classes: list[str], kind: str, tell: Callable[[str], None]
) -> tuple[list[str], dict[str, int]]:
    """The classes, with any that are new at the end, and each label's number. `kind` opens the messages."""
    find, new = class_finder(classes), dict[str, int]()
    numbers, respelt = {}, []
    for label in dict.fromkeys(labels):
        number = find(label)
        if number is None:
            number = new.setdefault(visible(unescape(label)), len(classes) + len(new))
        elif look_up(label, {visible(classes[number]): number}) is None:
            respelt.append(f"{label} → {classes[number]}")
        numbers[label] = number
    require(
        len(classes) + len(new) <= MAX_CLASSES,
        f"{kind} make more than {MAX_CLASSES:,} classes, the limit. Merge rare classes.",
    )
    if respelt:
        tell(f"{kind} were read as the input spells them: {listed(respelt)}.")
    if new:
        tell(f"{kind} that the input lacks are new classes: {listed(new)}. Respell any slips.")
    return [*classes, *new], numbers


def _own_columns(column: str, table: LabelledTable) -> list[str]:
    names = [name for name in table.cells.column_names if name != table.label_column]
    return matching(names, unescape(column))[:1]


def own_key(column: str, table: LabelledTable) -> str | None:
    return next((own for own in _own_columns(column, table) if is_key(table.cells[own])), None)
