"""Lay a table out as grids of text, one for each measure."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from plc_lightning.reporting.cells import Cell, Table
from plc_lightning.reporting.names import group, method_order
from plc_lightning.reporting.published import Published, departures, published_figure

MEASURES = {
    "test_acc_last": "Test accuracy (%) at the last epoch",
    "test_acc_selected": "Test accuracy (%) at the selected epoch",
    "label_acc_final": "Training labels right (%) at the end",
}
MISSING = "–"


class Entry(NamedTuple):
    text: str
    is_best: bool = False


@dataclass(frozen=True)
class Grid:
    measure: str
    caption: str
    header: list[str]
    rows: list[list[Entry]]
    #: How many columns, from the left, name the row.
    row_labels: int


def make_grids(table: Table) -> list[Grid]:
    known = [key for key in MEASURES if any(cell.mean(key) is not None for cell in table.cells)]
    return [_grid(table, measure) for measure in known]


def comparable_figure(table: Table, cell: Cell) -> Published | None:
    figure = published_figure(cell.settings) if table.tier == "paper" else None
    return figure if figure and not departures(cell.settings) else None


def _grid(table: Table, measure: str) -> Grid:
    cells = table.cells
    rows = group(cells, _row_labels).items()
    if table.is_ablation:
        header = ["Data", "Noise", "Method", "First δ"]
        columns = [f"step {step:g}" for step in sorted({cell.delta_step or 0 for cell in cells})]
    else:
        header = ["Data", "Noise"]
        columns = sorted({cell.method for cell in cells}, key=method_order)
    row_labels, counts = len(header), {len(cell.runs) for cell in cells}
    caption = MEASURES[measure]
    # Columns that are not ours, or not a method's, by heading and then by row.
    beside: dict[str, dict[object, str]] = {}
    if measure == "label_acc_final":
        beside["As given"] = {labels: _percent(row[0].mean("label_acc_given")) for labels, row in rows}
    elif measure == "test_acc_selected":
        for labels, row in rows:
            for cell in row:
                if figure := comparable_figure(table, cell):
                    text = " ± ".join(filter(None, [figure.mean, figure.std]))
                    beside.setdefault(f"Published {cell.method}", {})[labels] = text
        if len(rules := _selections(cells)) == 1:
            caption += f" ({rules[0]})"
        else:
            beside["Selection"] = {labels: "; ".join(_selections(row)) for labels, row in rows}
    if len(counts) > 1:
        caption += ", mean ± std over n seeds"
    else:
        caption += ", n = 1 seed" if counts == {1} else f", mean ± std over n = {max(counts)} seeds"

    body = []
    for labels, row in rows:
        # The best of a row; in an ablation, of the whole grid that the row is part of.
        rivals = [cell.mean(measure) for cell in cells if (cell.data, cell.noise) == labels[:2]]
        shown = {_percent(mean) for mean in rivals}
        best = _percent(max(mean or 0 for mean in rivals)) if len(shown) > 1 else None
        entries = {
            f"step {cell.delta_step:g}" if table.is_ablation else cell.method: Entry(
                _text(table, cell, measure, with_count=len(counts) > 1), _percent(cell.mean(measure)) == best
            )
            for cell in row
        }
        ours = [entries.get(column, Entry(MISSING)) for column in columns]
        body.append(
            [*map(Entry, labels), *ours, *(Entry(each.get(labels, MISSING)) for each in beside.values())]
        )
    return Grid(measure, caption, [*header, *columns, *beside], body, row_labels)


def _row_labels(cell: Cell) -> tuple[str, ...]:
    return (cell.data, cell.noise) + (() if cell.delta is None else (cell.method, f"{cell.delta:g}"))


def _text(table: Table, cell: Cell, measure: str, with_count: bool) -> str:
    text = _percent(cell.mean(measure))
    if text == MISSING:
        return text
    if (std := cell.std(measure)) is not None:
        text += f" ± {_percent(std)}"
    details = [f"n={len(cell.runs)}"] * with_count
    if table.tune in cell.settings:
        details.insert(0, str(cell.settings[table.tune]))
    return f"{text} ({', '.join(details)})" if details else text


def _percent(share: float | None) -> str:
    return MISSING if share is None else f"{share * 100:.2f}"


def _selections(cells: Iterable[Cell]) -> list[str]:
    return sorted({run.result["selection"] for cell in cells for run in cell.runs})
