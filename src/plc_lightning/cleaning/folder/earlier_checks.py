"""The checks that a cleaning folder holds, and their place in an input that has been edited since."""

import logging
import shlex
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from plc_lightning.cleaning.folder.files import FINDINGS, unused_path
from plc_lightning.cleaning.folder.findings_file import load_findings
from plc_lightning.cleaning.folder.journal import JOURNAL, with_journal
from plc_lightning.cleaning.review.thumbnails import shows_file
from plc_lightning.cleaning.rows.classes import Classes
from plc_lightning.cleaning.rows.findings import Findings
from plc_lightning.cleaning.rows.labels import Labels
from plc_lightning.data.files.cells import as_text, visible
from plc_lightning.data.files.classes import class_names
from plc_lightning.data.files.csv_writer import write_csv
from plc_lightning.data.files.evidence.checks import trusted_header
from plc_lightning.data.files.evidence.decisions import Action, Log, latest_by_row, standing
from plc_lightning.data.files.evidence.matching import ROW
from plc_lightning.data.files.evidence.row_numbers import row_codes
from plc_lightning.data.files.formulas import escape
from plc_lightning.data.files.keys import MAX_HASHED_COLUMNS, hash_rows
from plc_lightning.data.files.labelled_table import LabelledTable
from plc_lightning.data.media.image import ImageColumn
from plc_lightning.errors import InputError, require

log = logging.getLogger(__name__)

#: Two tables are versions of one data set if they agree in this share of their cells.
MIN_SAME_CELLS = 0.5
#: Where there are only keys and labels. Two data sets of two classes agree in half their labels by chance.
MIN_SAME_LABELS = 0.9
COMPARED_ROWS, COMPARED_PICTURES = 1_000, 20
#: Of the smaller table's rows, so many must be found in the other.
MIN_SHARED_ROWS = 0.1


def earlier_findings(folder: Path) -> Findings | None:
    """The findings that are about to be replaced. An unreadable file may hold checks, so it is copied."""
    if not (folder / FINDINGS).exists():
        return None
    try:
        findings = load_findings(folder / FINDINGS)
    except InputError:
        kept = shutil.copy(folder / FINDINGS, unused_path(folder, "findings-unread-{}.parquet"))
        log.warning(f"The earlier findings cannot be read, nor any checks in them. They are kept as {kept}.")
        if (journal := folder / JOURNAL).exists():
            journal.rename(unused_path(folder, "sitting-unread-{}.jsonl"))
        return None
    return with_journal(findings, folder)


def readable_findings(folder: Path) -> Findings | None:
    with suppress(InputError):
        return load_findings(folder / FINDINGS)
    return None


def place_rows(earlier: Findings, table: LabelledTable, folder: Path) -> LabelledTable:
    """The table, marked with whether its rows have moved. Other data than the folder's is refused."""
    places, name = match_rows(earlier, table), shlex.quote(str(folder))
    require(
        (places >= 0).sum() >= MIN_SHARED_ROWS * min(len(places), len(table.cells)),
        f"{folder} holds the results of other data, {earlier.table.name}, which would be lost. Name a new "
        f"folder. If this is a further batch of that data, add --learn-from {name}.",
    )
    if ((places < 0) | (places == np.arange(len(places)))).all():
        return table
    advice = (
        f"they have moved since {folder} was cleaned. If the numbers are the old ones, first run `plc-clean "
        f"{name} --trusted FILE`, and then this command without --trusted. If they are new, do so the other "
        "way round."
    )
    return replace(table, renumbered=advice)


def carry_decisions(earlier: Findings, table: LabelledTable, labels: Labels) -> tuple[Log, Log]:
    """The log of `earlier` by row of `table`; and by their earlier row, those that have no place in it."""
    made = earlier.decisions
    if not made or type(earlier.labels) is not type(labels):
        return (), made
    places = match_rows(earlier, table).tolist()
    return (
        tuple(each._replace(row=places[each.row]) for each in made if places[each.row] >= 0),
        tuple(each for each in made if places[each.row] < 0),
    )


def set_aside(earlier: Findings, decisions: Log, folder: Path) -> None:
    """Write checks that have lost their rows to a trusted file of their own."""
    if not (kept := [each for own in latest_by_row(decisions).values() for each in standing(own)]):
        return
    table, rows = earlier.table, [each.row for each in kept]
    header = trusted_header(table.key_column or ROW, table.label_column)
    columns = [
        [*map(escape, table.keys(rows))],
        ["" if isinstance(each.check, Action) else earlier.labels.write_cell(each.check) for each in kept],
        [each.check.value if isinstance(each.check, Action) else "" for each in kept],
        [""] * len(kept) if table.key_column else row_codes(table.row_ids[rows]),
        [each.blind for each in kept],
        [escape(each.reviewer) for each in kept],
        [each.time for each in kept],
        [" ".join(each.replaces) for each in kept],
    ]
    write_csv(
        path := unused_path(folder, "earlier-checks-{}.csv"), pa.table(columns, names=[*map(escape, header)])
    )
    log.warning(f"Earlier checks that do not apply to this run ({len(kept):,}) are kept in {path}.")


def match_rows(earlier: Findings, table: LabelledTable) -> np.ndarray:
    """For each earlier row its row in `table`, or -1: by the key if both have it, else by the cells."""
    old, new, key = earlier.table.cells, table.cells, earlier.table.key_column
    labels = {earlier.table.label_column, table.label_column}
    shared = [name for name in old.column_names if name in set(new.column_names) - labels]
    by = [key] if key is not None and key in shared else shared
    places = pd.Index(hash_rows(new, by)).get_indexer(pd.Index(hash_rows(old, by)))
    rows = np.flatnonzero(places >= 0)
    rows = rows[:: len(rows) // COMPARED_ROWS + 1]
    if not len(rows):
        return places

    def same(before: pa.Array, after: pa.Array) -> np.ndarray:
        cells = [as_text(before.take(rows)).to_pylist(), as_text(after.take(places[rows])).to_pylist()]
        return np.array([visible(one) == visible(other) for one, other in zip(*cells, strict=True)])

    # Another data set may well have the same keys.
    if contents := [name for name in shared if name != key][:MAX_HASHED_COLUMNS]:
        is_same_data = np.mean([same(old[name], new[name]) for name in contents]) >= MIN_SAME_CELLS
    elif isinstance(earlier.labels, Classes) and earlier.table.label_column in old.column_names:
        known = [
            class_names(earlier.labels.names, each)
            for each in (earlier.labels.given, earlier.labels.suggested)
        ]
        is_same_data = np.any([same(each, table.labels) for each in known], 0).mean() >= MIN_SAME_LABELS
        # With no key, a row that was added or removed has moved all those after it.
        is_same_data &= key in shared or len(old) == len(new)
    else:
        is_same_data = (key in shared and earlier.display.shows == "image") or len(old) == len(new)
    is_same_data = is_same_data and _same_pictures(earlier, table, rows, places)
    return places if is_same_data else np.full_like(places, -1)


def _same_pictures(earlier: Findings, table: LabelledTable, rows: np.ndarray, places: np.ndarray) -> bool:
    """Whether the images are the folder's own: two projects may both have a `train/0/0000.png`."""
    kept = earlier.display.thumbnails
    columns = [name for name in earlier.display.image_columns[:1] if name in table.cells.column_names]
    rows = rows[np.isin(rows, list(kept))]
    with suppress(InputError):
        if columns and len(rows):
            paths = ImageColumn.read(table, columns[0])
            alike = [
                shows_file(kept[row], paths[places[row]])
                for row in rows[:: len(rows) // COMPARED_PICTURES + 1]
            ]
            return alike.count(False) <= alike.count(True)
    return True
