"""Cells and runs as CSV, one row each. Accuracies are fractions, as in `result.json`."""

import csv
import io
from typing import Any

from plc_lightning.data.tabular.formulas import escape
from plc_lightning.reporting.cells import Cell, Table
from plc_lightning.reporting.grids import comparable_figure
from plc_lightning.reporting.runs import ACCURACIES, Run

FORMAT_VERSION = 1


def cells_csv(tables: list[Table]) -> str:
    return _csv([_cell_row(table, cell) for table in tables for cell in table.cells])


def runs_csv(runs: list[Run]) -> str:
    """With no path of the machine in it, so that it can be committed."""
    setting_keys = sorted({key for run in runs for key in run.settings if not key.endswith("._target_")})
    return _csv(
        [
            {
                "run": run.name,
                **{f"table.{key}": run.table.get(key) for key in ("name", "tier", "tune")},
                "seed": run.seed,
                **{key: run.settings.get(key) for key in setting_keys},
                **run.result,
                **run.environment,
            }
            for run in runs
        ]
    )


def _cell_row(table: Table, cell: Cell) -> dict[str, Any]:
    row: dict[str, Any] = {"table": table.slug, "data": cell.data, "noise": cell.noise, "method": cell.method}
    row |= {"delta": cell.delta, "delta_step": cell.delta_step}
    row |= {"tuned_key": table.tune, "tuned_value": cell.settings.get(table.tune or "")}
    row |= {"n": len(cell.runs), "selection": cell.runs[0].result["selection"]}
    for key in ACCURACIES:
        for name, value in (("mean", cell.mean(key)), ("std", cell.std(key))):
            row[f"{key}_{name}"] = None if value is None else round(value, 6)
    mean, std, source = comparable_figure(table, cell) or ("", "", "")
    for name, text in (("mean", mean), ("std", std)):
        row[f"published_{name}"] = round(float(text) / 100, 6) if text else None
    return row | {"published_quoted_from": source}


def _csv(rows: list[dict[str, Any]]) -> str:
    columns = list({key: None for row in rows for key in row})
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*map(escape, columns), "format_version"])
    for row in rows:
        values = (row.get(column) for column in columns)
        writer.writerow(
            [*(escape(each) if isinstance(each, str) else each for each in values), FORMAT_VERSION]
        )
    return text.getvalue()
