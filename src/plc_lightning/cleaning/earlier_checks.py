"""The checks that a cleaning folder holds, and their place in an input that has been edited since."""

import csv
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from plc_lightning.atomic import replacing
from plc_lightning.cleaning.findings import Findings
from plc_lightning.cleaning.results import class_names, tag_names
from plc_lightning.cleaning.row_keys import MAX_HASHED_COLUMNS, hash_rows
from plc_lightning.cleaning.trusted import ACTION_COLUMNS, ROW, Action, Check
from plc_lightning.data.tabular.cells import as_text, name_key, visible
from plc_lightning.data.tabular.classes import UNLABELLED
from plc_lightning.data.tabular.formulas import escape, unescape
from plc_lightning.data.tabular.table_files import LabelledTable

#: Two tables are versions of one data set if they agree in this share of their cells.
MIN_SAME_CELLS = 0.5
#: Where there are only keys and labels. Two data sets of two classes agree in half their labels by chance.
MIN_SAME_LABELS = 0.9
COMPARED_ROWS = 1_000


def stored_checks(findings: Findings) -> dict[int, Check]:
    """By row, as a trusted file would spell them."""
    about, checks = findings.about, dict[int, Check]()
    if findings.tags is None:
        rows = np.flatnonzero(findings.checked != UNLABELLED)
        labels = [[about.classes[number]] for number in findings.checked[rows]]
    else:
        rows = np.flatnonzero((findings.tags.checked >= 0).any(1))
        labels = tag_names(about, findings.tags.checked[rows] == 1)
    checks |= {row: tuple(map(escape, names)) for row, names in zip(rows.tolist(), labels, strict=True)}
    if findings.dropped is not None:
        checks |= dict.fromkeys(np.flatnonzero(findings.dropped).tolist(), Action.DROP)
    return checks


def carry_checks(earlier: Findings, table: LabelledTable) -> tuple[dict[int, Check], dict[int, Check]]:
    """The checks of `earlier` by row of `table`; and by their earlier row, those that have no place in it."""
    checks = stored_checks(earlier)
    if not checks or (earlier.tags is None) != (table.tags is None):
        return {}, checks
    places = _match_rows(earlier, table).tolist()
    return (
        {places[row]: check for row, check in checks.items() if places[row] >= 0},
        {row: check for row, check in checks.items() if places[row] < 0},
    )


def write_checks(findings: Findings, checks: Mapping[int, Check], path: Path) -> None:
    """As a trusted file."""
    header = [escape(findings.about.key_column or ROW), escape(findings.about.label_column)]
    action = next(name for name in ACTION_COLUMNS if name not in map(name_key, header))
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*header, action])
        for key, check in zip(findings.keys(list(checks)), checks.values(), strict=True):
            if isinstance(check, Action):
                writer.writerow([escape(key), "", check.value])
            else:
                label = json.dumps([*map(unescape, check)]) if findings.tags else check[0]
                writer.writerow([escape(key), label, ""])


def _match_rows(earlier: Findings, table: LabelledTable) -> np.ndarray:
    """For each earlier row its row in `table`, or -1: by the key if both have it, else by the cells."""
    old, new, key = earlier.cells, table.cells, earlier.about.key_column
    labels = {earlier.about.label_column, table.label_column}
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
    elif earlier.tags is None and earlier.about.label_column in old.column_names:
        known = [class_names(earlier.about, each) for each in (earlier.given, earlier.suggested)]
        is_same_data = np.any([same(each, table.labels) for each in known], 0).mean() >= MIN_SAME_LABELS
        # With no key, a row that was added or removed has moved all those after it.
        is_same_data &= key in shared or len(old) == len(new)
    else:
        is_same_data = (key in shared and earlier.about.shows == "image") or len(old) == len(new)
    return places if is_same_data else np.full_like(places, -1)
