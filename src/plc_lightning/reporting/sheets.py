"""Cells and runs as CSV, one row each. Accuracies are fractions, as in `result.json`."""

from dataclasses import replace
from typing import Any

import pyarrow as pa

from plc_lightning.data.files.cells import from_records
from plc_lightning.reporting.cells import Cell, Table
from plc_lightning.reporting.grids import further_measures
from plc_lightning.reporting.names import group
from plc_lightning.reporting.published import comparable_figure
from plc_lightning.reporting.runs import ACCURACIES, Run
from plc_lightning.reporting.search import SCORE

FORMAT_VERSION = 1


def cells_sheet(tables: list[Table]) -> pa.Table:
    """A row for each setting. A table that names its keys in `table.tune` lists only the chosen ones."""
    keys = _swept_keys(tables)
    return _sheet(
        [
            _cell_row(table, replace(cell, runs=runs), keys, place)
            for table in tables
            for cell in table.cells
            for place, runs in enumerate(_ranked(cell), 1)
            if place == 1 or not runs[0].tune
        ]
    )


def search_sheet(tables: list[Table]) -> pa.Table:
    """Every setting that was tried, with no test score."""
    return _sheet(
        [
            {
                "table": table.slug,
                "data": cell.data,
                "noise": cell.noise,
                "method": cell.method,
                "rank": place,
            }
            | {
                f"{SCORE}_mean": _rounded(each.mean),
                f"{SCORE}_std": _rounded(each.std),
                "n": len(each.scores),
            }
            | {key: each.runs[0].value(key) for key in (table.tune or "").split(",")}
            for table in tables
            for cell in table.cells
            for place, each in enumerate(cell.search.candidates if cell.search else (), 1)
        ]
    )


def runs_sheet(runs: list[Run]) -> pa.Table:
    """A row for each run, with no path of the machine in it, so that it can be committed."""
    setting_keys = sorted({key for run in runs for key in run.settings if not key.endswith("._target_")})
    return _sheet(
        [
            {
                "run": run.name,
                **{f"table.{key}": run.table.get(key) for key in ("name", "tier", "tune")},
                "seed": run.seed,
                **{key: run.settings.get(key) for key in setting_keys},
                **{key: value for key, value in run.result.items() if not key.startswith("test_recall_")},
                **run.environment,
            }
            for run in runs
        ]
    )


def _ranked(cell: Cell) -> list[list[Run]]:
    return [each.runs for each in cell.search.candidates] if cell.search else [cell.runs]


def _swept_keys(tables: list[Table]) -> list[str]:
    """The keys that a sweep named, and any other that differs between the runs of one method."""
    runs = [run for table in tables for cell in table.cells for same in _ranked(cell) for run in same]
    keys = {run.full_key(key) for run in runs for key in run.swept}
    keys = {key for key in keys if any(run.value(key) is not None for run in runs)}
    for same in group(runs, lambda run: run.method).values():
        known = {key for run in same for key in run.settings if not key.endswith(("._target_", "_sha256"))}
        keys |= {key for key in known if len({run.value(key) for run in same}) > 1}
    return sorted(keys - {"noise.seed"})


def _cell_row(table: Table, cell: Cell, keys: list[str], place: int) -> dict[str, Any]:
    first = cell.runs[0]
    row: dict[str, Any] = {"table": table.slug, "data": cell.data, "noise": cell.noise, "method": cell.method}
    row |= {"delta": first.value("method.delta"), "delta_step": first.value("method.delta_step")}
    tuned = cell.search.keys if cell.search else []
    row["tuned_key"] = ",".join(tuned)
    row["tuned_value"] = (
        first.value(tuned[0]) if len(tuned) == 1 else ",".join(str(first.value(k)) for k in tuned)
    )
    row |= {"n": len(cell.runs), "selection": first.result["selection"]}
    further = [
        key for key in further_measures(table) if any(each.mean(key) is not None for each in table.cells)
    ]
    for key in dict.fromkeys([*ACCURACIES, *further]):
        row |= {f"{key}_mean": _rounded(cell.mean(key)), f"{key}_std": _rounded(cell.std(key))}
    mean, std, source, _ = comparable_figure(table.tier, cell.settings) or ("", "", "", "")
    for name, text in (("mean", mean), ("std", std)):
        row[f"published_{name}"] = round(float(text) / 100, 6) if text else None
    row |= {"published_quoted_from": source, "test_labels": first.result.get("test_labels")}
    row["validation_rank"] = place if cell.search else None
    for key in ("test_acc_last", "test_acc_selected"):
        difference = cell.difference(key)
        for name in ("mean", "low", "high"):
            row[f"{key}_difference_{name}"] = _rounded(getattr(difference, name, None))
    row["seed"] = " ".join(map(str, sorted({run.seed for run in cell.runs})))
    row["noise.seed"] = " ".join(dict.fromkeys(str(run.value("noise.seed")) for run in cell.runs))
    row["reference"] = cell.reference and cell.reference.method
    return row | {key: first.value(key) for key in keys}


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 6)


def _sheet(rows: list[dict[str, Any]]) -> pa.Table:
    table = from_records(rows, "The table of runs")
    return table.append_column("format_version", pa.repeat(FORMAT_VERSION, len(rows)))
